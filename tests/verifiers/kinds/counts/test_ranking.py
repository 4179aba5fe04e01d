import numpy as np
import pytest
from scipy import stats

from verifiers.kinds.counts.measuring import Origin

SHAPES = {
    "sparse": lambda generator, size: generator.poisson(0.3, size),
    "deep": lambda generator, size: generator.poisson(generator.lognormal(3, 2, size[1]), size),
    "equal depths": lambda generator, size: generator.multinomial(200, np.full(size[1], 1 / size[1]), size[0]),
    "crowded, with outliers": lambda generator, size: np.where(
        generator.random(size) < 0.01, 1, generator.poisson(4000, size)
    ),
    "some empty cells": lambda generator, size: generator.poisson(2, size) * (generator.random((size[0], 1)) < 0.8),
    "constant": lambda generator, size: np.ones(size, dtype=int),
}


def shares(cells):
    return (cells * (1e6 / np.maximum(cells.sum(axis=1, keepdims=True), 1))).astype(np.float32).astype(float)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("ours", "theirs"), [(1, 2), (7, 255), (300, 256)])
def test_p_values_are_scipys(shape, ours, theirs):
    generator = np.random.default_rng(ours)
    cells, controls = (SHAPES[shape](generator, (size, 150)) for size in (ours, theirs))
    origin = Origin.of(controls)
    with np.errstate(all="ignore"):
        expected = stats.mannwhitneyu(shares(cells), shares(controls), method="asymptotic").pvalue
    assert list(origin.tested) == list(np.flatnonzero(shares(controls).mean(axis=0) > 5))
    assert origin.measure(cells).p == pytest.approx(np.nan_to_num(expected[origin.tested], nan=1), rel=1e-9, abs=1e-300)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1, 2, 40, 700])
def test_the_noise_is_the_jackknifes(shape, size):
    cells = SHAPES[shape](np.random.default_rng(size), (size, 150))
    rest = cells.sum(axis=0) - cells
    profiles = np.log1p(50_000 * rest / np.maximum(rest.sum(axis=1, keepdims=True), 1))
    expected = (size - 1) / size * ((profiles - profiles.mean(axis=0)) ** 2).sum()
    assert Origin.of(cells).bulk.noise == pytest.approx(expected, rel=1e-9, abs=1e-15)
