"""What a runner that runs jobs itself has to offer."""

import logging
from collections.abc import Sequence

from shoal.core import limits
from shoal.runner import nvidia
from shoal.runner.errors import GpusUnavailable
from shoal.runner.gpus import find
from shoal.runner.hardware import Hardware, hardware
from shoal.runner.images import unpacking
from shoal.runner.nvidia import Gpu
from shoal.runner.protocol import Offer
from shoal.runner.versions import versions
from shoal.sandbox import Sandbox, machine

logger = logging.getLogger(__name__)


def lendable_gpus() -> list[Gpu]:
    """With a driver that does not work, the machine still takes the jobs that need no GPU."""
    try:
        if found := find():
            nvidia.devices(found)
    except GpusUnavailable as error:
        logger.warning("No GPU is lent. %s", error)
        return []
    return found


def offer(
    sandbox: Sandbox,
    *,
    slots: int,
    memory_mb: int | None,
    cores: int | None,
    labels: list[str],
    gpus: Sequence[Gpu] = (),
) -> Offer:
    return Offer(
        slots=slots,
        memory_mb=memory_mb or machine.memory_bytes() // limits.MB,
        cores=cores or machine.cores(),
        gpus=len(gpus),
        labels=labels,
        images=not unpacking.obstacle(sandbox),
        sandboxed=sandbox.isolates,
        hardware=hardware(gpus),
        versions=versions(),
    )


def as_cluster(login_node: Offer, *, gpus: int) -> Offer:
    """Which hardware a job gets is known only once it has run."""
    return login_node.model_copy(update={"per_job": True, "gpus": gpus, "hardware": Hardware()})
