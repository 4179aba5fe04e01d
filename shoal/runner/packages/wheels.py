"""Installing what a route asks for and this Python lacks. The server and `shoal run` do it alike. No Django."""

import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from shoal.runner.packages import promised


def present() -> list[str]:
    """This Python's packages, as name==version."""
    return sorted({f"{canonicalize_name(each.name)}=={each.version}" for each in metadata.distributions()})


def identity(requirements: Sequence[str]) -> str:
    """All that decides what `install` makes of these requirements, but for the index."""
    return repr((requirements, present(), sys.version, promised.trial()))


def install(
    requirements: Sequence[str],
    *,
    work: Path,
    target: Path,
    uv_pip: Callable[..., None],
    failure_of: Callable[[str, Path], str | None],
) -> list[str]:
    """Fill `target`, and return the exact versions that the requirements came to.

    `uv_pip` runs `uv pip …`. `failure_of` runs a program with a folder of packages, and returns its log if it fails.
    """
    asked, needed, chosen, here = work / "asked.in", work / "promised.txt", work / "pins.txt", present()
    asked.write_text("\n".join(requirements))
    needed.write_text("\n".join(_needs_of_promised()))
    # uv prefers the versions that its output file already has, so most of what a route needs is there already.
    chosen.write_text("\n".join(here))
    uv_pip("compile", asked, "--constraints", needed, "--output-file", chosen, "--no-annotate", "--no-header")
    pins = [line for line in chosen.read_text().splitlines() if line[:1].isalnum()]
    if new := [pin for pin in pins if pin not in here]:
        uv_pip("install", "--no-deps", "--compile-bytecode", "--target", target, "--", *new)
        if (log := failure_of(promised.trial(), target)) is not None:
            raise promised.refusal(log, added=new, present=here)
    return pins


def _needs_of_promised() -> list[str]:
    needs = (Requirement(text) for name in promised.USES for text in metadata.requires(name) or ())
    return [f"{need.name}{need.specifier}" for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
