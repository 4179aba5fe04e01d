import pytest

from tests.verifiers.tiny import ROWWISE, spec_of
from verifiers.errors import BenchmarkError
from verifiers.metrics.quantities import label


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("overall", "Overall"),
        ("mean_rowwise_rmse", "RMSE"),
        ("cosine_rank", "Cosine rank"),
        ("r2_average", "R²"),
        ("relative_l2_scaled", "Relative L2 (scaled)"),
        ("mae_rank_logfc", "MAE rank (log FC)"),
        ("auroc", "auroc"),
    ],
)
def test_a_quantity_is_labelled_from_the_table(name, expected):
    assert label(name) == expected


def test_a_listed_metric_is_recorded_and_changes_nothing_else(tiny):
    before = tiny.check()
    after = tiny.configure(ROWWISE + 'quantities = ["mean_rowwise_mse"]').check()
    assert after.quantities.pop("mean_rowwise_mse") > 0
    assert (after.quantities, after.interval, after.rescaled) == (before.quantities, before.interval, before.rescaled)


def test_a_rowwise_table_that_lists_none_is_stored_without_the_key():
    assert "quantities" not in spec_of().verifier.model_dump()


def test_an_unknown_metric_is_named():
    with pytest.raises(BenchmarkError, match="Did you mean 'mean_rowwise_r2'"):
        spec_of('quantities = ["mean_rowwise_R2"]')
