"""The files of a benchmark folder: listing them, and judging a list that someone else made."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from verifiers.benchmark.fields import Frozen, safe_path
from verifiers.benchmark.spec import Download, Spec
from verifiers.errors import BenchmarkError
from verifiers.text import joined, quoted

FILES = ("benchmark.toml", "README.md", "CARD.md", "calibration.json")
FOLDERS = ("data", "evaluator", "starter")
HIDDEN = ("evaluator", "CARD.md", "calibration.json")
MAX_FILES = 100_000

_LITTER = re.compile(
    r"\.git|\.hg|\.svn|__pycache__|__MACOSX|\.ipynb_checkpoints|\.(mypy|pytest|ruff)_cache|\.venv"
    r"|\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|\..*\.swp|~\$.*|\.~lock\..*"
)


class Entry(Frozen):
    path: str
    digest: str
    size: int
    executable: bool = False


def scan(folder: Path | str) -> list[Entry]:
    """Every file that belongs to the benchmark, in order of path. A link inside the folder counts as its target."""
    root = Path(os.path.realpath(folder))
    if not root.is_dir():
        raise BenchmarkError(f"{folder} is not a folder.")
    try:
        present = [root / name for name in FILES + FOLDERS if os.path.lexists(root / name)]
        entries = [_entry(root, file) for top in present for file in _walk(root, top, ())]
    except OSError as error:
        raise BenchmarkError(f"{error.filename} cannot be read: {error.strerror}.") from error
    return sorted(entries, key=lambda entry: entry.path)


def _walk(root: Path, path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    target = _target(root, path)
    name = quoted(path.relative_to(root))
    if target.is_file():
        yield path
    elif not target.is_dir():
        raise BenchmarkError(f"{name} is a broken link, or is not a regular file. Remove it.")
    elif target in above:
        raise BenchmarkError(f"{name} links to a folder that holds it. Remove the link.")
    else:
        for child in sorted(path.iterdir()):
            if not _LITTER.fullmatch(child.name):
                yield from _walk(root, child, (*above, target))


def _target(root: Path, path: Path) -> Path:
    relative, target = path.relative_to(root), Path(os.path.realpath(path))
    if not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
        raise BenchmarkError(f"{quoted(relative)} is a link that leaves the benchmark folder. Copy the file instead.")
    if relative.parts[0] not in HIDDEN and any(target.is_relative_to(os.path.realpath(root / h)) for h in HIDDEN):
        raise BenchmarkError(f"{quoted(relative)} is public, but links to evaluator/ or CARD.md. Remove the link.")
    return target


def _entry(root: Path, path: Path) -> Entry:
    name = _checked_path(path.relative_to(root).as_posix())
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        status = os.fstat(file.fileno())
    executable = bool(status.st_mode & stat.S_IXUSR)
    return Entry(path=name, digest=f"sha256:{digest}", size=status.st_size, executable=executable)


def check_entries(spec: Spec, entries: Sequence[Entry]) -> bool:
    """Raise BenchmarkError unless `entries` is a sound folder for `spec`. Return False if it is awaiting data."""
    by_path = _by_path(entries)
    if "README.md" not in by_path:
        raise BenchmarkError("The benchmark has no README.md. Write its statement there.")
    _refuse_a_public_key(spec, by_path)
    downloads = spec.prepare.files if isinstance(spec.prepare, Download) else []
    missing = [path for path in dict.fromkeys([*spec.verifier.input_files(), *downloads]) if path not in by_path]
    if spec.prepare is None:
        present = {str(path) for name in by_path for path in (name, *PurePosixPath(name).parents)}
        missing += [path for path in spec.verifier.mentioned_paths() if path not in present and "/" in path]
    if missing and spec.prepare is None:
        raise BenchmarkError(f"benchmark.toml names {joined(missing)}, which the folder does not have.")
    for archived in [] if missing else spec.archived:
        try:
            archived.files(spec.job.outputs, by_path)
        except ValueError as error:
            raise BenchmarkError(str(error)) from error
    return not missing


def _by_path(entries: Sequence[Entry]) -> dict[str, Entry]:
    if len(entries) > MAX_FILES:
        raise BenchmarkError(f"The benchmark has {len(entries):,} files; the limit is {MAX_FILES:,}.")
    by_path: dict[str, Entry] = {}
    sizes: dict[str, int] = {}
    for entry in entries:
        if _checked_path(entry.path) in by_path:
            raise BenchmarkError(f"{quoted(entry.path)} is listed twice.")
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", entry.digest):
            raise BenchmarkError(f"The digest of {quoted(entry.path)} must be 'sha256:' and 64 lower-case hex digits.")
        if not 0 <= entry.size < 1 << 63 or sizes.setdefault(entry.digest, entry.size) != entry.size:
            raise BenchmarkError(f"The size of {quoted(entry.path)} is out of range, or does not fit its digest.")
        by_path[entry.path] = entry
    folders = {str(parent) for path in by_path for parent in PurePosixPath(path).parents}
    if clashes := sorted(folders & by_path.keys()):
        raise BenchmarkError(f"{quoted(clashes[0])} is listed both as a file and as a folder.")
    return by_path


def _checked_path(path: str) -> str:
    try:
        safe_path(path)
    except ValueError as error:
        raise BenchmarkError(str(error)) from error
    top, _, rest = path.partition("/")
    if top not in (FOLDERS if rest else FILES):
        raise BenchmarkError(
            f"{quoted(path)} is no part of a benchmark, which has the files {joined(FILES)} "
            f"and the folders {joined(FOLDERS)}."
        )
    return path


def _refuse_a_public_key(spec: Spec, by_path: dict[str, Entry]) -> None:
    keys = {by_path[path].digest: path for path in spec.verifier.key_files() if path in by_path}
    for entry in by_path.values():
        if entry.digest in keys and entry.path.partition("/")[0] not in HIDDEN:
            raise BenchmarkError(
                f"{quoted(entry.path)} is public, and is a copy of the answer key {keys[entry.digest]}. Remove it."
            )
