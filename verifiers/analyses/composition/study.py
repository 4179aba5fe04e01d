"""What an analysis is made of, once it has been read and found complete."""

from dataclasses import dataclass, field

import numpy as np

from verifiers.analyses.composition.curves import Flags
from verifiers.analyses.composition.policy import Policy
from verifiers.readers.matrix import Floats


@dataclass(frozen=True)
class Run:
    """One training of a model. For each metric, it has a value for each of the study's conditions."""

    name: str
    model: str
    values: dict[str, Floats]
    family: str = ""
    seed: str = ""


@dataclass(frozen=True)
class Regimes:
    """Each condition's label, of which two are the sides A and B. The other fields serve the geometry tables."""

    labels: list[str]
    arms: tuple[str, str]
    high_effect: Flags | None = None
    high_violation: Flags | None = None
    effect: Floats | None = None
    violation: Floats | None = None

    def members(self) -> tuple[Flags, Flags]:
        labels = np.array(self.labels)
        return labels == self.arms[0], labels == self.arms[1]


@dataclass(frozen=True)
class Study:
    """`signs` has 1 for each metric that is better when lower, and -1 for the others."""

    conditions: list[str]
    runs: list[Run]
    signs: dict[str, int]
    regimes: Regimes
    policy: Policy = field(default_factory=Policy)
    dataset: str = ""
    split: str = ""
    notices: tuple[str, ...] = ()

    @property
    def models(self) -> list[str]:
        return sorted({run.model for run in self.runs})

    def runs_of(self, model: str) -> list[Run]:
        return sorted((run for run in self.runs if run.model == model), key=lambda run: run.name)

    def values(self, metric: str) -> Floats:
        """Conditions × models, with each model's runs averaged."""
        return np.column_stack(
            [np.mean([run.values[metric] for run in self.runs_of(model)], axis=0) for model in self.models]
        )

    def focal_runs(self) -> list[Run]:
        """Those that the policy names, or else those of the models that have several."""
        named = self.policy.focal_seed_run_ids
        chosen = (
            run for run in self.runs if (len(self.runs_of(run.model)) > 1 if named is None else run.name in named)
        )
        return sorted(chosen, key=lambda run: run.name)
