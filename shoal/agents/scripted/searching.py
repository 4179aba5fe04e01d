"""Making up recipes for method.py, and ranking them by cross-validation on the public data."""

import hashlib
import json
import random
from collections.abc import Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np

from shoal.agents.scripted import method

# A recipe for each group.
Recipes = dict[str, list[str]]

MODELS = ("ridge", "lowrank", "kernel", "neighbours")
MEAN = ["model=mean features=parts shape=raw smooth=1 carry=0 denoise=0 scale=1"]
_TENTHS = [f"{tenth / 10:g}" for tenth in range(16)]
_NUMBERS = {"smooth": _TENTHS[:11], "carry": _TENTHS[:11], "denoise": _TENTHS[:11], "scale": _TENTHS[6:]}
_FOLDS, _MOST_MEMBERS, _CANDIDATES = 5, 3, 12


def fingerprint(recipes: Recipes) -> str:
    """A word by which notes can say that these were tried."""
    return "r" + hashlib.sha256(json.dumps(recipes, sort_keys=True).encode()).hexdigest()[:8]


def models_of(recipe: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(method.parse(member)["model"] for member in recipe))


class Search:
    def __init__(self, data: Path, task: dict[str, Any], seed: str) -> None:
        effects, rows = method.load(data, task)
        self.groups = {
            name: method.Group(effects, name, list(wanted.index.get_level_values(1)), task["combinations"])
            for name, wanted in rows.groupby(level=0)
        }
        self._random = random.Random(seed)
        self._scores: dict[tuple[str, ...], float] = {}

    def score(self, recipes: Recipes) -> float:
        return float(np.mean([self.score_in(name, recipe) for name, recipe in recipes.items()]))

    def score_in(self, name: str, recipe: list[str]) -> float:
        """The mean of two things: the rows' cosine, and the share of the error of zeros that is gone."""
        if (key := (name, *recipe)) not in self._scores:
            group = self.groups[name]
            truth, predicted = group.effects, np.zeros_like(group.effects)
            folds = np.arange(group.known) % _FOLDS
            for fold in set(folds) if group.known > 1 else ():
                train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
                predicted[test] = group.predict(recipe, train, test)
            size, own, error = (np.linalg.norm(each, axis=1) + 1e-12 for each in (truth, predicted, truth - predicted))
            cosine = (truth * predicted).sum(axis=1) / (size * own)
            self._scores[key] = float(cosine.mean() + 1 - error.sum() / size.sum()) / 2
        return self._scores[key]

    def better_in_each_group(self, one: Recipes, other: Recipes) -> Recipes:
        return {name: max(one[name], other[name], key=lambda each: self.score_in(name, each)) for name in self.groups}

    def variations(self, start: Recipes, hint: str, *, afresh: bool) -> list[Recipes]:
        """`hint` may name the groups and the models to look at. `afresh` turns to models that `start` lacks."""
        named = [name for name in self.groups if name.casefold() in hint.casefold()]
        unused = [model for model in MODELS if all(model not in models_of(each) for each in start.values())]
        models = [model for model in MODELS if model in hint.casefold().replace(" ", "")]
        models = models or (unused if afresh else []) or list(MODELS)
        options = {name: [recipe] for name, recipe in start.items()}
        for name in named or self.groups:
            options[name] = [self._varied(name, start[name], models, afresh) for _ in range(_CANDIDATES)]
            # A group with no gain stays as it is, unless no group has one.
            options[name].append(start[name])
        return self._best_first(options)

    def combinations(self, one: Recipes, other: Recipes) -> list[Recipes]:
        """Each group gets the recipe of one, that of the other, or a blend of both."""
        blends = {name: sorted({*one[name][:2], *other[name][:2]}) for name in self.groups}
        return self._best_first({name: [one[name], other[name], blends[name]] for name in self.groups})

    def _best_first(self, options: dict[str, list[list[str]]]) -> list[Recipes]:
        ranked = [sorted(each, key=lambda recipe: -self.score_in(name, recipe)) for name, each in options.items()]
        wholes: Iterator[Recipes] = (dict(zip(options, each, strict=True)) for each in product(*ranked))
        return sorted(islice(wholes, 200), key=self.score, reverse=True)

    def _varied(self, name: str, recipe: list[str], models: list[str], afresh: bool) -> list[str]:
        pick = self._random.choice
        choices = {"model": models, "features": list(self.groups[name].features), "shape": ["raw", "root", "unit"]}
        new = {setting: pick(values) for setting, values in (choices | _NUMBERS).items()}
        if recipe == MEAN or (afresh and pick([True, False])):
            return [_line(new)]
        kept = self._random.sample(recipe, len(recipe))
        if afresh or self._random.random() < 0.25:
            return sorted({*kept[: _MOST_MEMBERS - 1], _line(new)})
        changed = {setting: new[setting] for setting in self._random.sample(list(new), pick([1, 2]))}
        return sorted({*kept[1:], _line(method.parse(kept[0]) | changed)})


def _line(member: dict[str, str]) -> str:
    return " ".join(f"{setting}={value}" for setting, value in member.items())
