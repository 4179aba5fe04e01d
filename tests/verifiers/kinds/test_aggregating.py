import numpy as np
import pytest

from verifiers.errors import Unreadable
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.readers.matrix import Block, Source

GENES = 1300
SLOTS = np.array([0, 2, LEFT_OUT, 0, 1, 2, 2, 0])


def averaged(values, genes, width=GENES):
    def blocks():
        for rows in (slice(0, 5), slice(5, 8)):
            for start in range(0, GENES, width):
                columns = slice(start, min(start + width, GENES))
                yield Block(rows, columns, values[rows, columns].copy())

    source = Source("cells", [f"G{number}" for number in range(GENES)], list("abcdefgh"), {}, (), blocks)
    return average(source, SLOTS, 3, genes)


@pytest.mark.parametrize("width", [GENES, 600, 100])
@pytest.mark.parametrize("genes", [np.arange(GENES), np.arange(GENES)[::-1], np.arange(7, GENES, 2)])
def test_means_do_not_depend_on_the_tiles_or_the_order_of_genes(width, genes):
    values = np.random.default_rng(0).normal(size=(8, GENES))
    values[3, 9] = np.nan
    found = averaged(values, genes, width)
    expected = [np.nan_to_num(values)[slot == SLOTS][:, genes].mean(axis=0) for slot in range(3)]
    np.testing.assert_allclose(found.means, expected, atol=1e-14)
    assert found.findings.missing == 1


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1.1e100, -1e300])
def test_a_value_past_the_limit_is_refused(value):
    values = np.ones((8, GENES))
    values[6, 11] = value
    with pytest.raises(Unreadable, match="'G11'"):
        averaged(values, np.arange(GENES))
