"""Which of its owner's files an agent may see."""

import os
import re
import shlex
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import verifiers
from shoal.agents.journal import OWN
from shoal.client import ShoalError, logins, secrets
from shoal.core import paths

_SYSTEM = ("/usr", "/bin", "/sbin")
# What marks a server's home, and a launcher's folder.
_STATE = {"secret-key", "migrate.lock", OWN}
_CHUNK = 1 << 20


def own_code() -> list[Path]:
    return [paths.PACKAGE, Path(verifiers.__file__).parent]


def around_python() -> list[Path]:
    """`python -m venv .` puts a project beside its environment. Hiding the folder leaves Python's own parts."""
    return [Path(sys.prefix)] * (sys.prefix != sys.base_prefix)


def never() -> list[Path]:
    """Hidden even beneath a folder that is shown."""
    homes = [paths.default_home(), paths.default_home("shoal-demo"), os.environ.get("SHOAL_HOME")]
    return [logins.root(), paths.BUNDLE / "benchmarks", *(Path(each).expanduser() for each in homes if each)]


def keys_beneath(folders: Iterable[Path]) -> Iterator[Path]:
    """Each benchmark's hidden material, each server's home, and each launcher's folder."""
    for folder in folders:
        for parent, inner, names in os.walk(folder):
            if _STATE & {*names, *inner}:
                inner.clear()
                yield Path(parent)
            if "evaluator" in inner:
                yield from (Path(parent, name) for name in ("evaluator", "CARD.md"))
                # A benchmark's own repository has its key too.
                yield from (each / ".git" for each in (Path(parent), *Path(parent).parents))
            inner[:] = set(inner) - {"evaluator", ".git"}


def open_files(places: Sequence[Path], hidden: Iterable[Path]) -> Iterator[Path]:
    """Those in which an agent might come across a token."""
    closed = {each.resolve() for each in hidden}
    for place in places:
        yield from [place] * _is_open(place)
        for parent, inner, names in os.walk(place):
            inner[:] = [name for name in inner if Path(parent, name) not in closed]
            if parent.endswith(".git") and "objects" in inner:  # They are compressed.
                inner.remove("objects")
            yield from (path for name in names if (path := Path(parent, name)) not in closed and _is_open(path))


def _is_open(path: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(path.lstat().st_mode) and os.access(path, os.R_OK)
    return False


def holds_a_token(text: str) -> bool:
    return bool(re.search(secrets.TOKEN, text))


def require_no_token(place: object, text: str) -> None:
    if holds_a_token(text):
        raise ShoalError(f"{place} holds your own token or another of Shoal's, which no agent gets.", code="usage")


def require_no_token_in(path: Path) -> None:
    """Each chunk is searched with the end of the one before, where a token may have begun. UTF-16 loses its zeros."""
    with path.open(encoding="latin-1") as file:
        text = ""
        while chunk := file.read(_CHUNK):
            require_no_token(path, text := text[-100:] + chunk.replace("\0", ""))


def require_showable(path: Path, own: Path) -> Path:
    """`own` is the launcher's folder."""
    found = path.expanduser().resolve()
    if not found.exists():
        raise ShoalError(f"There is no {path}.", code="usage")
    if Path.home().resolve().is_relative_to(found):
        raise ShoalError(f"{path} holds your whole home. Name what the agents need in it.", code="usage")
    closed = [own, *(each.resolve() for each in never())]
    is_hidden = {"evaluator", ".git"} & set(found.parts) or (
        found.name == "CARD.md" and _has(found.parent, "evaluator")
    )
    if is_hidden or any(each in closed or _has(each, *_STATE) for each in (found, *found.parents)):
        raise ShoalError(f"{path} may hold tokens or an answer key, which no agent gets.", code="usage")
    return found


def require_not_planted(program: Path) -> None:
    """An agent could turn one in its own folder into a link to anything, which the next start would show it."""
    if any(_has(each, OWN) for each in (*program.parents, *program.parent.resolve().parents)):
        raise ShoalError(f"{program} lies among agents' files. Name it from the checkout, as ./NAME.", code="usage")


def _has(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def require_readable(path: Path) -> None:
    if os.geteuid() == 0 and not path.stat().st_mode & 0o004:
        raise ShoalError(f"Under root, agents run as another user, who cannot read {path}. Run: chmod -R a+rX {path}")


def first_word(command: str) -> str:
    with suppress(ValueError, IndexError):
        return shlex.split(command)[0]
    return ""


def find(program: str) -> Path | None:
    found = shutil.which(program)
    return Path(found).absolute() if found else None


def installation(program: Path) -> Iterator[Path]:
    """What a program needs: all of its npm package's or its environment's files, or else its own alone."""
    real = program.resolve()
    yield program
    if any(real.is_relative_to(each) for each in _SYSTEM):
        return
    if "node_modules" in real.parts:
        yield Path(*real.parts[: real.parts.index("node_modules") + 1])
    elif real.parent.name == "bin" and (settings := real.parent.parent / "pyvenv.cfg").exists():
        yield from (settings, real.parent, real.parent.parent / "lib")
        python = (real.parent / "python").resolve()
        yield from (python, python.parent.parent / "lib")
    elif real.parent.name == "bin" and (real.parent.parent / "conda-meta").exists():
        yield from (real.parent.parent / name for name in ("bin", "lib", "libexec", "share", "ssl"))


def unseen_in(command: str, shown: Iterable[Path]) -> list[str]:
    """The command's words that name a file which is not there for a confined agent."""
    places = [*map(Path, (*_SYSTEM, "/dev", "/proc", sys.prefix)), *shown]
    try:
        words = [word for word in shlex.split(command) if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
    except ValueError:
        return []
    return [word for word in words if not any(Path(word).is_relative_to(place) for place in places)]
