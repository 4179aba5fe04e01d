"""Which files of a workspace are the code that a harness wrote. They become public, so the choice is narrow."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shoal.client.secrets import secret_in
from shoal.client.shapes import DataFile

MAX_BYTES = 256 * 1024
MAX_FILES = 200

_SUFFIXES = (".py", ".r", ".rmd", ".qmd", ".jl", ".sh", ".sql", ".m", ".c", ".cpp", ".h", ".rs", ".md")
_NAMES = ("requirements.txt", "makefile", "snakefile")
_PACKAGES = ("__pycache__", "node_modules", "site-packages")
_MARKS_OF_OTHERS_CODE = (".git", "pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Scripts:
    """`left_out` gives a reason for each script that is not sent."""

    names: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


def find(root: Path, data: Sequence[DataFile], *, but: Collection[str]) -> Scripts:
    given, digests = {*but, *(file["name"] for file in data)}, {file["digest"] for file in data if file["size"]}
    scripts = Scripts()
    for name in (name for name in _candidates(root) if name not in given):
        with (root / name).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            scripts.left_out[name] = f"it is larger than {MAX_BYTES // 1024} KB"
        elif b"\0" in content:
            scripts.left_out[name] = "it is not text"
        elif secret := secret_in(content.decode(errors="replace")):
            scripts.left_out[name] = f"it holds {secret}"
        elif f"sha256:{hashlib.sha256(content).hexdigest()}" in digests:
            scripts.left_out[name] = "it is a copy of a data file"
        elif len(scripts.names) == MAX_FILES:
            scripts.left_out[name] = f"at most {MAX_FILES} files are sent"
        else:
            scripts.names.append(name)
    return scripts


def _candidates(root: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if _is_own(Path(parent, name)))
        for path in (Path(parent, name) for name in sorted(files) if _is_shown(name)):
            is_code = path.suffix.lower() in _SUFFIXES or path.name.lower() in _NAMES
            if is_code and path.is_file() and not path.is_symlink():
                yield path.relative_to(root).as_posix()


def _is_shown(name: str) -> bool:
    return name.isprintable() and not name.startswith(".") and "\\" not in name


def _is_own(folder: Path) -> bool:
    installed = folder.name in _PACKAGES or any(os.path.lexists(folder / mark) for mark in _MARKS_OF_OTHERS_CODE)
    return _is_shown(folder.name) and not installed
