"""Making a counts benchmark: the cells keep their raw counts."""

from shoal.authoring.making import values
from shoal.authoring.making.kinds.single_cells import CellsMaker
from shoal.authoring.making.source import Values
from verifiers.errors import BenchmarkError
from verifiers.kinds.counts.gathering import MAX_COUNTS
from verifiers.kinds.profiles.scale import LOOKS, Scale
from verifiers.metrics.of_counts import SIX
from verifiers.results.check import Controls
from verifiers.text import counted


class Maker(CellsMaker):
    rows_are = "single cells, to be scored as raw counts"
    predicts = "single cells' raw counts after"
    ranks_by_measure = True
    unscored_targets = "No perturbation is scored on the gene that it aims at, as a name alone tells how that changes"

    def should_normalise(self, scale: Scale) -> tuple[bool, str]:
        if self.choices.normalise:
            raise BenchmarkError("The kind counts scores raw counts. Drop --normalise, or pass --kind cells.")
        if scale != "counts":
            raise BenchmarkError(
                f"The values {LOOKS[scale]}, and the kind counts needs raw counts. "
                "Pass --layer if the file has them elsewhere, or else --kind cells."
            )
        return False, "The file's values are raw counts, and were left as they are."

    def prepare(self, matrix: Values, scale: Scale) -> None:
        totals = values.totals(matrix)[self.rows.frame.index]
        if sums := int((totals > MAX_COUNTS).sum()):
            raise BenchmarkError(
                f"The file has {counted(sums, 'row')} with more than {MAX_COUNTS:,} counts, which no single cell has. "
                "For bulk samples or sums of cells, pass --kind rowwise --normalise."
            )
        self.rows.drop(totals == 0, "with no counts")
        super().prepare(matrix, scale)

    def require_a_scale(self, controls: Controls, counts: dict[str, int]) -> None:
        if 2 * len(controls.bounds) >= len(SIX):
            return
        hidden, public = counts["hidden_conditions"], counts["public_conditions"]
        raise BenchmarkError(
            f"The screen is too small to be scored as counts. With {hidden:,} of its {hidden + public:,} conditions "
            f"hidden, in {counts['hidden_rows']:,} cells, a replicate beats the mean response on only "
            f"{len(controls.bounds)} of the {len(SIX)} metrics, so the others have no scale. It takes more "
            "perturbations, more cells for each, or stronger effects."
        )
