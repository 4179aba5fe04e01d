"""The processor and the GPUs that a job ran on."""

import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from shoal.core import limits
from shoal.runner.nvidia import Gpu

Words = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]*$")]


class Hardware(BaseModel):
    """As a receipt names it. `gpus` has each one's model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    processor: Words = ""
    gpus: Annotated[list[Words], Field(max_length=64)] = []
    driver: Words = ""

    def with_gpus(self, count: int) -> "Hardware":
        """A job's share of the machine."""
        return Hardware(processor=self.processor, gpus=self.gpus[:count], driver=self.driver if count else "")


def hardware(gpus: Sequence[Gpu] = ()) -> Hardware:
    names = [limits.one_line(gpu.name)[:150] + f" ({gpu.memory_mb:,} MB)" * bool(gpu.memory_mb) for gpu in gpus]
    return Hardware(processor=_processor(), gpus=names, driver=gpus[0].driver if gpus else "")


def _processor() -> str:
    with suppress(OSError):
        if named := re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return limits.one_line(named[1])[:200]
    return platform.machine()
