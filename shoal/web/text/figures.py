"""How numbers and names of quantities are written for people."""

import re
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from verifiers.text import counted


def score(value: float, decimals: int = 2) -> str:
    """With so many decimals, unless that would show nothing of a small score or too much of a huge one."""
    extreme = 0 < abs(value) < 10**-decimals or abs(value) >= 1e9
    return re.sub("^-", "−", f"{value:.{decimals}g}" if extreme else f"{value + 0.0:,.{decimals}f}")


def decimals_for(scores: Iterable[float | None]) -> int:
    """The fewest, from two to six, that show different scores differently."""
    different = {float(f"{each:.7g}") for each in scores if each is not None}
    return next((n for n in range(2, 6) if len({score(each, n) for each in different}) == len(different)), 6)


def measure(value: float) -> str:
    """Three decimals: an error of 0.093 and one of 0.087 are both 0.09 at two."""
    return score(value) if abs(value) >= 100 or 0 < abs(value) < 0.001 else f"{value + 0.0:.3f}".replace("-", "−")


def span(seconds: float) -> str:
    for size, unit in ((365 * 86400, "year"), (30 * 86400, "month"), (7 * 86400, "week"), (86400, "day")):
        if seconds >= size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds // 3600), "hour") if seconds >= 3600 else counted(int(seconds // 60), "minute")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "min"), (rest if minutes < 60 else 0, "s"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


def age(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    if seconds < -60:
        return f"at {moment:%H:%M} UTC"
    return "just now" if seconds < 60 else f"{span(seconds)} ago"
