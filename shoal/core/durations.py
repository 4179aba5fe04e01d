"""Lengths of time, as people type and read them."""

import re
from datetime import timedelta

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"([0-9]{1,5}(?:\.[0-9]{1,5})?) ?([dhms]) ?"


def parse(text: str) -> timedelta:
    if not re.fullmatch(f"(?:{_PART}){{1,4}}", typed := text.strip().lower()):
        raise ValueError(f"{text[:40]!r} is no length of time. Write one such as 90s, 30m, 12h or 1d6h.")
    return timedelta(seconds=sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, typed)))


def in_words(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"
