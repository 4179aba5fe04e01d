"""Which of its owner's files an agent may see."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import verifiers
from shoal.client import ShoalError, logins
from shoal.core import paths

_SYSTEM = ("/usr", "/bin", "/sbin")


def own_code() -> list[Path]:
    return [paths.PACKAGE, Path(verifiers.__file__).parent]


def never() -> list[Path]:
    """Hidden even beneath a folder that is shown."""
    homes = [paths.default_home(), paths.default_home("shoal-demo"), os.environ.get("SHOAL_HOME")]
    return [logins.root(), paths.BUNDLE / "benchmarks", *(Path(each).expanduser() for each in homes if each)]


def keys_beneath(folders: Iterable[Path]) -> Iterator[Path]:
    """Each benchmark's hidden material, each server's home, and each launcher's tokens."""
    for folder in folders:
        for parent, inner, names in os.walk(folder):
            if {"secret-key", "migrate.lock"} & set(names):
                inner.clear()
                yield Path(parent)
            found = {"evaluator", ".launcher"} & set(inner)
            # A benchmark's own repository has its key too.
            if "evaluator" in found:
                yield from (each / ".git" for each in (Path(parent), *Path(parent).parents))
                yield Path(parent, "CARD.md")
            yield from (Path(parent, name) for name in found)
            inner[:] = set(inner) - found - {".git"}


def require_showable(path: Path, own: Path) -> Path:
    """`own` is the launcher's folder."""
    found = path.expanduser().resolve()
    if not found.exists():
        raise ShoalError(f"There is no {path}.", code="usage")
    if Path.home().resolve().is_relative_to(found):
        raise ShoalError(f"{path} holds your whole home. Name what the agents need in it.", code="usage")
    closed = [own, *(each.resolve() for each in never())]
    holders = (found, *found.parents)
    if "evaluator" in found.parts or any(each in closed or (each / "secret-key").exists() for each in holders):
        raise ShoalError(f"{path} may hold tokens or an answer key, which no agent gets.", code="usage")
    return found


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
    elif (settings := real.parent.parent / "pyvenv.cfg").exists():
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
