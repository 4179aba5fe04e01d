import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.verifiers.kinds.gate import ANSWER, KEY
from tests.verifiers.tiny import criterion
from verifiers import kinds
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError
from verifiers.metrics import endpoints
from verifiers.output_format import Layout
from verifiers.validating import validate


@pytest.mark.parametrize(
    ("endpoint", "options", "expected"),
    [
        ("auroc", {"target": "planted"}, 3 / 9),
        ("auroc", {"target": "planted", "absolute": True}, 7 / 9),
        ("auroc", {"target": "class", "positive": "X"}, 1),
        ("signed_auroc", {"target": "sign"}, 14 / 18),
        ("spearman", {"target": "dose"}, stats.spearmanr(ANSWER["score"], range(6, 0, -1)).statistic),
        ("recall", {"target": "planted", "absolute": True}, 2 / 3),
        ("recall", {"target": "sign", "positive": "0", "top": 2}, 1 / 3),
        ("recall", {"target": "planted", "fraction": 0.5, "tails": "both"}, 2.5 / 3),
        ("accuracy", {"target": "class", "value": "call"}, 5 / 6),
        ("separation", {"target": "planted"}, 3 / 9 - 6 / 9),
        ("mean", {"among": '{ planted = "false" }'}, 2 / 3),
    ],
)
def test_each_endpoint_has_its_value_in_any_order_of_rows(gate, endpoint, options, expected):
    gate.measure(endpoint, **{"value": "score", **options})
    for answer in (ANSWER, ANSWER[::-1]):
        assert gate.check(answer).score == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_ties_are_shared_as_in_the_mean_over_all_orders(seed):
    generator = np.random.default_rng(seed)
    values, positive = generator.integers(0, 4, size=30).astype(float), generator.random(30) < 0.4
    assert endpoints.auroc(values, positive) == pytest.approx(roc_auc_score(positive, values))
    shuffles = np.argsort(-values + generator.random((4000, 30)) / 2, axis=1)[:, :10]
    found = endpoints.recall(values, positive, top=10, fraction=None, tails="high")
    assert found == pytest.approx(positive[shuffles].sum(axis=1).mean() / positive.sum(), abs=0.01)
    assert endpoints.recall(0 * values, positive, top=None, fraction=0.1, tails="both") == pytest.approx(0.1)
    assert (
        endpoints.signed_auroc(0 * values + 1, np.resize([1, -1, 0.0], 30)),
        endpoints.spearman(0 * values, values),
    ) == (0.5, 0)


def test_a_band_for_each_group_and_a_guard_all_decide(gate):
    bands = criterion('at_least = 1\nwhere = { line = "A" }', "In A", "q")
    bands += criterion('at_least = 0.5\nat_most = 0.7\nwhere = { line = "B" }', "In B", "q")
    guard = '[verifier.quantities.size]\nendpoint = "mean"\nvalue = "score"\nabsolute = true\n'
    guard += criterion('below = 2\npart = "guard"', "Modest", "size")
    gate.measure("accuracy", 'group = "line"', guard + bands, value="call", target="class")
    check = gate.check()
    assert (check.verdict, check.groups["line"]["B"]) == ("passed", pytest.approx({"q": 2 / 3, "size": 0.5}))
    assert [each.met for each in gate.check(ANSWER.assign(call=[*"xyxyxy"])).criteria] == [True, True, False]
    assert [each.met for each in gate.check(ANSWER.assign(score=9)).criteria] == [False, True, True]


def test_unordered_pairs_are_held_against_the_best_accepted_set(gate):
    key = "a,b,set\nP,Q,1\nP,R,1\nS,T,1\nQ,P,2\nU,V,2\nV,W,2"
    gate.measure("overlap", "unordered = true", key=key, id=["a", "b"], most=3, accepted="set")
    assert gate.check("a,b\nQ,P\nP,Q\nt,s\nV,U").score == 2
    assert gate.check("a,b\nW,V\nP,Q\nV,U").score == 3
    assert gate.check("a,b\n").score == 0
    assert "at most 3 may be named" in gate.check("a,b\nP,Q\nP,R\nS,T\nU,V").problems[0]


def test_a_signed_overlap_counts_right_signs_alone(gate):
    gate.measure("overlap", value="way", target="sign", most_per_sign=2)
    check = gate.check("feature,way\nSECRET-a,up\nhla.b,down\nd,down\nc,up\n")
    assert (check.score, check.warnings) == (2, [])
    assert "3 of one sign" in gate.check("feature,way\nc,1\nd,2\ne,0.1").problems[0]


@pytest.mark.parametrize(
    "save",
    [
        lambda path: ANSWER.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
        lambda path: ANSWER.rename(columns=str.upper).to_csv(path.with_suffix(".csv.gz")),
        lambda path: ANSWER.to_parquet(path.with_suffix(".parquet")),
        lambda path: path.write_text("My answer\n\n" + ANSWER.replace({"HLA-B": " HLA.B ", 3.5: "inf"}).to_csv()),
    ],
)
def test_a_table_as_people_save_it_scores_the_same(gate, save):
    gate.measure("signed_auroc", value="score", target="sign")
    save(gate.outputs / "answer.csv")
    assert gate.score().check.score == pytest.approx(14 / 18)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (ANSWER[1:], "lacks 1 row that must be answered"),
        (ANSWER.assign(feature=range(6)), "bare row numbers"),
        (ANSWER.drop(columns="score"), "no header row with the columns 'feature' and 'score'"),
        (ANSWER.replace({-2: np.nan}), "1 missing value in 'score', the first in line 3"),
        (ANSWER.replace({-2: "high"}), "line 3"),
        (pd.concat([ANSWER, ANSWER[2:3].assign(score=7)]), "line 8: 'c' is there twice"),
    ],
)
def test_a_bad_table_is_invalid_and_learns_no_id_of_the_key(gate, answer, problem):
    check = gate.measure("auroc", value="score", target="planted").check(answer)
    assert problem in check.problems[0]
    assert "SECRET" not in check.model_dump_json()


def test_a_public_list_lets_messages_name_rows_and_gives_a_set_its_chance(gate):
    (gate.folder / "data/rows.csv").write_text("\n".join(["feature", *ANSWER["feature"], "g", "h"]))
    gate.measure("auroc", 'rows = "data/rows.csv"', value="score", target="planted")
    assert "lacks 2 of the 8 rows. Missing: 'g' and 'h'." in gate.check().problems[0]
    assert gate.controls().results["chance"].score == pytest.approx(0.5, abs=0.05)
    gate.measure("overlap", 'rows = "data/rows.csv"', among="{ planted = '1' }", most=4)
    assert gate.controls().results["chance"].score == pytest.approx(3 * 4 / 8, abs=0.15)


def test_resampling_draws_whole_units(gate):
    gate.measure("mean", 'unit = "line"', value="score").check()
    joined = kinds.of(load(gate.folder), gate.folder).answers(gate.outputs)["q"]
    assert sorted(set(joined.resampled(np.random.RandomState(0), 50).round(9))) == pytest.approx([1 / 6, 0.5, 2.5 / 3])


@pytest.mark.parametrize(
    ("endpoint", "options", "message"),
    [
        ("auroc", {"target": "dose"}, "line 2: 'dose' must be 0 or 1"),
        ("auroc", {"target": "class", "positive": "z"}, "both positives and negatives"),
        ("auroc", {"target": "planted", "key": KEY + "\nc,1,1,1,x,A"}, "line 8: c is there twice"),
        ("auroc", {"target": "planted", "top": 3}, "top is for recall, not for auroc"),
        ("separation", {"target": "planted", "extra": criterion("above = 2", quantity="q")}, "between -1 and 1"),
        ("auroc", {}, "auroc needs target"),
        ("overlap", {"target": "sign"}, "overlap needs most"),
        ("mean", {"output": "answers.csv"}, "Did you mean 'answer.csv'?"),
    ],
)
def test_a_faulty_gate_is_refused(gate, endpoint, options, message):
    with pytest.raises(BenchmarkError, match=re.escape(message)):
        gate.measure(endpoint, value="score", **options).controls()


def test_the_format_is_validated_from_what_is_public(gate):
    (gate.folder / "data/rows.csv").write_text("feature\nc\nd\n")
    gate.measure("auroc", 'rows = "data/rows.csv"', value="score", target="planted", among='{ line = "A" }')
    layout = Layout.of(load(gate.folder))
    assert not re.search("planted|line|evaluator", layout.model_dump_json())
    for rows, result in [(ANSWER[2:4], "valid"), (ANSWER[3:], "invalid")]:
        rows.to_csv(gate.outputs / "answer.csv")
        assert validate(layout, gate.folder, gate.outputs).result == result


def test_a_hidden_list_of_rows_is_never_quoted(gate):
    gate.measure("auroc", 'rows = "evaluator/key.csv"', value="score", target="planted")
    check = gate.check(ANSWER.replace({"SECRET-a": "SECRET.a"}))
    assert (check.score, check.warnings) == (pytest.approx(3 / 9), [])
    assert gate.check(ANSWER[1:]).verdict == "invalid"
    assert "SECRET" not in gate.check(ANSWER[1:]).model_dump_json()


@pytest.mark.parametrize("order", [1, -1])
def test_an_exact_id_wins_over_another_spelling_in_any_order(gate, order):
    gate.measure("overlap", key="feature,sign\nHLA-B,1\nc,1\n", value="sign", target="sign", most=2)
    assert gate.check("\n".join(["feature,sign", *["HLA-B,1", "HLA.B,-1"][::order]])).score == 1
    assert gate.check("\n".join(["feature,sign", *["hla-b,1", "HLA.B,-1"][::order]])).verdict == "invalid"


def test_wrong_calls_among_one_class_score_nothing_and_are_not_invalid(gate):
    gate.measure("accuracy", value="call", target="class", among='{ class = "x" }')
    assert gate.check(ANSWER.assign(call="y")).score == 0


def test_higher_is_better_for_an_endpoint_but_a_mean_has_no_direction(gate):
    level = '[verifier.quantities.level]\nendpoint = "mean"\nvalue = "score"\n'
    gate.measure("auroc", value="score", target="planted", extra=level)
    assert [load(gate.folder).verifier.direction(name) for name in ("q", "level")] == ["higher", None]


def classed(gate, classes, calls, **options):
    key = pd.DataFrame({"feature": [f"f{row}" for row in range(len(classes))], "class": classes})
    gate.measure("accuracy", key=key.to_csv(index=False), value="call", target="class", **options)
    return gate.check(key[["feature"]].assign(call=calls))


def test_classes_match_as_r_spells_them(gate):
    check = classed(
        gate, ["DNA damage", "Eg5 inhibitor", "5-HT", "None"], ["DNA.damage", "dna_damage", "X5.HT", "None"]
    )
    assert check.score == 3 / 4


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ("NA", "1 missing value in 'call', for 'f1'"),
        ("nan", "1 missing value in 'call', for 'f1'"),
        ("Actn", "has 'actn' in 'call', and the task has no one class of that name"),
        ("CD4.", "has 'cd4.' in 'call'"),
    ],
)
def test_a_missing_or_unknown_class_is_invalid(gate, call, problem):
    check = classed(gate, ["Actin", "SECRET", "CD4+", "CD4-"], ["Actin", call, "CD4+", "CD4-"])
    assert problem in check.problems[0]
    assert "secret" not in check.model_dump_json().lower()


def test_a_class_that_no_row_has_may_be_declared(gate):
    key = "feature,class\na,Actin\nb,Tubulin\n"
    gate.measure("accuracy", key=key, value="call", target="class", classes=["Kinase"])
    assert gate.check("feature,call\na,Actin\nb,kinase\n").score == 0.5


def test_an_unknown_class_does_not_show_whether_its_row_is_graded(gate):
    gate.measure("accuracy", value="call", target="class", among='{ line = "A" }')
    checks = [gate.check(ANSWER.assign(call=[*calls])) for calls in ("zyxyyy", "xyxyyz")]
    assert checks[0] == checks[1]


def test_ids_that_the_index_contradicts_are_invalid(gate):
    gate.measure("auroc", value="score", target="planted")
    assert gate.check(ANSWER.set_axis([*ANSWER["feature"]]).to_csv()).score == pytest.approx(3 / 9)
    assert gate.check(ANSWER[::-1].to_csv()).score == pytest.approx(3 / 9)
    assert "but the index says 'f'" in gate.check(ANSWER.set_axis([*ANSWER["feature"]][::-1]).to_csv()).problems[0]


def test_ids_that_a_column_of_the_public_list_contradicts_are_invalid(gate):
    (gate.folder / "data/rows.csv").write_text("id,compound\n0,Taxol\n1,DMSO\n2,Aspirin\n")
    key = "id,active\n0,1\n1,0\n2,0\n"
    gate.measure("auroc", 'rows = "data/rows.csv"', key=key, id="id", value="score", target="active")
    assert gate.check("id,compound,score\n2,Aspirin,1\n1,DMSO,0\n0,Taxol,9\n").score == 1
    renumbered = gate.check("id,compound,score\n0,Aspirin,1\n1,DMSO,0\n2,Taxol,9\n")
    assert "line 2: 'compound' is 'Aspirin', but data/rows.csv has 'Taxol' for that id" in renumbered.problems[0]


def test_the_fingerprint_is_of_the_answers_and_not_of_how_they_were_saved(gate):
    gate.measure("auroc", target="planted", value="score")

    def fingerprint(answer):
        gate.check(answer)
        return gate.score().fingerprint

    assert fingerprint(ANSWER) == fingerprint(ANSWER[::-1].to_csv(index=False, sep="\t", float_format="%.4e"))
    assert fingerprint(ANSWER) != fingerprint(ANSWER.assign(score=ANSWER.score * 2))
