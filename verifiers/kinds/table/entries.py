"""The audit's entries for the table kind: random answers, and one answer for every row."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from verifiers.audit.entries import Trials
from verifiers.benchmark.spec import Spec
from verifiers.kinds.table import figures
from verifiers.kinds.table.measuring import Joined
from verifiers.results import criteria
from verifiers.results.check import Check, ControlResult, Controls, Scored

_SOURCE = (
    "A table has no training data, so the entries know only the key's classes and how many members a set may name. "
    "They give no answer where a quantity is a mean, which has no natural scale."
)


def trials(spec: Spec, perfect: Mapping[str, Joined], controls: Controls) -> Trials:
    """`perfect` has the open part of each quantity's key."""

    def judged(found: ControlResult) -> Scored:
        results = criteria.evaluate(spec, found.quantities, found.groups, controls)
        return Scored(check=Check(verdict=criteria.verdict(results), score=found.score, quantities=found.quantities))

    constant = {name: [_best_constant(each)] for name, each in perfect.items() if each.measure.endpoint != "mean"}
    found = {
        "random_answers": controls.results.get("chance"),
        "constant_answer": figures.summary(spec, constant, figures.exact),
    }
    return Trials({name: judged(each) for name, each in found.items() if each and each.quantities}, source=_SOURCE)


def _best_constant(perfect: Joined) -> Joined:
    """Where most of a key's signs or classes agree, it is far above chance. A set names no member."""
    endpoint, key = perfect.measure.endpoint, perfect.key
    values = np.unique(key.targets) if endpoint == "accuracy" else (0.0,) if endpoint == "overlap" else (-1.0, 1.0)
    answers = (replace(perfect, values=np.full(len(key.ids), value)) for value in values)
    return max(answers, key=lambda each: each.value() or 0)
