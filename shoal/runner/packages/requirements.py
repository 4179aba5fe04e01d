"""Reading a route's requirements.txt. It may name packages and versions, and nothing else."""

import re
from pathlib import Path

from packaging.requirements import Requirement

from shoal.core import limits
from shoal.runner.errors import BadRequirements
from verifiers.errors import Unreadable
from verifiers.readers.decoding import decode
from verifiers.text import quoted

NAME = "requirements.txt"
LINE_CHARACTERS = 1000

# uv takes a name with such an ending for a file in its working folder.
_ARCHIVE = re.compile(r"(?i).*\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)")


def requirements_in(tree: Path) -> list[str]:
    """Sorted and respelled, so that files which ask for the same thing give the same list."""
    path = tree / NAME
    if path.is_symlink() or path.is_dir():
        raise BadRequirements(f"{NAME} must be a regular file.")
    if not path.exists():
        return []
    if path.stat().st_size > limits.REQUIREMENTS_BYTES:
        raise BadRequirements(f"{NAME} is larger than the limit of {limits.REQUIREMENTS_BYTES // limits.KB} KB.")
    try:
        return parse(decode(path.read_bytes(), NAME))
    except Unreadable as error:
        raise BadRequirements(str(error)) from None


def parse(text: str) -> list[str]:
    found, pending = set(), ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if pending.endswith("\\"):
            pending = pending[:-1]
        else:
            found.add(_requirement(pending.strip(), number))
            pending = ""
    return sorted(found - {""})


def _requirement(line: str, number: int) -> str:
    if not line:
        return ""
    if len(line.partition(" --")[0]) > LINE_CHARACTERS:  # Options, such as hashes, have a refusal of their own.
        raise BadRequirements(f"Line {number} of {NAME} has more than {LINE_CHARACTERS:,} characters.")
    try:
        requirement = Requirement(line)
        # Settled here, as the resolver's work can double with each condition that it has to keep open.
        applies = requirement.marker is None or requirement.marker.evaluate()
    except (ValueError, KeyError, RecursionError):
        requirement = None
    if requirement is None or requirement.url or _ARCHIVE.fullmatch(requirement.name):
        raise BadRequirements(
            f"Line {number} of {NAME} is {quoted(line)}. Name a package and its versions, as in `lightgbm==4.6.0`: "
            "addresses, paths and options such as --hash are not taken."
        )
    requirement.name, requirement.marker = re.sub(r"[-_.]+", "-", requirement.name).lower(), None
    return str(requirement) if applies else ""
