"""Running a maintainer's scorer: its folders, its environment and its time limit."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from verifiers.kinds.script.settings import Settings

MAX_RESULT_BYTES = 1 << 22
MAX_LOG_BYTES = 1 << 15

# ${data} is the shell's own variable.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(evaluator|data|outputs|scratch|part)\}")
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9_./-]+")
_INHERITED = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Run:
    """`result` is the end of the result file or of standard output. `log` is for maintainers only."""

    result: bytes
    log: str
    status: int
    timed_out: bool


def run(table: Settings, folder: Path, outputs: Path, scratch: Path) -> Run:
    folders = {"evaluator": folder / "evaluator", "data": folder / "data", "outputs": outputs, "scratch": scratch}
    scratch.mkdir(parents=True, exist_ok=True)
    with (
        _plain_paths(folders) as paths,
        tempfile.TemporaryFile(dir=scratch) as stdout,
        tempfile.TemporaryFile(dir=scratch) as stderr,
    ):
        paths |= {"part": table.sealed.part} if table.sealed else {}
        # Files, not pipes: a child that the scorer leaves behind would hold a pipe open.
        process = subprocess.Popen(
            ["/bin/sh", "-c", _expand(table.command, paths)],
            cwd=scratch,
            env=_environment(table, paths),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        timed_out = _wait(process, table.timeout_s)
        result = _result_file(scratch / _expand(table.result, paths)) if table.result else _tail(stdout)
        streams = {"Standard output": _tail(stdout), "Standard error": _tail(stderr)}
    log = _log(process.returncode, streams | ({"Result file": result} if table.result else {}))
    return Run(result, log, process.returncode, timed_out)


@contextmanager
def _plain_paths(folders: dict[str, Path]) -> Iterator[dict[str, str]]:
    """A path to each folder that needs no quoting, as a placeholder may stand inside quotes of any kind, or none."""
    paths = {name: str(path.absolute()) for name, path in folders.items()}
    with ExitStack() as stack:
        if awkward := [name for name, path in paths.items() if not _NEEDS_NO_QUOTES.fullmatch(path)]:
            parent = tempfile.gettempdir() if _NEEDS_NO_QUOTES.fullmatch(tempfile.gettempdir()) else "/tmp"
            links = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
            for name in awkward:
                (links / name).symlink_to(paths[name])
                # The dot makes find and cp see the folder and not the link.
                paths[name] = f"{links / name}/."
        yield paths


def _expand(text: str, paths: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: paths.get(match[1], match[0]), text)


def _environment(table: Settings, paths: dict[str, str]) -> dict[str, str]:
    environment = {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": paths["scratch"],
        "TMPDIR": paths["scratch"],
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        **{name: _expand(value, paths) for name, value in table.env.items()},
    }
    return environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"}


def _wait(process: subprocess.Popen[bytes], seconds: int) -> bool:
    """Wait for the scorer, then end whatever it started. Return True if its time ran out."""
    # Popen.wait(timeout) polls, and would add up to 50 ms to every check.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    try:
        waiter.join(seconds)
        return waiter.is_alive()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        waiter.join()


def _result_file(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return _tail(file)


def _tail(file: IO[bytes]) -> bytes:
    start = max(0, file.seek(0, os.SEEK_END) - MAX_RESULT_BYTES)
    file.seek(start)
    tail = file.read(MAX_RESULT_BYTES)
    return tail.partition(b"\n")[2] if start else tail


def _log(status: int, streams: dict[str, bytes]) -> str:
    texts = {title: raw[-MAX_LOG_BYTES:].decode(errors="replace").replace("\0", "?") for title, raw in streams.items()}
    return "\n".join([f"Exit status {status}.", *(f"{title}:\n{text}" for title, text in texts.items() if text)])
