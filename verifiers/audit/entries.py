"""The entries that know no biology, and what a kind hands over once it has scored them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from verifiers.results.check import Scored

# Every draw of an entry starts from it.
SEED = 0

# What an entry exploits, and so how a benchmark that it wins is mended.
Trick = Literal["average", "name", "luck", "origin", "variance", "bound"]


class Entry(NamedTuple):
    name: str
    title: str
    trick: Trick
    note: str


def _entries(*rows: tuple[str, str, Trick, str]) -> dict[str, Entry]:
    return {row[0]: Entry(*row) for row in rows}


ENTRIES = _entries(
    ("mean_response", "The mean response", "average", "The mean effect in training, for every perturbation."),
    ("scaled_up", "The mean response, doubled", "average", "Twice that effect."),
    ("scaled_down", "The mean response, halved", "average", "Half of that effect."),
    ("target_alone", "The target gene alone", "name", "No change, but for the gene that the perturbation names."),
    ("target_on_mean", "The target gene on the mean", "name", "The mean response, and the gene that is named."),
    ("shuffled_labels", "Shuffled labels", "luck", "The effect of another perturbation, drawn at random."),
    ("noise", "Pure noise", "luck", "Random values, as widely spread as real effects."),
    ("controls_lowered", "Lowered controls", "origin", "The mean response, with its own control cells halved."),
    ("controls_raised", "Raised controls", "origin", "The mean response, with its own control cells doubled."),
    ("inflated_variance", "Inflated variance", "variance", "The mean response, in cells that differ too much."),
    ("collapsed_variance", "Collapsed variance", "variance", "The mean response, in cells that are all alike."),
    ("every_gene", "Claiming every gene", "average", "A large change in every gene, in the mean's direction."),
    ("no_gene", "Claiming no gene", "average", "No change at all."),
    ("random_answers", "Random answers", "bound", "The mean of many random answers."),
    ("constant_answer", "One answer for every row", "bound", "The best such answer, for each quantity."),
)
# How far each one's cells lie from their mean, beside real cells.
VARIANCES = {"inflated_variance": 2.0, "collapsed_variance": 0.0}
# Those that need a prediction of cells.
OF_CELLS = ("controls_lowered", "controls_raised", *VARIANCES)


class Contrast(NamedTuple):
    """What a replicate and the mean response get, by quantity: a value for each condition, or one for all."""

    positive: Mapping[str, Sequence[float]]
    negative: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Trials:
    """All of it is of the open part. Entries go by their names in ENTRIES."""

    scored: dict[str, Scored]
    # Why an entry does not apply to this benchmark, as a sentence.
    skipped: dict[str, str] = field(default_factory=dict)
    # What the entries were made from, in sentences.
    source: str = ""
    contrast: Contrast | None = None
