"""What these kinds do alike with data."""

from pathlib import Path
from typing import TypeVar, cast

from verifiers.benchmark.registry import KINDS
from verifiers.kinds.base import BaseKind
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.output_format import Layout
from verifiers.readers.outputs import find_outputs

T = TypeVar("T", bound=ProfileSettings)

_STAND_IN_KEY = "evaluator/holdout.h5ad"


class ProfileKind(BaseKind[T]):
    def needs_every_rival(self) -> bool:
        """False where only verdicts are wanted, and no control has a part in them. Costly ones are then left out."""
        # The sealed part allows a pass no lower than the best rival, whatever the bound.
        confirms = self.spec.sealed and any(each.role == "required" for each in self.spec.criteria)
        is_bound = any("controls" in each.limits().values() for each in self.spec.criteria)
        return not self.for_verdicts or is_bound or bool(confirms)

    def prediction_name(self, outputs: Path) -> str:
        """Of the file that the job left, which may be in another format than was declared."""
        declared = self.table.prediction_file(self.spec.job.outputs)
        return find_outputs(outputs, self.spec.job.outputs, [declared])[declared]

    def profile_settings(self) -> T:
        return self.table

    @classmethod
    def public_settings(cls, layout: Layout) -> T:
        """Its truth is a file that only a holdout has, and none of that is sealed."""
        keys = {**(layout.public or {}), "truth": _STAND_IN_KEY, "sealed": False}
        return cast(T, KINDS[layout.kind].model_validate(keys))

    @classmethod
    def validation_scope(cls, layout: Layout) -> str:
        table = cls.public_settings(layout)
        return f"Only the format was checked: against the rows of {table.rows} and the genes of {table.train}."
