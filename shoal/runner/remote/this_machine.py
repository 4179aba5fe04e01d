"""What a runner that runs jobs itself has to offer."""

import platform
import re
from contextlib import suppress
from pathlib import Path

from shoal.core import limits
from shoal.runner.protocol import Hardware, Offer
from shoal.runner.versions import versions
from shoal.sandbox import Sandbox, machine


def hardware() -> Hardware:
    with suppress(OSError):
        if named := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return Hardware(processor=limits.one_line(named[1])[:200])
    return Hardware(processor=platform.machine())


def offer(sandbox: Sandbox, *, slots: int, memory_mb: int | None, cores: int | None, labels: list[str]) -> Offer:
    return Offer(
        slots=slots,
        memory_mb=memory_mb or machine.memory_bytes() // limits.MB,
        cores=cores or machine.cores(),
        labels=labels,
        sandboxed=sandbox.isolates,
        hardware=hardware(),
        versions=versions(),
    )
