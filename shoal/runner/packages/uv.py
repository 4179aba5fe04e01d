"""Calling uv. Only wheels are taken, so none of a package's code runs outside the sandbox."""

import errno
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from uv import find_uv_bin

from shoal.core import limits
from shoal.runner.errors import BadRequirements, InstallerFailed
from shoal.runner.packages.requirements import NAME
from shoal.sandbox import Interrupted

_PASSED_ON = ("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")


@dataclass(frozen=True)
class Uv:
    variables: dict[str, str]

    @classmethod
    def without_settings(cls, index: str, cache: Path) -> Self:
        """For a server: none of its operator's own settings for uv apply."""
        variables = {name: value for name, value in os.environ.items() if name.upper() in _PASSED_ON}
        chosen = {"UV_DEFAULT_INDEX": index} if index else {}
        return cls(variables | chosen | {"UV_CACHE_DIR": str(cache), "UV_NO_CONFIG": "1"})

    @property
    def index(self) -> str:
        return self.variables.get("UV_DEFAULT_INDEX", "")

    def pip(self, work: Path, should_stop: Callable[[], bool], command: str, *arguments: str) -> None:
        """Give paths relative to `work`: uv's messages reach the tree's author, and must name none of this machine."""
        options = ["--quiet", "--color=never", "--only-binary=:all:", f"--python={sys.executable}"]
        deadline, log = time.monotonic() + limits.ENVIRONMENT_SECONDS, None
        with subprocess.Popen(
            [find_uv_bin(), "pip", command, *options, *arguments],
            cwd=work,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            umask=0o022,
        ) as uv:
            try:
                while log is None:
                    if should_stop():
                        raise Interrupted
                    if time.monotonic() > deadline:
                        minutes = limits.ENVIRONMENT_SECONDS // 60
                        raise BadRequirements(f"Installing {NAME} took more than {minutes} minutes.")
                    with suppress(subprocess.TimeoutExpired):
                        log = uv.communicate(timeout=0.1)[1]
            finally:
                uv.kill()
        if uv.returncode:
            raise _failure(log)


def _failure(log: str) -> Exception:
    """Only the resolver's reasoning is for the author. Hints and other errors may name the index, and its password."""
    if (words := os.strerror(errno.ENOSPC)) in log:
        return OSError(errno.ENOSPC, words)
    reasoning, _, hints = log.partition("hint:")
    if "No solution found" not in reasoning or "could not be queried" in hints:
        return InstallerFailed(f"{NAME} could not be installed, as uv failed: {log.strip()}")
    words = " ".join(word for word in reasoning.split() if word.isascii())
    return BadRequirements(f"{NAME} cannot be installed from wheels. {words.removeprefix('error: ')[:1500]}")
