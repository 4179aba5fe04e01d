from tests.support import knockdowns
from tests.support.sums import edit


def test_check_is_not_ready_with_a_finding_until_a_reason_is_given(cli, tmp_path):
    folder = knockdowns.folder(tmp_path / "screen")
    printed = cli("benchmark", "check", folder, status=4).stdout
    assert "Not ready. The audit found that it can be won with no biology." in printed
    assert "beats the linear baseline in rmse_average" in printed
    assert ("Set verifier.targets" in printed, "Ready:" in printed) == (True, False)

    edit(folder, "benchmark.toml", "[job]", 'audit_reason = "As published."\n[job]')
    found = cli.json("benchmark", "check", folder)
    assert (found["ready"], found["audit"]["reason"]) == (True, "As published.")
    assert [each["entry"] for each in found["audit"]["findings"]] == ["target_on_mean"]
