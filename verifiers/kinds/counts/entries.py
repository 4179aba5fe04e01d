"""The audit's entries for the counts kind. Like the baselines, they are control cells, drawn again and changed."""

from collections.abc import Callable, Iterator

import numpy as np

from verifiers.audit.effects import Blind
from verifiers.audit.entries import Contrast, Trials
from verifiers.kinds.counts import baselines
from verifiers.kinds.counts.gathering import Cells
from verifiers.kinds.counts.key import Key, groups_of
from verifiers.kinds.counts.metrics import Side
from verifiers.kinds.counts.settings import Settings
from verifiers.results.check import Controls, Scored
from verifiers.results.grading import Conditions, Label

# Cells that are all alike are this deep, so that whole numbers can still hold each gene's share.
_DEPTH = 500_000
# These two are baselines too. With the same draws, they cannot pass a bound of "controls" by luck.
_DRAWN_AS = {"mean_response": "mean_perturbed", "no_gene": "no_change"}
_FROM_THE_KEY = (
    "The benchmark names no training data, so the entries were made from the open part's own cells, and from the "
    "key's control cells, which flatters them."
)


def trials(
    table: Settings,
    key: Key,
    conditions: Conditions,
    training: baselines.Training,
    controls: Controls,
    grade: Callable[[Side], Scored],
) -> Trials:
    """`grade` takes what was measured of predicted cells, as of a route's file."""
    labels = conditions.labels
    if not (typical := training.typical_effects(groups_of(labels))):
        return Trials({}, source="No entry can be made, as the training data has no perturbed cells beside controls.")
    effects, mean = training.effects(), np.stack([typical[label[:-1]] for label in labels])
    resting = {group: baselines.profile_of(training.pool(group).means) for group in groups_of([*labels, *effects])}
    blind = Blind(labels, key.genes.names, mean, effects, table.combinations, resting, key.genes.targets)

    def usual(label: Label) -> Cells:
        return training.moved_by(label[:-1], typical[label[:-1]])

    def inflated(label: Label, generator: np.random.RandomState) -> Cells:
        """Each count is doubled or lost, on the toss of a coin."""
        cells = training.pool(label[:-1]).counts_at(usual(label), training.usual_size, generator)
        cells *= 2 * generator.randint(2, size=cells.shape, dtype=np.uint8)[:, key.genes.alphabetical]
        return cells

    def collapsed(label: Label, generator: np.random.RandomState) -> Cells:
        cell = np.rint(usual(label) * (_DEPTH / (usual(label).sum() or 1))).astype(np.float32)
        return np.tile(cell, (training.usual_size, 1))

    def entries() -> Iterator[tuple[str, Side]]:
        for name, values in blind.entries():
            # Only a target gene is tied to its own perturbation. The others share a few draws, which is far quicker.
            of_label, alike = dict(zip(labels, values, strict=True)).__getitem__, not name.startswith("target")
            yield (
                name,
                baselines.with_effects(key, conditions, training, _DRAWN_AS.get(name, name), of_label, alike=alike),
            )
        for name, make in (("inflated_variance", inflated), ("collapsed_variance", collapsed)):
            yield name, baselines.measure(key, conditions, name, make, alike=True)

    ignored = "A prediction's own control cells are ignored."
    return Trials(
        scored={name: grade(side) for name, side in entries()},
        skipped=blind.skipped() | dict.fromkeys(("controls_lowered", "controls_raised"), ignored),
        source="The entries were made from the training cells." if table.train else _FROM_THE_KEY,
        contrast=_contrast(controls),
    )


def _contrast(controls: Controls) -> Contrast | None:
    """The two ends of the scale. Their figures are of all conditions, as a ratio of sums has no value for one."""
    if not {"replicate", "mean_response"} <= controls.results.keys():
        return None
    ends = (controls.results[name].quantities for name in ("replicate", "mean_response"))
    return Contrast(*({name: [value] for name, value in each.items() if name != "overall"} for each in ends))
