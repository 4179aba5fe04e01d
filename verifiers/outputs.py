"""Which files stand for a job's outputs. Shoal's readers go by content, so a table may take the place of another."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

SUFFIXES = (".h5ad", ".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def stand_ins(name: str) -> list[str]:
    """The same name in the other formats: prediction.csv for prediction.h5ad."""
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), None)
    return [name[: -len(suffix)] + other for other in SUFFIXES if other != suffix] if suffix else []


def left_for(folder: Path, name: str, *, by_content: Collection[str], declared: Iterable[str] = ()) -> list[str]:
    """The names under which `folder` holds the output `name`. That name wins, and is the answer if none is there."""
    if name not in by_content or os.path.lexists(folder / name):
        return [name]
    taken = set(declared)
    return [other for other in stand_ins(name) if other not in taken and os.path.lexists(folder / other)] or [name]
