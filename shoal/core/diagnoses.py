"""What `shoal doctor` finds, on a site's machine or on a runner's."""

import fcntl
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shoal.core.redacting import redacted

State = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    state: State
    detail: str
    fix: str = ""


class Unwell(Exception):
    def __init__(self, state: State, detail: str, fix: str = "") -> None:
        self.state, self.detail, self.fix = state, detail, fix


def diagnose(name: str, check: Callable[[], str], fix: str) -> Diagnosis:
    try:
        return Diagnosis(name, "ok", redacted(check()))
    except Unwell as unwell:
        return Diagnosis(name, unwell.state, redacted(unwell.detail), unwell.fix)
    except Exception as error:
        return Diagnosis(name, "failed", " ".join(redacted(str(error) or repr(error)).split()), fix)


def require_locks(home: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=home) as first, Path(first.name).open("r+") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        try:
            fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pass
        else:
            raise Unwell("failed", f"flock locks nothing in {home}.", "Move SHOAL_HOME to another volume.")
