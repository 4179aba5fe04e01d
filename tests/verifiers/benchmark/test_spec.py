import re
from pathlib import Path

import pytest

from tests.verifiers.tiny import HEAD, ROWWISE, criterion, spec_of
from verifiers.benchmark.fields import Bounds
from verifiers.benchmark.gates import Archived
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import (
    Criterion,
    Download,
    Job,
    Reference,
    Simulate,
    Spec,
    load,
    parse,
)
from verifiers.errors import BenchmarkError
from verifiers.kinds.table.measures import Measure

SCRIPT = f'{HEAD}[job]\nrun = "true"\noutputs = ["a"]\n[verifier]\nkind = "script"\ncommand = "true"\n'
DOWNLOAD = '[prepare]\nkind = "download"\nurl = "https://example.org/"\nfiles = ["data/train.h5ad"]\n'
REFERENCE = '[[references]]\nname = "Best"\nquantities = { overall = 0.5 }\n'
FULL = ROWWISE + criterion('above = "controls"\nwhere = { cell_type = ["A", "B"] }') + REFERENCE + DOWNLOAD


def test_defaults_are_filled_in():
    spec = spec_of()
    assert (spec.job.timeout_s, spec.job.memory_mb, spec.simulated, spec.prepare) == (600, 4096, False, None)
    assert (spec.verifier.score, spec.verifier.better, spec.verifier.timeout_s) == ("overall", "higher", 300)


@pytest.mark.parametrize("toml", [FULL, SCRIPT])
def test_a_spec_survives_json(toml):
    spec = parse(toml.encode())
    assert Spec.model_validate(spec.model_dump(mode="json")) == spec
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_any_editor_may_save_the_file(encoding, newline):
    assert parse(FULL.replace("\n", newline).encode(encoding)) == parse(FULL.encode())


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (ROWWISE.replace("title", "titel"), "Unknown key 'titel'. Did you mean 'title'?"),
        (ROWWISE + "timeout = 3", "verifier: Unknown key 'timeout'. Did you mean 'timeout_s'?"),
        (ROWWISE + criterion("abov = 1"), "criteria #1: Unknown key 'abov'. Did you mean 'above'?"),
        (ROWWISE.replace('layer = "effect"', ""), "verifier.layer: This key is required."),
        (ROWWISE.replace('"rowwise"', '"rowise"'), "Unknown kind 'rowise'. Did you mean 'rowwise'?"),
        (ROWWISE.replace('"tiny"', '"Tiny one"'), "slug: 'Tiny one' must be 1 to 64 lower-case"),
        (ROWWISE.replace('"tiny"', '"tiny\\n"'), "must be 1 to 64 lower-case"),
        (ROWWISE.replace("evaluator/truth", "data/truth"), "must be under evaluator/"),
        (ROWWISE.replace("data/train", "starter/train"), "must be under data/ or evaluator/"),
        (ROWWISE.replace("data/train", "data/../../train"), "must be a relative path inside the folder"),
        (ROWWISE.replace('"prediction.h5ad"', '"/p.h5ad"'), "job.outputs #1: '/p.h5ad' must be a relative path"),
        (ROWWISE.replace('"prediction.h5ad"', '"p.h5ad", "p.h5ad"'), "listed twice"),
        (ROWWISE.replace("prediction.h5ad", "p.txt"), "must name the prediction"),
        (ROWWISE + "timeout_s = true", "Must be a whole number, not True."),
        (ROWWISE + 'score = "overal"', "Did you mean 'overall'?"),
        (ROWWISE + 'score = "mean_rowwise_rmse"', 'Add better = "lower"'),
        (ROWWISE + "bounds.mean_rowwise_mae = { worst = 0, best = 1 }", "best must be below worst"),
        (ROWWISE + "bounds.mean_rowwise_mae = { worst = inf, best = 0 }", "Must be a finite number"),
        (ROWWISE + criterion("above = nan"), "Must be a finite number"),
        (ROWWISE + criterion("above = true"), "Must be a finite number"),
        (ROWWISE + criterion('above = "0.3"'), "without quotes"),
        (ROWWISE + criterion(""), "needs a bound"),
        (ROWWISE + criterion("above = 1\nat_least = 1"), "not both"),
        (ROWWISE + criterion("above = 2\nbelow = 1"), "No value meets overall above 2 and below 1."),
        (ROWWISE + criterion('above = "main"'), 'needs role = "progress"'),
        (ROWWISE + criterion("above = 1", quantity="rmse"), "names the quantity 'rmse'"),
        (ROWWISE + criterion('above = 1\nwhere = { celltype = "B" }'), "Did you mean 'cell_type'?"),
        (ROWWISE + criterion("above = 1\nwhere = { cell_type = [] }"), "or a list of such names"),
        (ROWWISE + REFERENCE + 'url = "javascript:alert(1)"', "must be an http:// or https:// address"),
        (ROWWISE + REFERENCE * 2, "Two references are named 'Best'"),
        (ROWWISE + DOWNLOAD + "expect.zero.overall = 1", "Did you mean 'zeros'?"),
        (SCRIPT + 'score = "auc"', "List it in verifier.quantities"),
        (SCRIPT + 'quantities = ["overall"]' + criterion('above = "controls"'), "a script verifier has none"),
        (ROWWISE.replace("slug = ", "slug =\xa0"), "(at line 1, column 7). The line is 'slug =\\xa0"),
        (ROWWISE + "oops", "is not valid TOML"),
        ("#" * (1 << 21), "larger than the limit"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_named(toml, message):
    with pytest.raises(BenchmarkError, match=re.escape(message)):
        parse(toml.encode())


def test_a_legacy_encoding_is_refused_with_its_line():
    with pytest.raises(BenchmarkError, match=r"not Unicode text \(line 2\)"):
        parse(ROWWISE.replace("Tiny", "Café").encode("cp1252"))


def test_a_folder_without_the_file_is_not_a_benchmark(tmp_path):
    with pytest.raises(BenchmarkError, match=r"has no benchmark\.toml"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("above = 0.257", "overall above 0.257"),
        ("at_most = 1\nat_least = 0.5", "overall at least 0.5 and at most 1"),
        ('above = "controls"', "overall above the best control's"),
        ('role = "progress"\nabove = "main"\nwhere.cell_type = ["B", "T"]', "overall above main's in B and T"),
    ],
)
def test_a_criterion_describes_itself(keys, text):
    assert spec_of(criterion(keys)).criteria[0].describe() == text


def test_every_key_is_documented():
    page = (Path(__file__).parents[3] / "docs/author/benchmark-toml.md").read_text()
    tables = (
        Spec,
        Job,
        *KINDS.values(),
        Measure,
        Archived,
        Sealed,
        Bounds,
        Criterion,
        Reference,
        Download,
        Simulate,
    )
    assert [key for table in tables for key in table.model_fields if not re.search(rf"`\[*{key}\]*`", page)] == []
