"""The see-through quantities that a counts benchmark lists."""

import json

import numpy as np
import pytest

from tests.verifiers.kinds.counts.screen import COUNTS, GENES, PINNED, Screen, cells, write
from verifiers import kinds, scoring
from verifiers.benchmark.spec import load
from verifiers.kinds.counts.describing import OF_CELLS
from verifiers.kinds.profiles import sampling
from verifiers.metrics import see_through
from verifiers.metrics.quantities import SEE_THROUGH

LISTED = f"{COUNTS}quantities = {json.dumps(list(SEE_THROUGH))}\n"
OPEN = "sealed = false\n"
TRUTH, GUESS = cells(lines=("one", "two")), cells(lines=("one", "two"), seed=2, strength=0.5)


@pytest.fixture
def screen(tmp_path):
    return Screen(tmp_path / "counts").with_key(*TRUTH, LISTED + OPEN + PINNED)


def test_listing_them_changes_no_other_figure(screen):
    listed, plain = screen.scored(*GUESS).check, screen.configure(COUNTS + OPEN + PINNED).scored(*GUESS).check
    assert listed.quantities == plain.quantities | {name: listed.quantities[name] for name in SEE_THROUGH}
    assert listed.interval == plain.interval


def test_those_of_profiles_leave_out_every_target(screen):
    def profiles(values, obs):
        sums = np.stack([values[(obs == ["two", guide]).all(axis=1)].sum(axis=0, dtype=float) for guide in GENES[:6]])
        return np.log1p(50_000 * sums / sums.sum(axis=1, keepdims=True))[:, 6:]

    found = screen.scored(*GUESS).check.groups["line"]["two"]
    for name in SEE_THROUGH.keys() - set(OF_CELLS):
        expected = see_through.measure(name, profiles(*TRUTH), profiles(*GUESS), [np.arange(6)])
        assert found[name] == pytest.approx(expected.mean())


def test_those_of_cells_are_what_the_cells_kind_gives_once_they_are_normalised(screen, tmp_path, monkeypatch):
    def logs(values, obs):
        return np.log1p(10_000 * values / values.sum(axis=1, keepdims=True, dtype=float))[:, 6:], obs, GENES[6:]

    monkeypatch.setattr(sampling, "MOST_CELLS", 20)
    monkeypatch.setattr(sampling, "WIDTH", 30)
    keys = f'score = "weighted_r2"\nquantities = {json.dumps(OF_CELLS)}\ntrain = "data/train.h5ad"\norigin = "train"\n'
    other = Screen(tmp_path / "cells").configure(COUNTS.replace('"counts"', '"cells"') + keys + OPEN)
    write(other.key, *logs(*TRUTH))
    controls = scoring.Controls(unsealed_because="It is a test.")
    # The counts kind measures both sides from the key's controls.
    is_control = (TRUTH[1]["guide"] == "NT").to_numpy()
    write(other.folder / "data/train.h5ad", *logs(TRUTH[0][is_control], TRUTH[1][is_control]))
    expected = other.scored(*logs(*GUESS)[:2], controls, genes=GENES[6:]).check.quantities
    found = screen.scored(GUESS[0][::-1, ::-1], GUESS[1][::-1], genes=GENES[::-1]).check.quantities
    assert {name: found[name] for name in OF_CELLS} == pytest.approx(expected, abs=1e-6)


def test_a_prepared_key_gives_the_same_check(screen, tmp_path):
    spec = load(screen.folder)
    controls, kind = scoring.measure_controls(spec, screen.folder, for_verdicts=True), kinds.of(spec, screen.folder)
    expected = screen.scored(*GUESS, controls).check
    kind.prepare(tmp_path / "prepared")
    kind = kinds.of(spec, screen.folder)
    kind.prepared = tmp_path / "prepared"
    assert kind.score(screen.outputs, screen.scratch, controls).check == expected


def test_the_references_have_them_and_no_open_figure_depends_on_the_sealed_part(screen):
    def public(values, obs):
        screen.with_key(values, obs, LISTED + 'score = "specific_pearson"\nsealed = { share = 0.4 }\n' + PINNED)
        controls = scoring.measure_controls(load(screen.folder), screen.folder)
        return controls.public(), screen.scored(*cells(GENES[:12], each=12, seed=2), controls).check

    values, obs = cells(GENES[:12], each=12)
    controls, check = public(values, obs)
    assert controls.results["replicate"].score > 0.5 > 0.1 > abs(controls.results["mean_response"].score)
    assert check.interval.low < check.score < check.interval.high
    is_open = obs["guide"].isin({"NT", *load(screen.folder).verifier.graded(GENES[:12])}).to_numpy()
    assert public(np.where(is_open[:, None], values, values[:, ::-1]), obs) == (controls, check)
