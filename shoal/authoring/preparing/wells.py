"""Well profiles to plant a signal in: a maintainer's table, or a generated one. Each comes as features and plates."""

from pathlib import Path

import numpy as np
import pandas as pd

from verifiers.errors import BenchmarkError, Unreadable
from verifiers.readers.delimited import TextTable, read_table
from verifiers.readers.numbers import is_number
from verifiers.text import quoted, some

_PLATES, _WELLS, _FEATURES, _FACTORS = 12, 40, 400, 8


def generated(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Correlated features in unlike units, on plates of two batches."""
    # A stream of its own, since planting draws from the same seed.
    generator = np.random.default_rng([seed, 1])
    plate = np.repeat(np.arange(_PLATES), _WELLS)
    shared = generator.normal(size=(len(plate), _FACTORS)) @ generator.normal(size=(_FACTORS, _FEATURES))
    wells = 0.5 * shared / np.sqrt(_FACTORS) + generator.standard_t(6, size=shared.shape) * 0.7
    batches = generator.normal(0, 1.5, (2, _FEATURES))[plate % 2]
    values = wells + batches + generator.normal(0, 0.6, (_PLATES, _FEATURES))[plate]
    names = [f"simulated_{number}" for number in range(_FEATURES)]
    return pd.DataFrame(values * generator.lognormal(0, 1.5, _FEATURES), columns=names), pd.Series(plate)


def read(path: Path, plate: str) -> tuple[pd.DataFrame, pd.Series]:
    """Every named column of numbers is a feature, unless its name starts with Metadata_."""
    try:
        table = read_table(path.resolve(), str(path), required=[], others=True)
        metadata = [name for name in table.columns if name.lower().startswith("metadata_")]
        plate = _plate_column(table, metadata, plate)
        # A column with a few words among its numbers is damaged, not text: reading it names the cell.
        names = [name for name in table.columns if name not in (*metadata, plate) and _has_numbers(table, name)]
        features = pd.DataFrame({name: table.numbers(name) for name in names}, index=range(len(table.lines)))
    except Unreadable as error:
        raise BenchmarkError(str(error)) from error
    if "" in (plates := table.columns[plate]):
        raise BenchmarkError(f"{path}, {table.where(plates.index(''))}: {quoted(plate)} is empty.")
    return features, pd.Series(plates)


def _has_numbers(table: TextTable, name: str) -> bool:
    cells = [cell for cell in table.columns[name][:200] if cell]
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _plate_column(table: TextTable, metadata: list[str], wanted: str) -> str:
    if wanted in table.columns:
        return wanted
    alike = [name for name in metadata if name.lower() == wanted.lower()]
    if wanted == "Metadata_Plate":
        alike = alike or [name for name in metadata if "plate" in name.lower() and "map" not in name.lower()]
    if len(alike) == 1:
        return alike[0]
    has = f"Its metadata: {some([quoted(name) for name in metadata], 12)}" if metadata else "None starts with Metadata_"
    raise BenchmarkError(
        f"{table.name} has no column {quoted(wanted)}. {has}. Name the plates' column as plate under [prepare]."
    )
