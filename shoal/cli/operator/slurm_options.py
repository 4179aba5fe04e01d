"""The options for a Slurm cluster, which `shoal runner` and `shoal doctor` share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.terminal import fail

if TYPE_CHECKING:
    from shoal.runner.backends.slurm.commands import Options


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="On a Slurm cluster", **settings)


OnSlurm = Annotated[bool, _option("--slurm", help="This is a login node: jobs run in allocations.")]
Partition = Annotated[str | None, _option(metavar="NAME", help="By default, the cluster's own.")]
Account = Annotated[str | None, _option(metavar="NAME", help="The account that is charged.")]
Gpus = Annotated[int, _option(min=0, max=64, help="The most that a job may ask for.")]
GpuType = Annotated[str | None, _option(metavar="NAME", help="As in --gres=gpu:NAME:1.")]
Minutes = Annotated[int | None, _option(min=1, help="The longest allocation. By default, the partition's limit.")]
Further = Annotated[
    list[str] | None, _option("--sbatch", metavar="OPTION", help="Passed on, as in --sbatch=--qos=low. Repeatable.")
]


def read(
    slurm: bool,
    partition: str | None,
    account: str | None,
    gpus: int,
    gpu_type: str | None,
    minutes: int | None,
    further: list[str] | None,
) -> "Options | None":
    """None without --slurm."""
    if not slurm:
        if any((partition, account, gpus, gpu_type, minutes, further)):
            fail("The options for a cluster need --slurm. Without it, CUDA_VISIBLE_DEVICES says which GPUs are lent.")
        return None
    from shoal.runner.backends.slurm.commands import Options

    try:
        return Options(partition, account, gpu_type, minutes, further or ())
    except ValueError as error:
        fail(error)
