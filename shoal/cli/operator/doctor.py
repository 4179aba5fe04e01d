"""`shoal doctor`."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from shoal.cli.operator import runner, slurm_options
from shoal.cli.options import Json
from shoal.cli.terminal import note, print_json, say
from shoal.core import env_vars
from shoal.core.redacting import redacted


def doctor(
    as_json: Json = False,
    for_runner: Annotated[
        bool, typer.Option("--runner", help="Try a runner's machine. The default where SHOAL_TOKEN is a runner's.")
    ] = False,
    allow_http: runner.AllowHttp = False,
    slurm: slurm_options.OnSlurm = False,
    partition: slurm_options.Partition = None,
    account: slurm_options.Account = None,
    gpus: slurm_options.Gpus = 0,
    gpu_type: slurm_options.GpuType = None,
    max_minutes: slurm_options.Minutes = None,
    further: slurm_options.Further = None,
) -> None:
    """Try what a site or a runner needs of this machine, and say how to mend it. Exits with 1 if a check fails."""
    from shoal.runner.protocol import RUNNER_PREFIX

    cluster = slurm_options.read(slurm, partition, account, gpus, gpu_type, max_minutes, further)
    if for_runner or cluster or env_vars.text("SHOAL_TOKEN").startswith(RUNNER_PREFIX):
        from shoal.runner.remote.doctor import examine

        found = examine(partial(runner.address_and_token, allow_http=allow_http), cluster, gpus, _show_progress)
        checks = list(map(asdict, found))
    else:
        checks = _examine_site()
    well = all(each["state"] != "failed" for each in checks)
    if as_json:
        print_json({"ok": well, "checks": checks})
    for each in () if as_json else checks:
        lines = [*each["detail"].splitlines(), *([f"Fix: {each['fix']}"] if each["fix"] else [])]
        say(f"{each['state']:<9}{each['check']:<14}" + f"\n{'':23}".join(lines))
    raise typer.Exit(not well)


def _show_progress(content: bytes) -> None:
    note(content.decode(errors="replace").rstrip())


def _examine_site() -> list[dict[str, str]]:
    from shoal.server.startup import load_django, require_database

    try:
        load_django()
        from shoal.operations.doctor import examine
    except Exception as error:
        fix = "Set SHOAL_HOME to a folder that this user may write." if isinstance(error, OSError) else ""
        fix = fix or "Correct the variable; docs/operate/deployment.md lists them."
        return [{"check": "settings", "state": "failed", "detail": redacted(str(error)), "fix": fix}]
    settings = {"check": "settings", "state": "ok", "detail": "They can be read.", "fix": ""}
    return [settings, *map(asdict, examine(require_database))]
