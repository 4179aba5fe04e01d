"""The six metrics of the Virtual Cell Challenge's 2026 rules. Their kind computes them."""

from typing import NamedTuple

from verifiers.metrics.table import Better

PDS = "pds_cosine"
MSE = "expr_mse_unbiased_capped_norm"
FIDELITY = "de_wilcoxon_direction_fidelity_yield_raw"
REACH = "de_wilcoxon_direction_reach_raw"
JACCARD = "de_wilcoxon_sig_jaccard"
NMAE = "de_wilcoxon_lfc_nmae"


class OfCounts(NamedTuple):
    better: Better
    label: str
    # What its rescaled value is clipped to.
    least: float | None = None
    most: float | None = None


SIX = {
    PDS: OfCounts("higher", "Discrimination"),
    MSE: OfCounts("lower", "Expression MSE", least=0, most=1),
    FIDELITY: OfCounts("higher", "DE fidelity"),
    REACH: OfCounts("higher", "DE reach"),
    JACCARD: OfCounts("higher", "DE overlap"),
    NMAE: OfCounts("lower", "Log FC error", least=-6),
}

# The counts to which a perturbation's summed cells are scaled.
PROFILE_TOTAL = 50_000
