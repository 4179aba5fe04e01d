import pandas as pd
import pytest

from tests.verifiers.tiny import script_benchmark
from verifiers.kinds.script.columns import for_the_scorer

SCORER = """import csv, json, sys
rows = list(csv.DictReader(open(sys.argv[1])))
print(json.dumps({"passes": True, "total": sum(float(row["score"]) * float(row["weight"]) for row in rows)}))
"""
COLUMNS = 'quantities = ["total"]\ncolumns."answer.csv" = { gene = "id", score = "number" }'
ANSWER = pd.DataFrame({"gene": ["A", "B"], "score": [1.5, 2], "weight": [1, 0.25]})


@pytest.fixture
def scorer(tmp_path):
    benchmark = script_benchmark(tmp_path, "python {evaluator}/score.py {outputs}/answer.csv", COLUMNS)
    (benchmark.folder / "evaluator/score.py").write_text(SCORER)
    return benchmark.configure((benchmark.folder / "benchmark.toml").read_text().replace("answer.txt", "answer.csv"))


@pytest.mark.parametrize(
    ("save", "is_copied"),
    [
        (lambda path: ANSWER.to_csv(path, lineterminator="\r\n"), False),
        (lambda path: ANSWER.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"), True),
        (lambda path: ANSWER.rename(columns={"score": " Score"}).to_csv(path), True),
        (lambda path: ANSWER.to_parquet(path.with_suffix(".parquet")), True),
    ],
)
def test_the_scorer_gets_a_plain_file_untouched_and_any_other_as_a_plain_copy(scorer, save, is_copied):
    save(scorer.outputs / "answer.csv")
    check = scorer.score().check
    assert (check.quantities, "plain copy" in " ".join(check.warnings)) == ({"total": 2}, is_copied)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("gene,value\nA,1\n", "no header row with the columns 'gene' and 'score'"),
        ("gene,score\n", "has no rows"),
        ("gene,score\nA,high\n", "line 2"),
        ("gene,score\nA,1\nB,\n", "line 3: 'score' must be a finite number"),
        ("gene,score\nA,1\nA,2\n", "line 3: 'A' is there twice"),
    ],
)
def test_a_malformed_file_is_invalid_before_the_scorer_can_crash_on_it(scorer, text, problem):
    (scorer.outputs / "answer.csv").write_text(text)
    scored = scorer.score()
    assert (scored.check.verdict, scored.private) == ("invalid", "")
    assert problem in scored.check.problems[0]


def test_a_parquet_scorer_finds_an_index_as_a_column_and_labels_as_they_were(tmp_path):
    ANSWER.assign(well=["007", "010"]).set_index("gene").to_parquet(tmp_path / "a.parquet")
    declared = {"a.parquet": {"gene": "id", "score": "number"}}
    given = pd.read_parquet(for_the_scorer(declared, {"a.parquet": "a.parquet"}, tmp_path, tmp_path / "b")[0])
    assert given.to_dict("list") == ANSWER.to_dict("list") | {"well": ["007", "010"]}
