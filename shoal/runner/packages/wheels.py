"""Installing what a route asks for and this Python lacks."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from shoal.runner.errors import InstallerFailed
from shoal.runner.folders import lay_out
from shoal.runner.packages import promised
from shoal.runner.packages.uv import Uv
from shoal.sandbox import Outcome

# Runs a Python program in a folder, with a folder of packages or with none.
TryOut = Callable[[str, Path, Path | None], Outcome]


def present() -> list[str]:
    """This Python's packages, as name==version."""
    return sorted({f"{canonicalize_name(each.name)}=={each.version}" for each in metadata.distributions()})


def identity(requirements: Sequence[str]) -> str:
    """All that decides what `install` makes of these requirements, but for the index."""
    return repr((requirements, present(), sys.version, promised.trial()))


def install(
    requirements: Sequence[str], work: Path, uv: Uv, try_out: TryOut, should_stop: Callable[[], bool]
) -> tuple[Path, list[str]]:
    """Return a folder of packages inside `work`, and the exact versions that the requirements came to."""
    pip, target, here = partial(uv.pip, work, should_stop), lay_out({}, work / "packages"), present()
    (work / "asked.in").write_text("\n".join(requirements))
    (work / "promised.txt").write_text("\n".join(_needs_of_promised()))
    # uv prefers the versions that its output file already has, so most of what a route needs is there already.
    (work / "pins.txt").write_text("\n".join(here))
    pip("compile", "asked.in", "--constraints=promised.txt", "--output-file=pins.txt", "--no-annotate", "--no-header")
    pins = [line for line in (work / "pins.txt").read_text().splitlines() if line[:1].isalnum()]
    if new := [pin for pin in pins if pin not in here]:
        pip("install", "--no-deps", "--compile-bytecode", f"--target={target.name}", "--", *new)
        if (tried := try_out(promised.trial(), lay_out({}, work / "with"), target)).exit_code != 0:
            if (without := try_out(promised.trial(), lay_out({}, work / "without"), None)).exit_code != 0:
                raise InstallerFailed(f"Shoal's own libraries do not work: {without.log.decode(errors='replace')}")
            raise promised.refusal(tried.log.decode(errors="replace"), added=new, present=here)
    return target, pins


def _needs_of_promised() -> list[str]:
    needs = (Requirement(text) for name in promised.USES for text in metadata.requires(name) or ())
    return [f"{need.name}{need.specifier}" for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
