"""An image whose content is settled, and whose archive is at hand."""

import platform
from dataclasses import dataclass
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Image:
    # As shoal.toml has it.
    name: str
    # What its tag was pinned to, or the digest of its archive. It starts with "sha256:".
    digest: str
    # An OCI or a Docker archive.
    archive: Path


def architecture() -> str:
    """This machine's, as images name it."""
    return ARCHITECTURES.get(platform.machine(), platform.machine())
