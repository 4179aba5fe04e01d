"""What a kind does with data. Only `score` has no default."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, Self, TypeVar, cast

from verifiers.audit.entries import Trials
from verifiers.benchmark.spec import Spec
from verifiers.benchmark.verifier_table import VerifierTable
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.output_format import Layout
from verifiers.results.check import Controls, Scored

if TYPE_CHECKING:
    from numpy.random import RandomState

    from verifiers.readers.matrix import Floats

T = TypeVar("T", bound=VerifierTable)


class Answer(Protocol):
    """An output's answer to one quantity, over all units or a group's. Both methods give a value for each draw."""

    def resampled(self, generator: "RandomState", draws: int, group: str | None) -> "Floats": ...

    def by_chance(self, generator: "RandomState", draws: int, group: str | None) -> "Floats":
        """Of random answers in its place. Empty where none can be made."""


class BaseKind(ABC, Generic[T]):
    """The verifier of one benchmark folder. A method raises BenchmarkError for a fault of the folder."""

    def __init__(self, spec: Spec, folder: Path, *, for_verdicts: bool = False, prepared: Path | None = None) -> None:
        self.spec, self.folder, self.table = spec, folder, cast(T, spec.verifier)
        # The controls will not be shown, so those on which no verdict depends may be left out.
        self.for_verdicts = for_verdicts
        # What `prepare` wrote, for this verifier version.
        self.prepared = prepared

    def prepare(self, target: Path) -> None:
        """Write the key's side of a check, where the table `prepares_key`. A server does so once for each version."""
        raise NotImplementedError

    def measure_controls(self) -> Controls:
        """Done once for each verifier version, so it is also the place to refuse a faulty key."""
        return Controls()

    @abstractmethod
    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        """Raises InvalidOutputs for outputs that cannot be scored."""

    # Where a part is sealed. By default, a kind is asked once for each part, and grades what `table.sealed` selects.

    def measure_parts(self) -> Controls:
        """Raises CannotSeal if the key is too small. Each part's controls give its number of units as `open_units`."""
        controls, sealed = self.measure_controls(), self.of_sealed_part().measure_controls()
        is_bound = any("controls" in each.limits().values() for each in self.spec.criteria if each.role == "required")
        return controls.model_copy(
            update={
                "sealed": sealed.public().model_copy(update={"units": sealed.units if is_bound else {}}),
                "sealed_units": sealed.open_units,
            }
        )

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        """The open part's check, with the sealed part's and the evidence beside it."""
        from verifiers.results import jackknife  # It needs numpy, which a script verifier can do without.

        shown = self.score(outputs, scratch, controls)
        sealed = self.of_sealed_part().score(outputs, scratch, controls.sealed or Controls())
        return jackknife.together(self.spec, shown, sealed, controls)

    def of_sealed_part(self) -> Self:
        return type(self)(
            self.spec.of_sealed_part(), self.folder, for_verdicts=self.for_verdicts, prepared=self.prepared
        )

    # For `shoal benchmark check` and calibration

    def require_fit(self, controls: Controls) -> None:
        """Refuse a folder that can be scored, but should not be published."""
        return

    def try_entries(self, controls: Controls) -> Trials | None:
        """Score the audit's entries on the open part, as a route's outputs would be. None if it is not audited."""
        return None

    def warnings(self) -> list[str]:
        """Choices of the folder that deserve a second look."""
        return []

    def profile_settings(self) -> ProfileSettings | None:
        """The table, if the key is a matrix of conditions and genes. The public files are then searched for it."""
        return None

    def answers(self, outputs: Path) -> Mapping[str, Answer]:
        """By quantity, where the table `draws_answers`. Others are calibrated from units and by shuffling outputs."""
        return {}

    # For a participant, who has the layout and the public data, and no key

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        """The warnings that the outputs earn, where the table has a `public_format`. Raises InvalidOutputs."""
        raise NotImplementedError

    @classmethod
    def validation_scope(cls, layout: Layout) -> str:
        return "Only the format was checked: the columns, their values, and the rows as far as they are public."

    @classmethod
    def public_settings(cls, layout: Layout) -> ProfileSettings | None:
        """The table of a holdout, if the public data can be divided into one."""
        return None
