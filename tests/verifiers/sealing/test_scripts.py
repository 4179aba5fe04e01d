import pytest

from tests.verifiers.tiny import criterion, script_benchmark
from tests.verifiers.wide import verified
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError

SCORED = 'score = "auc"\nquantities = ["auc"]\n' + criterion("at_least = 0.8", quantity="auc")
SHOWN = '{"auc": 0.9, "standard_errors": {"auc": 0.02}}'


def saying(root, sealed):
    benchmark = script_benchmark(root, "cat {evaluator}/{part} | tee /dev/stderr", SCORED)
    (benchmark.folder / "evaluator/open").write_text(SHOWN)
    (benchmark.folder / "evaluator/sealed").write_text(sealed)
    return benchmark


@pytest.mark.parametrize(
    ("sealed", "confirmed"),
    [
        ('{"auc": 0.85, "note": "secret"}', True),
        ('{"auc": 0.77, "standard_errors": {"auc": 0.02}}', True),
        ('{"auc": 0.75, "standard_errors": {"auc": 9}}', False),
        ('{"auc": 0.77, "standard_errors": "secret"}', False),
        ('{"auc": 0.9, "passes": false}', False),
        ('{"auc": NaN}', False),
        ('{"problems": ["secret"]}', False),
        ("Traceback: secret", False),
    ],
)
def test_only_the_confirmation_depends_on_the_sealed_run(tmp_path, sealed, confirmed):
    benchmark = saying(tmp_path / "changed", sealed)
    scored, usual = benchmark.score(), saying(tmp_path / "usual", SHOWN).score()
    assert (scored.check, scored.private, scored.fingerprint) == (usual.check, usual.private, usual.fingerprint)
    assert "secret" not in scored.model_dump_json()
    assert verified(benchmark).pass_confirmed is confirmed


def test_the_sealed_run_never_reads_the_open_ones_result(tmp_path):
    command = """test "$PART" = sealed || echo '{"auc": 1}' > result.json"""
    benchmark = script_benchmark(tmp_path, command, 'result = "result.json"\nenv = { PART = "{part}" }\n' + SCORED)
    assert (benchmark.score().sealed.verdict, verified(benchmark).verdict) == ("error", "failed")


def test_a_scorer_without_the_placeholder_seals_nothing(tmp_path):
    benchmark = script_benchmark(tmp_path, "echo ${part}")
    assert load(benchmark.folder).verifier.sealed is False
    assert "lacks the placeholder {part}" in benchmark.controls().unsealed_because


@pytest.mark.parametrize(("command", "sealed"), [("true", "true"), ("echo {part}", "false")])
def test_sealed_must_agree_with_the_placeholder(tmp_path, command, sealed):
    with pytest.raises(BenchmarkError, match=r"\{part\}"):
        load(script_benchmark(tmp_path, command, f"sealed = {sealed}").folder)
