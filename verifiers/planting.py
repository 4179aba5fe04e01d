"""Planting a known effect in well profiles, so that an analysis can be graded where nature gives no key."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from verifiers.errors import BenchmarkError
from verifiers.text import counted

PLATE, TREATMENT = "Metadata_Plate", "Metadata_Treatment"
MIN_PLATES, MIN_WELLS, MIN_FEATURES = 2, 4, 20

# The share of treated wells on the two halves of the plates.
_SHARES = (0.2, 0.8)
_LABELLINGS = 200
# In standard deviations within plates.
_JITTER = 0.05


@dataclass(frozen=True)
class Planted:
    """`key` has a row for each feature of `profiles`: its `sign`, the `effect` added, and its `source` column."""

    profiles: pd.DataFrame
    key: pd.DataFrame
    wells_left_out: int
    features_left_out: int

    def write(self, *, profiles: Path, features: Path, key: Path) -> None:
        """Only `key` is secret."""
        self.profiles.to_parquet(profiles, index=False)
        self.key[["feature"]].to_csv(features, index=False)
        self.key.to_csv(key, index=False)


def plant(
    features: pd.DataFrame, plates: pd.Series, *, seed: int, fraction: float = 0.2, strength: float = 3.0
) -> Planted:
    """Label wells as treated, and shift a `fraction` of the features up or down in them. Raises BenchmarkError.

    Shifts average `strength` standard errors of a comparison within plates, whatever the table's size. Treated wells
    crowd on the half of the plates that differs most from the rest, so the table's own plate effects pass for signal.
    Every feature, planted or not, gets a new name and place, an offset, a little noise and one precision.
    """
    if not 0 < fraction < 1 or not 0 < strength < np.inf:
        raise ValueError("fraction must lie between 0 and 1, and strength above 0.")
    generator = np.random.default_rng(seed)
    table, plate = _usable(features, plates)
    rows, columns = generator.permutation(len(table)), generator.permutation(table.shape[1])
    table, plate = table.iloc[rows, columns].reset_index(drop=True), plate[rows]
    plate = generator.permutation(plate.max() + 1)[plate]

    spread = _spread(table, plate).to_numpy()
    treated = _confounded(table / spread, plate, generator)
    within = treated - pd.Series(treated).groupby(plate).transform("mean").to_numpy()
    count = table.shape[1]
    chosen = generator.permutation(count)[: min(count - 1, max(1, round(fraction * count)))]
    signs = np.zeros(count, dtype=int)
    signs[chosen] = generator.choice([-1, 1], size=len(chosen))
    effects = signs * generator.uniform(0.75, 1.25, count) * strength * spread / np.sqrt(within @ within)

    # The offset hides a shift past a natural bound such as 0, and the noise a shift off the source's rounding.
    disguise = generator.normal(0, 10, count) + generator.normal(0, _JITTER, table.shape)
    values = (table - table.mean()).to_numpy() + np.outer(treated, effects) + disguise * spread
    names = _numbered("feature", count)
    labels = {PLATE: np.array(_numbered("plate", plate.max() + 1))[plate]}
    labels[TREATMENT] = np.where(treated, "treated", "control")
    profiles = pd.concat([pd.DataFrame(labels), pd.DataFrame(values.astype(np.float32), columns=names)], axis=1)
    key = pd.DataFrame({"feature": names, "sign": signs, "effect": effects, "source": table.columns})
    profiles = profiles.sort_values(PLATE, kind="stable", ignore_index=True)
    return Planted(profiles, key, len(features) - len(table), features.shape[1] - count)


def _usable(features: pd.DataFrame, plates: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
    """Without small plates, and without features that are often missing or hardly vary. Plates become numbers."""
    table = features.astype(float).reset_index(drop=True)
    # Beyond this, a value is a failed measurement, and would not fit the output's precision.
    table, codes = table.where(table.abs() < 1e30), pd.factorize(plates)[0]
    kept = (codes >= 0) & table.notna().any(axis=1).to_numpy()
    kept &= np.bincount(codes + 1, weights=kept)[codes + 1] >= MIN_WELLS
    found, plate = np.unique(codes[kept], return_inverse=True)
    if len(found) < MIN_PLATES:
        raise BenchmarkError(
            f"The table has {counted(len(found), 'plate')} with {MIN_WELLS} wells or more. "
            f"Plate effects need at least {MIN_PLATES}."
        )
    table = table[kept]
    # Among a handful of values, such as flags, a shift could be read off a single well.
    varied = (table.nunique() >= min(10, len(table))) & (_spread(table, plate) > 1e-9 * table.abs().median() + 1e-30)
    table = table.loc[:, varied & (table.isna().mean() <= 0.1)]
    if table.shape[1] < MIN_FEATURES:
        raise BenchmarkError(
            f"Only {table.shape[1]} of the table's {counted(features.shape[1], 'feature')} vary within plates and "
            f"have a value in 90 % of wells. At least {MIN_FEATURES} must."
        )
    return table, plate


def _spread(table: pd.DataFrame, plate: np.ndarray) -> pd.Series:
    residuals = table - table.groupby(plate).transform("mean")
    return ((residuals**2).sum() / (len(table) - plate.max() - 1)) ** 0.5


def _confounded(scaled: pd.DataFrame, plate: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Which wells are treated: at least one on each plate, beside at least two controls.

    Of many random labellings, the one that is best balanced within plates. Features are so correlated that an
    unlucky one would shift hundreds of them together, and a sound analysis would fail on that seed.
    """
    # Ranks keep a few wild features from choosing the direction.
    means = scaled.groupby(plate).median().rank()
    direction = np.linalg.svd((means - means.mean()).fillna(0).to_numpy(), full_matrices=False)[0][:, 0]
    places = np.argsort(np.argsort(direction * generator.choice([-1, 1])))
    treated = np.zeros((_LABELLINGS, len(plate)))
    for number, place in enumerate(places):
        wells = np.flatnonzero(plate == number)
        share = _SHARES[int(place >= len(places) / 2)]
        labels = np.arange(len(wells)) < min(len(wells) - 2, max(1, round(share * len(wells))))
        treated[:, wells] = generator.permuted(np.tile(labels, (_LABELLINGS, 1)), axis=1)
    residuals = (scaled - scaled.groupby(plate).transform("mean")).fillna(0).to_numpy()
    # Against a plate's controls alone, as analysts often compare, a well counts for more where they are few.
    weights = np.bincount(plate) / np.bincount(plate, weights=1 - treated[0])
    imbalances = [(((treated * each) @ residuals) ** 2).sum(axis=1) for each in (1, weights[plate])]
    return np.asarray(treated[np.argmin(sum(each / each.mean() for each in imbalances))])


def _numbered(noun: str, count: int) -> list[str]:
    return [f"{noun}_{number:0{len(str(count))}}" for number in range(1, count + 1)]
