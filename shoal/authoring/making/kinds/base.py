"""The steps of making a benchmark that differ by kind, in the order in which they are taken."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import anndata as ad
import pandas as pd

from shoal.authoring.making import values
from shoal.authoring.making.choices import Choices, Kind
from shoal.authoring.making.labelling import Labelled
from shoal.authoring.making.source import Values
from verifiers.kinds.profiles.scale import Scale
from verifiers.results.check import Controls


@dataclass(frozen=True)
class Ceiling:
    """What a folder needs for its ceiling: keys of [verifier], and files by their paths."""

    keys: dict[str, str] = field(default_factory=dict)
    files: dict[str, ad.AnnData] = field(default_factory=dict)


@dataclass
class BaseMaker(ABC):
    """It may drop some of `rows`, and adds a note to them for each choice that it makes."""

    kind: Kind
    rows: Labelled
    choices: Choices

    # These complete "The rows could be …" and "Predict … unseen perturbations".
    rows_are: ClassVar[str]
    predicts: ClassVar[str]
    # How near a prediction is to the truth. It is the score where no group has two perturbations to tell apart.
    measure: ClassVar[str] = "overall"
    # The field ranks by `measure`, so it is the score unless the audit shows that it can be won with no biology.
    ranks_by_measure: ClassVar[bool] = False
    # Where the files have their values. None is X.
    layer: ClassVar[str | None] = None
    # The control cells are divided between the training data and the key.
    keeps_controls: ClassVar[bool] = False
    # The mark that joins a combination is written into benchmark.toml even if no hidden condition has it.
    always_combines: ClassVar[bool] = False
    # The statement's sentence on target genes, which it goes on to name.
    unscored_targets: ClassVar[str] = (
        "No quantity uses the {genes} that the hidden perturbations aim at, as a name alone tells how those change"
    )

    @property
    def has_halves(self) -> bool:
        """Whether the key's controls must be chosen so that both halves of the ceiling have some."""
        return self.choices.pseudobulk or bool(self.choices.replicate)

    def recognises(self, typical: float) -> str:
        """Why the file is plainly of this kind, if it is. A typical condition has so many rows."""
        return ""

    def require_labels(self) -> None:
        """Raises Undecided, before any value is read."""
        return

    def should_normalise(self, scale: Scale) -> tuple[bool, str]:
        """The decision, and the sentence that records it."""
        return values.should_normalise(scale, self.choices.normalise)

    @abstractmethod
    def prepare(self, matrix: Values, scale: Scale) -> None:
        """Refuse values that the kind cannot score, and drop the rows that it cannot use."""

    @abstractmethod
    def file(self, labels: pd.DataFrame, annotations: pd.DataFrame, matrix: Values, genes: pd.Series) -> ad.AnnData:
        """Of the rows that `labels` has. `matrix` has just the `genes`, whose index is their places in the source."""

    @abstractmethod
    def add_ceiling(self, truth: ad.AnnData, labels: pd.DataFrame, matrix: Values, genes: pd.Series) -> Ceiling:
        """For the key `truth`, which `file` made of the other three."""

    def finish(self, train: ad.AnnData, truth: ad.AnnData, listed: pd.DataFrame, ceiling: Ceiling) -> list[str]:
        """Make any last changes to the files. Return the columns that are their covariates."""
        return list(self.rows.frame.columns[:-1])

    def quantities(self, *, signed: bool) -> list[str]:
        """Those that benchmark.toml lists. `signed` says that some values are negative."""
        return []

    def require_a_scale(self, controls: Controls, counts: dict[str, int]) -> None:
        """Refuse a key whose `controls` show that it is too small to score with. `counts` are the files' sizes."""
        return
