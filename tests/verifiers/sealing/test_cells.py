import json

import numpy as np
import pytest

from tests.verifiers.kinds.test_cells import CELLS, OF_PROFILES, TESTED, Cells, cells, write
from verifiers import kinds
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import load

(SEALED,) = Sealed(share=0.3).split(TESTED[1:])[1]


@pytest.fixture(params=["scaled", "unscaled"])
def split(request, tmp_path):
    quantities = [name for name in OF_PROFILES if request.param == "scaled" or "scaled" not in name]
    toml = CELLS.replace(json.dumps(OF_PROFILES), json.dumps(quantities))
    benchmark = Cells(tmp_path).configure(toml + "sealed = { share = 0.3 }")
    write(benchmark.key, *cells())
    return benchmark


def test_each_part_scores_as_it_would_alone(split):
    split.check(*cells(seed=2))
    scored, controls, kind = split.score(), split.controls(), kinds.of(load(split.folder), split.folder)
    assert scored.check == kind.score(split.outputs, split.scratch, controls).check
    assert scored.sealed == kind.of_sealed_part().score(split.outputs, split.scratch, controls.sealed).check


def test_the_scale_of_the_sealed_cells_refuses_and_excuses_nothing(split):
    (truth, obs), guess = cells(), cells(seed=2)[0]
    is_sealed = (obs["guide"] == SEALED).to_numpy()[:, None]
    guesses = (guess, np.where(is_sealed, 50 * guess, guess))
    before = [split.check(each, obs) for each in guesses]
    write(split.key, np.where(is_sealed, 50 * truth, truth), obs)
    assert [split.check(each, obs) for each in guesses] == before
    assert [check.verdict for check in before] == ["passed", "invalid"]
