"""Generate a benchmark's files from a secret seed. The generator is public, so the seed is as good as the key."""

import re
import secrets
from importlib import import_module
from pathlib import Path

from shoal.authoring.preparing.staging import holds, move_into_place, open_staging
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.readers.decoding import decode

SEED = "evaluator/seed.txt"
# Each generator is a module beside this one, whose `generate` takes the seed and these files.
FILES = {
    "perturbation": {"train": "data/de_train.h5ad", "id_map": "data/id_map.csv", "truth": "evaluator/de_test.h5ad"},
    "cells": {"train": "data/train.h5ad", "conditions": "data/conditions.csv", "truth": "evaluator/observed.h5ad"},
}


def simulate(folder: Path, generator: str) -> list[str]:
    names = [SEED, *FILES[generator].values()]
    if holds(folder, names):
        return []
    # Imported late: it takes seconds, and a folder that is prepared already has no use for it.
    generate = import_module(f"{__package__}.{generator}").generate

    kept, seed = (folder / SEED).exists(), seed_of(folder)
    staging = open_staging(folder, names)
    (staging / SEED).write_text(f"{seed}\n")
    generate(seed, **{role: staging / name for role, name in FILES[generator].items()})
    return move_into_place(folder, [name for name in names if not (kept and name == SEED)])


def seed_of(folder: Path) -> int:
    """The one that the folder keeps, or else a new one."""
    return _read_seed(folder / SEED) if (folder / SEED).exists() else secrets.randbits(128)


def _read_seed(path: Path) -> int:
    try:
        text = decode(path.read_bytes(), path.name).strip()
    except Unreadable:
        text = ""
    if not re.fullmatch(r"[0-9]{1,100}", text):
        raise BenchmarkError(f"{path} must hold one whole number. Restore it, or delete it to get new data.")
    return int(text)
