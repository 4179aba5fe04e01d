"""Making a cells benchmark: the cells stay as they are."""

from shoal.authoring.making import replicates, values
from shoal.authoring.making.choices import Kind, UndecidedWay
from shoal.authoring.making.kinds.single_cells import CellsMaker
from shoal.authoring.making.source import Values
from verifiers.kinds.profiles.scale import Scale

_SINGLE_CELLS = 5
_QUANTITIES = ("specific_pearson", "rmse_average", "rmse_rank_average", "weighted_r2", "pearson_average")
_CHANGES = ("cosine_logfc", "cosine_rank_logfc", "relative_l2_logfc")


class Maker(CellsMaker):
    rows_are = "single cells"
    predicts = "gene expression after"
    measure = "rmse_average"

    def recognises(self, typical: float) -> str:
        is_plain = typical >= _SINGLE_CELLS and not replicates.are_rows(self.rows)
        return f"a typical condition has {typical:g} rows, taken for single cells" if is_plain else ""

    def should_normalise(self, scale: Scale) -> tuple[bool, str]:
        if scale == "counts" and self.choices.normalise is None and not self.choices.kind:
            raise UndecidedWay(
                "--kind counts, --normalise or --pseudobulk",
                "The values are whole numbers, like raw counts. They can be scored as counts, by the Virtual Cell "
                "Challenge's six metrics; or normalised, and scored by each condition's mean; or turned into one "
                "pseudobulk row of effects for each condition.",
                {"counts": {"kind": Kind.COUNTS}, "normalise": {"normalise": True}, "pseudobulk": {"pseudobulk": True}},
            )
        return super().should_normalise(scale)

    def prepare(self, matrix: Values, scale: Scale) -> None:
        values.require_logarithms(scale)
        super().prepare(matrix, scale)

    def quantities(self, *, signed: bool) -> list[str]:
        return [*_QUANTITIES, *(("relative_l2_average",) if signed else _CHANGES)]
