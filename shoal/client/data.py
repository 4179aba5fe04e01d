"""Downloads that resume and are checked against their digests, such as those of a checkout's data/."""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError, is_outage
from shoal.client.shapes import DataFile
from shoal.core.downloading import Download, Incomplete, Refused

Progress = Callable[[str, int, int], None]


def no_progress(name: str, done: int, total: int) -> None:
    """For callers that show none."""


def fetch(benchmark: Benchmark, checkout: Checkout, progress: Progress = no_progress) -> list[str]:
    """Download what is missing or differs, and return those names. A broken download goes on where it stopped."""
    folder, partial = checkout.untracked_folder("data"), checkout.git_path("shoal-downloads")
    return [
        file["name"]
        for file in benchmark.data()
        if bring(benchmark, f"data/{quote(file['name'])}", file, folder, partial, progress)
    ]


def bring(benchmark: Benchmark, address: str, file: DataFile, folder: Path, partial: Path, progress: Progress) -> bool:
    """Download one file into `folder` by way of `partial`, unless it is there. Says whether it had to."""
    require_sound(file)
    if holds(target := folder / file["name"], file):
        return False
    partial.mkdir(parents=True, exist_ok=True)
    part = partial / file["digest"].removeprefix("sha256:")
    _download(benchmark, address, file, part, progress)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.move(part, target)
    return True


def require_sound(file: DataFile) -> None:
    if {"", ".", ".."} & set(re.split(r"[/\\]", file["name"])) or not re.fullmatch(r"sha256:\w{64}", file["digest"]):
        raise ShoalError(f"The server lists a file that cannot be kept safely: {file['name']!r}.", code="data")


def holds(path: Path, file: DataFile) -> bool:
    if not path.is_file() or path.stat().st_size != file["size"]:
        return False
    with path.open("rb") as content:
        return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}" == file["digest"]


def _download(benchmark: Benchmark, address: str, file: DataFile, part: Path, progress: Progress) -> None:
    download = Download(
        lambda headers: benchmark.client.stream("GET", benchmark.path(address), headers=headers, timeout=60),
        part,
        lambda done, total: progress(file["name"], done, file["size"]),
        version=f'"{file["digest"]}"',
        max_bytes=file["size"],
    )
    # The second round starts from nothing, in case what an earlier try left was damaged.
    for _ in range(2):
        part.touch()
        if part.stat().st_size < file["size"]:
            with suppress(Incomplete, Refused):  # The digest tells.
                download.run(may_pass=is_outage)
        if holds(part, file):
            return
        part.unlink(missing_ok=True)
    raise ShoalError(f"{file['name']} arrived twice with another digest than the server lists.", code="data")
