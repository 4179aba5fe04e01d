import numpy as np
import pytest

from tests.verifiers.tiny import ROWWISE, criterion, spec_of, write_h5ad
from tests.verifiers.wide import Race, verified
from verifiers import archive, scoring
from verifiers.benchmark.digests import verifier_digest
from verifiers.benchmark.folder import scan
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import Spec, load, parse
from verifiers.errors import BenchmarkError
from verifiers.results.coarse import rounds
from verifiers.results.evidence import FOLDS

PUBLIC = "public_key = true\n"


@pytest.mark.parametrize(("units", "sealed"), [(20, 10), (31, 15), (40, 16), (100, 30)])
def test_the_default_share_rises_to_half_so_that_sixteen_units_are_sealed(units, sealed):
    assert len(Sealed().split(map(str, range(units)))[1]) == sealed


@pytest.mark.parametrize(
    ("options", "because"),
    [
        ({"drugs": 19}, "The key has 19 perturbations, and sealing a part needs 20."),
        ({"top": PUBLIC}, "The answer key is public."),
        ({"extra": "sealed = false"}, "The benchmark sets sealed = false."),
    ],
)
def test_where_nothing_is_sealed_every_unit_is_scored_and_the_controls_say_why(tmp_path, options, because):
    race = Race(tmp_path).build(**options)
    scored, controls = race.scored(race.noise), race.controls()
    assert (controls.unsealed_because, controls.sealed, rounds(load(race.folder), controls)) == (because, None, True)
    assert (scored.check.interval.units, scored.sealed, scored.evidence) == (len(race.rows) // 2, None, None)


def test_the_default_split_gives_way_to_a_group_that_a_criterion_names(tmp_path):
    race = Race(tmp_path).build(extra=criterion('above = 0\nwhere = { cell_type = "Rare" }'))
    with pytest.raises(BenchmarkError, match="no graded condition has"):
        race.controls()
    race.rows.loc[race.is_open.argmin(), "cell_type"] = "Rare"
    assert "would leave out a group" in race.set_key(race.truth).controls().unsealed_because


def test_a_public_key_is_part_of_the_digest_unless_sealed_is_given():
    def digest(top="", extra=""):
        return verifier_digest(parse((top + ROWWISE + extra).encode()), [])

    assert digest(PUBLIC) == digest(extra="sealed = false") != digest() == digest(PUBLIC, "sealed = true")


@pytest.mark.parametrize("given", ["0.3", "{ share = 2 }", "{ shar = 0.3 }"])
def test_a_faulty_split_is_refused_in_one_sentence(given):
    with pytest.raises(BenchmarkError, match=r"^benchmark.toml, verifier.sealed(.share)?: [^\n]*$"):
        spec_of(f"sealed = {given}")


@pytest.mark.parametrize("top", ["", PUBLIC])
def test_a_version_from_before_the_default_stays_open_and_exact(tmp_path, top):
    race = Race(tmp_path).build(top=top)
    document = load(race.folder).model_dump(mode="json")
    document["verifier"]["sealed"] = None
    spec = Spec.model_validate_json(Spec.model_validate(document).model_dump_json())
    controls = scoring.measure_controls(spec, race.folder)
    assert (spec.sealed, controls.results["zeros"].interval.units, rounds(spec, controls)) == (None, 40, False)


def test_only_the_confirmation_depends_on_the_sealed_rows(tmp_path):
    race = Race(tmp_path).build(extra='regimes = [{ derive = "effect_size" }]' + criterion('above = "controls"'))
    before, controls = race.scored(race.truth + race.noise / 2), race.controls()
    assert (controls.sealed_units, controls.open_units, controls.sealed_share) == (16, 24, 0.4)
    assert (verified(race).verdict, verified(race).pass_confirmed) == ("passed", True)
    after = race.set_key(np.where(race.is_open, race.truth, -50 * race.truth)).score()
    assert (after.check, after.units, after.fingerprint) == (before.check, before.units, before.fingerprint)
    assert race.controls().model_dump(exclude={"sealed"}) == controls.model_dump(exclude={"sealed"})
    assert (verified(race).verdict, verified(race).pass_confirmed) == ("failed", False)


def test_the_error_of_a_mean_is_the_standard_error_of_its_units(tmp_path):
    where = 'below = 9\nwhere = { cell_type = "B cells" }'
    race = Race(tmp_path).build(100, criterion(where, quantity="mean_rowwise_mae"))
    evidence = race.scored(race.truth + race.noise).evidence
    errors = abs(race.noise).mean(axis=1)[::2][~race.is_open[::2, 0]]
    found = evidence.sealed[0].estimates["mean_rowwise_mae\tcell_type\tB cells"]
    assert (found.value, found.error, found.units) == pytest.approx((errors.mean(), errors.std(ddof=1) / 30**0.5, 30))
    shown = evidence.open[0]
    assert (len(shown.folds), shown.estimates["overall"].size) == (FOLDS, 70)


def test_an_archived_score_may_be_of_the_whole_key_or_of_the_open_part(tmp_path):
    race = Race(tmp_path).build(extra="sealed = false")
    write_h5ad(race.folder / "evaluator/old.h5ad", guess := race.truth + race.noise)
    whole, shown = race.scored(guess).check.score, race.configure(ROWWISE).score().check.score
    for score, count in ((whole, 0), (shown, 0), (0.99, 1)):
        race.configure(f'{ROWWISE}[[archived]]\noutputs = "evaluator/old.h5ad"\nscore = {score}')
        assert len(archive.mismatches(load(race.folder), race.folder, scan(race.folder), race.controls())) == count
