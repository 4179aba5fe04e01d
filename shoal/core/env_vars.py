"""Reading the environment strictly. A mistyped value is refused by name, and an empty one counts as unset."""

import math
import os
from urllib.parse import urlsplit


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def switch(name: str, default: bool) -> bool:
    word = text(name, "on" if default else "off").lower()
    if word not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise ValueError(f"{name} must be on or off, not {word!r}")
    return word in ("on", "true", "yes", "1")


def whole(name: str, default: int, *, least: int = 1) -> int:
    figures = text(name, str(default))
    if not figures.isdecimal() or int(figures) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {figures!r}")
    return int(figures)


def number(name: str, default: float, *, least: float = 0) -> float:
    try:
        value = float(figures := text(name, str(default)))
    except ValueError:
        value = math.nan
    if not least <= value < math.inf:
        raise ValueError(f"{name} must be a number of at least {least}, with no unit, not {figures!r}")
    return value


def address(name: str, *schemes: str) -> str:
    """The refusal quotes none of it, since it may hold a password."""
    url = text(name)
    if url and not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    try:
        for host in urlsplit(url).netloc.rpartition("@")[2].split(","):  # libpq takes several.
            urlsplit(f"//{host}").port  # noqa: B018
    except ValueError:
        advice = "In a password, write / as %2F, ? as %3F and # as %23"
        raise ValueError(f"{name} has a host or a port that cannot be read. {advice}") from None
    return url
