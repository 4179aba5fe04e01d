"""An image whose content is settled, and which can be fetched by a machine that does not have it yet."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Image:
    # As shoal.toml has it.
    name: str
    # What its tag was pinned to, or the digest of its archive. It starts with "sha256:".
    digest: str
    # Writes an OCI or Docker archive at this path.
    fetch: Callable[[Path], object]


def architecture() -> str:
    """This machine's, as images name it."""
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
