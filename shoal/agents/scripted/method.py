"""Predict each group's effects by the recipe that settings.json gives it. A scripted agent put this here.

A recipe is a list of members, whose predictions are averaged. A member is a line of `name=value` settings:

    model     how known perturbations are weighted: mean, ridge, lowrank, kernel or neighbours
    features  what describes one: its effects in other groups (`groups`, or their `average`), its `parts`,
              or how the `gene` of its name moves in the training data
    shape     the features as they are (`raw`), their signed `root`, or at `unit` length
    smooth    from 0, which follows the data closely, to 1, which nearly gives the mean
    carry     the share of its average effect in other groups that is taken over as it is
    denoise   the share of the prediction that is replaced by its main components
    scale     a factor on the whole
"""

import json
import os
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

_COMPONENTS = 20


def load(data: Path, task: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The known effects and the wanted rows, both by group and perturbation."""

    def labels(frame: pd.DataFrame) -> pd.MultiIndex:
        groups = frame[task["context"]].astype(str) if task["context"] else ["all"] * len(frame)
        return pd.MultiIndex.from_arrays([groups, frame[task["perturbation"]].astype(str)])

    train = ad.read_h5ad(data / task["train"])
    values = train.layers.get(task["layer"], train.X)
    values = np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=float)
    effects = pd.DataFrame(values, labels(train.obs), train.var_names).groupby(level=[0, 1]).mean().fillna(0)
    header = (data / task["rows"]).read_text(encoding="utf-8").partition("\n")[0]
    rows = pd.read_csv(data / task["rows"], sep=max(",\t;", key=header.count), dtype=str, keep_default_na=False)
    return effects, rows.set_axis(labels(rows))


class Group:
    """Its perturbations are numbered: first the `known` ones, and then the wanted."""

    def __init__(self, effects: pd.DataFrame, name: str, wanted: list[str], separator: str) -> None:
        tables = {group: table.droplevel(0) for group, table in effects.groupby(level=0)}
        # Of a group that is hidden whole, the average of the others is all that is known.
        own = tables.pop(name) if name in tables else effects.groupby(level=1).mean()
        names = [*own.index, *wanted]
        self.known, self.effects = len(own), own.to_numpy()
        # A group that lacks most of the wanted perturbations would help in training, and not afterwards.
        others = [each.reindex(names) for each in tables.values() if np.isin(wanted, each.index).mean() >= 0.5]
        self.elsewhere = np.zeros((len(names), own.shape[1]))
        self.features = {"parts": _parts(names, separator)}
        if others:
            self.elsewhere = pd.concat(others).groupby(level=0).mean().reindex(names).fillna(0).to_numpy()
            self.features |= {"average": self.elsewhere, "groups": np.hstack([each.fillna(0) for each in others])}
        if np.isin(wanted, own.columns).any():
            self.features["gene"] = own.T.reindex(names).fillna(0).to_numpy()
        self._products: dict[tuple[str, str], np.ndarray] = {}

    def predict(self, recipe: list[str], train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return np.asarray(np.mean([self._member(parse(member), train, test) for member in recipe], axis=0))

    def _member(self, member: dict[str, str], train: np.ndarray, test: np.ndarray) -> np.ndarray:
        smooth, carry, denoise, scale = (float(member[name]) for name in ("smooth", "carry", "denoise", "scale"))
        rest = self.effects[train] - carry * self.elsewhere[train]
        weights = _weights(member["model"], self._inner_products(member), smooth, train, test)
        mean = rest.mean(axis=0)
        prediction = mean + weights @ (rest - mean) + carry * self.elsewhere[test]
        if denoise:
            seen = self.effects[train]
            values, vectors = _main_components(seen @ seen.T, _COMPONENTS)
            basis = (vectors / np.sqrt(values)).T @ seen
            prediction += denoise * (prediction @ basis.T @ basis - prediction)
        return np.asarray(scale * prediction)

    def _inner_products(self, member: dict[str, str]) -> np.ndarray:
        if (key := (member["features"], member["shape"])) not in self._products:
            values = self.features.get(member["features"], self.features["parts"])
            if member["shape"] == "root":
                values = np.sign(values) * np.sqrt(np.abs(values))
            if member["shape"] == "unit":
                values = values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-12)
            values = values - values[: self.known].mean(axis=0)
            products = values @ values.T
            self._products[key] = products / (products.diagonal().mean() + 1e-12)
        return self._products[key]


def parse(member: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in member.split())


def _parts(names: list[str], separator: str) -> np.ndarray:
    parts = [set(name.split(separator)) if separator else {name} for name in names]
    every = sorted(set().union(*parts))
    return np.array([[part in each for part in every] for each in parts], dtype=float)


def _main_components(products: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(values > 1e-9 * max(values[-1], 1e-9))[-most:]
    return values[kept], vectors[:, kept]


def _weights(model: str, products: np.ndarray, smooth: float, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """How much each known perturbation counts for each tested one."""
    if model == "mean":
        return np.zeros((len(test), len(train)))
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    if model == "neighbours":
        near = distances[np.ix_(test, train)]
        chosen = near <= np.sort(near, axis=1)[:, [round(len(train) ** smooth) - 1]]
        return np.asarray(chosen / chosen.sum(axis=1, keepdims=True))
    if model == "kernel":
        products = np.exp(-distances / (4 * np.median(distances) + 1e-12))
    within, across = products[np.ix_(train, train)], products[np.ix_(test, train)]
    if model == "lowrank":
        values, vectors = _main_components(within, round(len(train) ** (1 - smooth)))
        return np.asarray(across @ (vectors / values) @ vectors.T)
    return np.linalg.solve(within + 10 ** (4 * smooth - 2) * np.eye(len(train)), across.T).T


def main() -> None:
    settings = json.loads(Path("settings.json").read_text())
    task = settings["task"]
    effects, rows = load(Path(os.environ["SHOAL_DATA"]), task)
    prediction = np.zeros((len(rows), effects.shape[1]))
    for name in rows.index.unique(0):
        places = np.flatnonzero(rows.index.get_level_values(0) == name)
        group = Group(effects, name, list(rows.index[places].get_level_values(1)), task["combinations"])
        # A holdout may test other groups than the benchmark does.
        recipe = settings["recipes"].get(name) or next(iter(settings["recipes"].values()))
        prediction[places] = group.predict(recipe, np.arange(group.known), group.known + np.arange(len(places)))
    ids = rows["id"].to_numpy() if "id" in rows else np.arange(len(rows)).astype(str)
    genes = pd.DataFrame(index=effects.columns)
    answer = ad.AnnData(layers={"prediction": prediction}, obs=rows.set_axis(ids), var=genes)
    answer.write_h5ad(Path(os.environ["SHOAL_OUTPUT"]) / task["output"])


if __name__ == "__main__":
    main()
