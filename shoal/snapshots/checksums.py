"""SHA256SUMS, in the form that `sha256sum --check` reads."""

import hashlib
import re
from pathlib import Path

from shoal.client import ShoalError
from shoal.snapshots import layout
from verifiers.benchmark.fields import safe_path

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+?)\r?")


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def files_in(folder: Path) -> list[str]:
    """Links count as files, and are not followed."""
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def write(folder: Path) -> None:
    names = [name for name in files_in(folder) if name != layout.CHECKSUMS]
    lines = [f"{digest_of(folder / name).removeprefix('sha256:')}  {name}\n" for name in names]
    (folder / layout.CHECKSUMS).write_bytes("".join(lines).encode())


def read(folder: Path) -> dict[str, str]:
    """Each listed file's digest."""
    listed = {}
    text = (folder / layout.CHECKSUMS).read_bytes().decode(errors="replace")
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        try:
            if not (found := _LINE.fullmatch(line)):
                raise ValueError("It is not a digest and a name.")
            listed[safe_path(found[2])] = f"sha256:{found[1]}"
        except ValueError as error:
            raise ShoalError(f"Line {number} of {layout.CHECKSUMS} cannot be read. {error}", code="damaged") from None
    return listed
