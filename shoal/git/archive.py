"""Turning the archive of a pushed tree back into files."""

import hashlib
import shutil
import tarfile
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import IO


class BadTree(Exception):
    pass


def unpack(archive: IO[bytes], folder: Path, is_wanted: Callable[[str], bool] = lambda path: True) -> None:
    """Write the tree into the empty `folder`. Links are made last, so that nothing is ever written through one."""
    links: list[tuple[Path, str]] = []
    with tarfile.open(fileobj=archive, mode="r|*") as tar:
        for member in tar:
            path = PurePosixPath(member.name)
            if path.is_absolute() or ".." in path.parts:
                raise BadTree(f"The path {member.name!r} leaves the tree.")
            if not is_wanted(str(path)):
                continue
            target = folder / path
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                if not member.linkname or "\0" in member.linkname:
                    raise BadTree(f"The link {member.name!r} points to nothing that a link can name.")
                links.append((target, member.linkname))
            elif member.isreg() and (source := tar.extractfile(member)):
                with target.open("xb") as sink:
                    shutil.copyfileobj(source, sink)
                target.chmod(0o755 if member.mode & 0o100 else 0o644)
    for target, destination in links:
        target.symlink_to(destination)


def digests(archive: IO[bytes], sizes: Collection[int]) -> dict[str, str]:
    """By its digest, the path of each file that has one of these sizes."""
    found = {}
    with tarfile.open(fileobj=archive, mode="r|*") as tar:
        for member in tar:
            if member.isreg() and member.size in sizes and (source := tar.extractfile(member)):
                hasher = hashlib.sha256()
                while chunk := source.read(1 << 20):
                    hasher.update(chunk)
                found[f"sha256:{hasher.hexdigest()}"] = member.name
    return found
