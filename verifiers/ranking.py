"""The one ranking, shared by pages, API and command line."""

import math


def sort_key(score: float | None, better: str) -> float | None:
    """A number that puts the best score first in ascending order, or None for a score that does not rank."""
    if better not in ("higher", "lower"):
        raise ValueError(f'better must be "higher" or "lower", not {better!r}.')
    if score is None or not math.isfinite(score):
        return None
    # Starting from 0.0 keeps a score of zero from becoming -0.0.
    return 0.0 - score if better == "higher" else 0.0 + score
