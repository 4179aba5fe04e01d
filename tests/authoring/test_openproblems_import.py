import re

import pytest

from shoal.authoring.openproblems.files import read_table
from shoal.authoring.openproblems.importing import import_table
from shoal.core.paths import BUNDLE
from tests.reference import reference
from tests.verifiers.analyses.tables import ROWWISE_RESULTS, rowwise_row, write_table
from tests.verifiers.tiny import HEAD, ROWWISE, criterion
from verifiers.benchmark.fields import Bounds
from verifiers.benchmark.spec import load, parse
from verifiers.errors import BenchmarkError, Unreadable

JOB = '[job]\nrun = "true"\noutputs = ["prediction.h5ad"]\n'
KEYS = ROWWISE.partition("[verifier]\n")[2].splitlines()
MINE = '\n[[references]]\nname = "Mine"  # kept\n[references.quantities]\noverall = 0.10\n'
LAYOUTS = {
    "plain": ROWWISE,
    "no last newline": ROWWISE.rstrip(),
    "comments": f"{ROWWISE}\n# Why this criterion{criterion('above = 0.1')}",
    "references first": f"{HEAD}{MINE}\n# The job\n{ROWWISE.removeprefix(HEAD + chr(10))}",
    "scattered": f"{ROWWISE}{MINE}{criterion('above = 0.1')}{MINE.replace('Mine', 'Yours')}\n[verifier.bounds]\n",
    "inline references": 'references = [{ name = "Mine", quantities = {} }]\n' + ROWWISE,
    "inline verifier": f"{HEAD}verifier = {{ {', '.join(KEYS)} }}\n{JOB}",
    "bounds with headers": f"{ROWWISE}\n[verifier.bounds.mean_rowwise_mae]\nworst = 2.0  # kept\nbest = 0\n",
}


@pytest.fixture
def table(tmp_path):
    return read_table(write_table(tmp_path / "table", ROWWISE_RESULTS))


def benchmark(folder, text=ROWWISE):
    (folder / "benchmark.toml").write_text(text)
    return folder / "benchmark.toml"


def test_the_shipped_benchmark_holds_what_an_import_gives(tmp_path):
    table = read_table(reference("data/openproblems/perturbation_prediction"))
    text = (BUNDLE / "benchmarks/perturbation-prediction/benchmark.toml").read_text()
    path = benchmark(tmp_path, text)
    assert not import_table(table, tmp_path).changed
    assert path.read_text() == text

    benchmark(tmp_path, re.sub(r"(?s)\[verifier.bounds].*", "", text))
    assert len(import_table(table, tmp_path).added) == 12
    imported, shipped = (
        (spec.verifier, {each.name: (each.url, each.control, each.quantities) for each in spec.references})
        for spec in (load(tmp_path), parse(text.encode()))
    )
    assert imported == shipped


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_import_keeps_what_was_written_and_a_second_changes_nothing(tmp_path, table, layout):
    path = benchmark(tmp_path, LAYOUTS[layout])
    before, done, after, text = load(tmp_path), import_table(table, tmp_path), load(tmp_path), path.read_text()
    assert done.added == ["A model", "best", "worst"]
    assert after.verifier.bounds["mean_rowwise_rmse"] == Bounds(worst=2, best=0)
    assert (after.references[:-3], after.criteria, after.job) == (before.references, before.criteria, before.job)
    assert after.references[-3].quantities["overall"] == 0.6
    assert not re.search(r"[^\n]\n\[\[references]]\nname = .A model", text)
    for comment_and_next_line in re.findall(r"#.*\n.+", LAYOUTS[layout]):
        assert comment_and_next_line in text
    assert not import_table(table, tmp_path).changed
    assert path.read_text() == text


def test_a_reference_of_the_same_name_takes_the_figures_and_keeps_its_wording(tmp_path, table):
    benchmark(tmp_path, ROWWISE + MINE.replace('"Mine"', '"A model"\nnote = "My words"'))
    assert import_table(table, tmp_path).updated == ["A model"]
    model = load(tmp_path).references[0]
    assert (model.note, model.quantities["overall"], model.quantities["mean_rowwise_mae"]) == ("My words", 0.6, 0.5)


def test_a_tables_text_stays_text(tmp_path):
    name = 'A "model"\\\x1b\n[job]'
    folder = write_table(tmp_path / "table", ROWWISE_RESULTS, method_name=name, code_url="javascript:alert(1)")
    benchmark(tmp_path)
    import_table(read_table(folder), tmp_path)
    assert (load(tmp_path).references[0].name, load(tmp_path).references[0].url) == (name, "")


def test_one_of_several_datasets_must_be_chosen(tmp_path):
    results = [*ROWWISE_RESULTS, rowwise_row("best", 1, 0, "two"), rowwise_row("worst", 0, 5, "two")]
    table = read_table(write_table(tmp_path / "table", results))
    benchmark(tmp_path)
    with pytest.raises(BenchmarkError, match="--dataset, one of: 'one' and 'two'"):
        import_table(table, tmp_path)
    with pytest.raises(Unreadable, match="Did you mean 'two'"):
        import_table(table, tmp_path, "twoo")
    assert import_table(table, tmp_path, "two").added == ["best", "worst"]
    assert load(tmp_path).verifier.bounds["mean_rowwise_mae"].worst == 5


def test_a_layout_that_cannot_be_kept_is_left_alone(tmp_path, table):
    text = HEAD + "".join(f"verifier.{line}\n" for line in KEYS) + JOB
    path = benchmark(tmp_path, text)
    with pytest.raises(BenchmarkError, match="Give each of its tables"):
        import_table(table, tmp_path)
    assert path.read_text() == text


def test_other_metrics_are_refused(tmp_path):
    path = benchmark(tmp_path)
    with pytest.raises(BenchmarkError, match=r"not the benchmark's\. The table has 'fit' and 'error'"):
        import_table(read_table(write_table(tmp_path / "table")), tmp_path)
    assert path.read_text() == ROWWISE


def test_a_script_benchmark_with_the_metrics_gets_references_only(tmp_path):
    script = '[verifier]\nkind = "script"\ncommand = "true"\nquantities = ["fit", "error", "mean_score"]\n'
    benchmark(tmp_path, HEAD + JOB + script)
    assert import_table(read_table(write_table(tmp_path / "table")), tmp_path).bounds == {}
    assert load(tmp_path).references[0].quantities == {"mean_score": 0.625, "fit": 0.5, "error": 0.5}
