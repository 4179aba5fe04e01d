"""What the audit finds on folders that are written by hand."""

import numpy as np
import pandas as pd
import pytest

from tests.reference import reference
from tests.support import knockdowns
from tests.support.knockdowns import CONTROLS, GENES, HIDDEN, PUBLIC, TARGETS
from tests.verifiers.kinds.counts import screen as counts
from tests.verifiers.tiny import criterion, rowwise_benchmark, script_benchmark, write_h5ad
from tests.verifiers.wide import FEATURES, IS_SEALED, Race, wide_gate
from verifiers import auditing, scoring
from verifiers.audit.effects import Blind
from verifiers.audit.findings import findings, refusal
from verifiers.audit.guessing import named_genes
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import load
from verifiers.kinds.profiles.aggregating import variation
from verifiers.results.rounding import to_three_digits

SCORED = criterion("at_least = 0.9", quantity="q")


def audit_of(folder):
    spec = load(folder)
    return auditing.audit(spec, folder, scoring.measure_controls(spec, folder))


def by_name(audit):
    return {entry.name: entry for entry in audit.entries}


def test_the_mean_with_each_target_lowered_is_caught_and_scores_as_a_routes_file_does(tmp_path):
    folder = knockdowns.folder(tmp_path / "screen")
    audit, spec = audit_of(folder), load(folder)
    entry = by_name(audit)["target_on_mean"]
    assert (entry.passes, entry.beats, audit.bar.name) == (True, True, "linear")
    assert "“The target gene on the mean” passes, with rmse_average = " in refusal(spec, audit)
    assert "Set verifier.targets" in refusal(spec, audit)

    values, labels = knockdowns.cells(PUBLIC, 1)
    guess = pd.DataFrame([values[labels != "control"].mean(axis=0)] * len(HIDDEN), index=HIDDEN, columns=GENES)
    for name in HIDDEN:
        guess.loc[name, name] *= 0.1
    write_h5ad(tmp_path / "prediction.h5ad", guess.to_numpy(), genes=GENES, obs={"perturbation": HIDDEN})
    check = scoring.score(spec, folder, tmp_path, tmp_path, scoring.measure_controls(spec, folder)).check
    assert check.verdict == "passed"
    assert entry.quantities == pytest.approx(check.quantities, abs=0.002)


def test_listing_the_targets_mends_it(tmp_path):
    audit = audit_of(knockdowns.folder(tmp_path, TARGETS, score="rmse_rank_average"))
    assert (audit.winners, len(audit.entries)) == ([], 9)
    assert {"target_alone", "inflated_variance"} <= {each.name for each in audit.skipped}


def test_with_no_required_criterion_a_pass_claims_nothing(tmp_path):
    assert not any(entry.passes for entry in audit_of(knockdowns.folder(tmp_path, criteria="")).entries)


def test_with_no_training_data_the_open_part_stands_in(tmp_path):
    audit = audit_of(knockdowns.folder(tmp_path, train="", score="cosine_logfc"))
    entries = by_name(audit)
    assert "open part's own cells" in audit.source
    assert entries["target_on_mean"].passes
    assert (entries["mean_response"].score, entries["target_alone"].score > 0.5) == (None, True)


@pytest.mark.parametrize(("origin", "moves"), [("own", True), ("train", False)])
def test_altered_controls_move_a_change_only_from_a_predictions_own_origin(tmp_path, origin, moves):
    entries = by_name(audit_of(knockdowns.folder(tmp_path, f'origin = "{origin}"', score="cosine_logfc")))
    assert (entries["controls_lowered"].score != entries["mean_response"].score) is moves


def test_variance_moves_a_quantity_of_single_cells_and_not_the_means(tmp_path):
    entries = by_name(audit_of(knockdowns.folder(tmp_path, score="rmse_scaled")))
    three = [entries[name] for name in ("mean_response", "inflated_variance", "collapsed_variance")]
    assert (len({each.score for each in three}), len({each.quantities["rmse_average"] for each in three})) == (3, 1)


@pytest.mark.parametrize("train", ['train = "data/train.h5ad"', ""])
def test_nothing_depends_on_the_sealed_cells(tmp_path, train):
    one, other = (
        knockdowns.folder(tmp_path / str(x), train=train, score="rmse_scaled", sealed_times=x) for x in (1, 3)
    )
    assert audit_of(one) == audit_of(other)


def test_the_mean_response_is_the_control_of_that_name(tmp_path):
    folder = knockdowns.folder(tmp_path, criteria=CONTROLS)
    control = scoring.measure_controls(load(folder), folder).results["mean_perturbed"]
    assert by_name(audit_of(folder))["mean_response"].score == to_three_digits(control.score)


def test_an_entrys_cells_vary_as_the_baselines_do_in_each_group(tmp_path):
    folder = knockdowns.folder(tmp_path, 'covariates = ["line"]', score="energy_distance")
    for name, guides, seed in (("data/train.h5ad", PUBLIC, 1), ("evaluator/truth.h5ad", HIDDEN[:6], 2)):
        values, labels = knockdowns.cells(guides, seed)
        obs = {"perturbation": [*labels] * 2, "line": np.repeat(["calm", "noisy"], len(labels))}
        noisy = values * np.random.default_rng(seed).uniform(0.5, 1.5, values.shape)
        write_h5ad(folder / name, np.vstack([values, noisy]), layer="X", genes=GENES, obs=obs)
    control = scoring.measure_controls(load(folder), folder).results["mean_perturbed"]
    assert by_name(audit_of(folder))["mean_response"].score == to_three_digits(control.score)


def test_a_gene_whose_cells_cancel_has_no_huge_variation():
    assert variation(np.array([[1e-17, 0.5]]), np.array([[2.0, 2.0]]), np.array([2])).tolist() == [[0, 2]]


def unseen_drugs(root, extra=""):
    """Nothing is known of the hidden drugs, and their shared effect is half of that in training."""
    race, shared = Race(root).build(extra=extra), np.array([2.0, -2, 1, -1, 3])
    race.train_on(np.tile(shared, (4, 1)))
    return race.set_key(shared / 2 + 0.1 * race.truth).folder


def test_without_a_linear_baseline_a_better_multiple_of_the_mean_is_the_bar_and_no_finding(tmp_path):
    audit = audit_of(unseen_drugs(tmp_path))
    assert (audit.bar.name, audit.winners) == ("scaled_down", [])


def test_but_it_is_a_finding_if_it_passes(tmp_path):
    folder = unseen_drugs(tmp_path, '[[criteria]]\nname = "Good"\nquantity = "overall"\nabove = "controls"\n')
    (finding,) = findings(load(folder), audit_of(folder))
    assert (finding.entry, "require a criterion on a rank" in finding.remedy) == ("scaled_down", True)


@pytest.mark.parametrize("name", ["scaled_up", "shuffled_labels", "collapsed_variance"])
def test_what_beats_the_bar_is_mended_by_another_score_and_not_by_criteria(tmp_path, name):
    folder = unseen_drugs(tmp_path)
    audit = audit_of(folder)
    winner = audit.entries[0].model_copy(update={"name": name, "beats": True})
    (finding,) = findings(load(folder), audit.model_copy(update={"entries": [winner]}))
    assert ('set score = "specific_pearson"' in finding.remedy, "require" in finding.remedy) == (True, False)


def test_shuffled_labels_share_no_part_with_the_perturbation_and_keep_to_its_group_if_they_can():
    known = [("T", "A"), ("T", "B"), ("T", "A+C"), ("T", "D"), ("B", "A"), ("NK", "E")]
    wanted = [("T", "A+F")] * 30 + [("B", "A+B")] * 30
    effects = {label: np.array([float(place)]) for place, label in enumerate(known)}
    drawn = dict(Blind(wanted, ["gene"], np.zeros((60, 1)), effects, "+").entries())["shuffled_labels"][:, 0]
    assert (set(drawn[:30]), set(drawn[30:])) == ({1, 3}, {3, 5})


def test_no_sealed_row_or_class_shows_in_the_audit_of_effects_or_of_a_table(tmp_path):
    race = Race(tmp_path / "race").build()
    before = audit_of(race.folder)
    assert audit_of(race.set_key(np.where(race.is_open, race.truth, race.noise)).folder) == before
    keys = FEATURES, FEATURES.assign(planted=np.where(IS_SEALED, 1 - FEATURES["planted"], FEATURES["planted"]))
    gates = (wide_gate(tmp_path / str(n), "signed_auroc", key, extra=SCORED) for n, key in enumerate(keys))
    one, other = (audit_of(gate.folder) for gate in gates)
    assert (one, len(one.entries)) == (other, 2)


def test_a_win_on_a_handful_of_perturbations_is_put_down_to_too_little_data(tmp_path):
    folder = rowwise_benchmark(tmp_path, criterion("at_least = 0")).folder
    assert "The data is too small" in findings(load(folder), audit_of(folder))[0].remedy


def counts_audit(root, guides, strength=1.0):
    """`strength` scales the sealed cells' effects."""
    screen, hidden = counts.Screen(root), counts.GENES[:20]
    (values, obs), other = counts.cells(hidden, each=10), counts.cells(hidden, each=10, strength=strength)[0]
    obs["guide"] = [name if name == "NT" else guides.format(name) for name in obs["guide"]]
    is_sealed = obs["guide"].isin(Sealed().split(set(obs["guide"]) - {"NT"})[1]).to_numpy()[:, None]
    bound = criterion("at_least = 0.75", quantity="pds_cosine")
    screen.with_key(np.where(is_sealed, other, values), obs, counts.COUNTS + counts.PINNED + bound)
    return audit_of(screen.folder)


def test_counts_leave_a_target_out_unless_a_guides_name_hides_it(tmp_path):
    plain, hidden = (counts_audit(tmp_path / name, guides) for name, guides in (("a", "{}"), ("b", "{}_g1")))
    assert (plain.winners, "target_alone" in by_name(plain), len(plain.dynamic_range)) == ([], False, 6)
    assert {"inflated_variance", "collapsed_variance"} <= by_name(plain).keys()
    assert by_name(hidden)["target_alone"].passes
    assert counts_audit(tmp_path / "c", "{}", strength=0.5) == plain


@pytest.mark.parametrize("name", ["op3-pbmc", "cells-devel", "vcc-h1"])
def test_no_entry_wins_on_real_measurements(name):
    audit = audit_of(reference(f"benchmarks/{name}"))
    assert (audit.winners, len(audit.entries) >= 7) == ([], True)


def test_a_script_is_said_not_to_be_audited(tmp_path):
    audit = audit_of(script_benchmark(tmp_path, "true").folder)
    assert (audit.entries, audit.source.startswith("A script verifier is not audited")) == ([], True)


def test_genes_are_guessed_from_names():
    genes = ["KLF1", "HLA-DRB1", "ENSG01_GATA1", "Dl", "dl", "7"]
    expected = {
        "KLF1_g2": [0],
        "sgKLF1": [0],
        "klf1 ko": [0],
        "HLA-DRB1+GATA1": [1, 2],
        "dl": [4],
        "Aspirin 7 uM": [],
        "KLF10": [],
    }
    assert named_genes(expected, genes) == expected
