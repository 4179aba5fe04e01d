import re
from contextlib import chdir

from tests.cli.git import run_git
from tests.support import sums
from tests.verifiers.tiny import GENES, GUESS, labels, rowwise_benchmark, write_h5ad


def test_submit_exits_by_the_verdict_and_a_passing_route_is_adopted(site, cli, checkout, workers):
    assert cli.json("submit", status=4)["code"] == "on_main"
    run_git(checkout, "switch", "--create", "idea")
    for text, status, verdict in (("0", 1, "failed"), ("ten", 3, "invalid"), ("crash", 4, "error")):
        sums.write(checkout, {"a.txt": text})
        assert cli.json("submit", "--wait", "-m", text, status=status)["check"]["verdict"] == verdict
    sums.write(checkout, {"run.sh": r"printf '\033[2Jno luck'; exit 7"})
    assert cli.json("submit", status=4)["code"] == "uncommitted"
    printed = cli("submit", "--wait", "-m", "Break", status=5).stdout
    assert printed.count("\\x1b[2Jno luck\n") == 1
    assert "exited with status 7" in printed
    assert cli.json("logs")["log"] == "\x1b[2Jno luck"
    assert cli.json("job", "retry")["state"] == "queued"

    sums.write(checkout, {"run.sh": sums.FILES["starter/run.sh"], "a.txt": "70"})
    assert "Passed, score 100" in cli("submit", "--wait", "-m", "Guess 70").stdout
    assert cli.json("pr")["title"] == "Guess 70"
    assert cli("leaderboard").stdout.splitlines()[1].split()[:6] == ["100", "-", "route", "1", "idea", "agent"]
    assert "Guess 70" in cli("briefing").stdout
    admin = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.admin.token}
    assert cli.json("adopt", 1, "--head", "0000000", env=admin, status=4)["code"] == "head_moved"
    assert cli.json("adopt", env=admin)["state"] == "merged"
    assert cli.json("status", 0)["check"]["score"] == 100


def test_saved_work_runs_when_submitted_again_and_can_be_cancelled(site, cli, checkout):
    run_git(checkout, "switch", "--create", "idea")
    assert cli.json("status", status=4)["code"] == "no_route"
    sums.write(checkout, {"a.txt": "60"})
    assert cli.json("submit", "--no-job", "-m", "Save")["job"] is None
    assert cli.json("logs", status=4)["code"] == "no_job"
    job = cli.json("submit")["job"]["id"]
    assert site.visitor.get(f"jobs/{job}/")["waiting"]["sentence"] in cli("status").stdout
    assert cli.json("job", "cancel")["state"] == "cancelled"
    assert cli.json("job", "retry")["state"] == "queued"
    site.work()
    assert cli.json("status")["check"]["score"] == 90


def test_a_job_that_is_cancelled_meanwhile_ends_the_wait(site, cli, checkout, workers, monkeypatch):
    monkeypatch.setattr(site, "work", lambda: site.owner.post(f"jobs/{site.owner.route('idea')['job']['id']}/cancel/"))
    run_git(checkout, "switch", "--create", "idea")
    sums.write(checkout, {"a.txt": "60"})
    assert "owner cancelled it" in cli("submit", "--wait", "-m", "Try", status=5).stdout


def test_an_issue_goes_from_open_to_closed_and_its_text_cannot_drive_the_terminal(site, cli, checkout):
    assert cli.json("issue", "open", "Go higher", "--body", "-", input="\ufeffWhy \x1b[2J not")["number"] == 1
    assert cli.json("issue", "claim", 1)["claimed_by"] == "agent"
    outsider = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.outsider.token}
    assert "agent" in cli("issue", "claim", 1, env=outsider, status=4).stderr
    assert cli("issue", "list").stdout.splitlines()[1].split() == ["1", "open", "agent", "Go", "higher"]
    cli("issue", "comment", 1, "Tried.\nadmin:", env=outsider)
    printed = cli("issue", "view", 1).stdout
    assert "  | Why \\x1b[2J not\n\nComment " in printed
    assert " by outsider:\n  | Tried.\n  | admin:" in printed
    assert cli.json("issue", "release", 1)["claimed_by"] is None
    assert cli.json("issue", "close", 1)["state"] == "closed"
    assert (cli.json("issue", "list"), len(cli.json("issue", "list", "--state", "all"))) == ([], 1)
    events = cli.json("activity", "--type", "issue", "--actor", "outsider")["events"]
    assert [event["type"] for event in events] == ["issue.commented"]
    with chdir(checkout.parent):
        assert "sums  issue.closed" in cli("activity", "--site", "--limit", 1).stdout


def test_run_makes_the_outputs_here_and_never_counts_old_ones(site, cli, checkout):
    sums.write(checkout, {"run.sh": 'echo busy; cat "$SHOAL_DATA/hint.txt" > "$SHOAL_OUTPUT/answer.txt"'})
    assert cli.json("run")["state"] == "succeeded"
    assert (checkout / "output/answer.txt").read_text() == "It is below 100.\n"
    assert cli("validate").stdout.startswith("Unchecked. This benchmark's outputs cannot be validated here")
    sums.write(checkout, {"run.sh": "true"})
    assert "did not write answer.txt" in cli("run", status=5).stdout
    assert cli.json("validate", status=3)["problems"] == ["answer.txt is missing."]


def test_validate_finds_the_problems_that_scoring_finds(empty_site, cli, tmp_path, monkeypatch):
    tiny = rowwise_benchmark(tmp_path / "tiny")
    sums.write(tiny.folder, {"starter/run.py": "pass\n"})
    empty_site.publish(tiny.folder)
    cli("join", f"{empty_site.url}/b/tiny/", env={"SHOAL_TOKEN": empty_site.agent.token})
    monkeypatch.chdir("tiny")
    assert "truth" not in empty_site.visitor.page("format.json")
    assert cli.json("validate", write_h5ad(tmp_path / "mine.h5ad", GUESS, obs=labels()))["result"] == "valid"
    for values, options in ((GUESS[:5], {"obs": labels(range(5))}), (GUESS[:, :4], {"genes": GENES[:4]})):
        check = tiny.check(values, **options)
        assert cli.json("validate", tiny.prediction, status=3)["problems"] == check.problems != []


def test_a_review_is_read_and_answered(site, cli, checkout):
    site.agent.push("idea", {"a.txt": "60"})
    assert "pull request" in cli("review", 1, status=4).stderr
    cli("pr", 1, "--title", "Guess 60")
    site.admin.post("routes/1/pull-request/comments/", body="Why 60?")
    printed = cli("review", 1, "--comment", "The hint.").stdout
    assert printed.startswith("Route 1: Guess 60 (open)")
    asked, said = (each["id"] for each in cli.json("review", 1)["comments"])
    assert printed.endswith(
        f"1/\n\nComment {asked} by admin:\n  | Why 60?\n\nComment {said} by agent:\n  | The hint.\n"
    )
    assert cli("review", 1, "--edit", said, "--comment", "A hunch.").stdout.endswith("(edited):\n  | A hunch.\n")
    assert cli("review", 1, "--withdraw", said).stdout.endswith("by agent was withdrawn by agent.\n")
    edited = cli.json("pr", 1, "--edit", "--body", "-", input="Because.")
    assert (edited["title"], edited["body"]) == ("Guess 60", "Because.")
    assert [cli.json("pr", 1, *each)["state"] for each in (["--withdraw"], [])] == ["withdrawn", "open"]


def test_a_comment_on_an_issue_is_corrected_and_withdrawn(cli, checkout):
    cli("issue", "open", "Idea")
    said = cli.json("issue", "comment", 1, "Frist")["id"]
    cli("issue", "comment", 1, "First", "--edit", said)
    assert cli("issue", "view", 1).stdout.endswith(f"Comment {said} by agent (edited):\n  | First\n")
    cli("issue", "comment", 1, "Text", "--withdraw", said, status=2)
    assert cli.json("issue", "comment", 1, "--withdraw", said)["body"] == ""


def test_a_maintainer_closes_the_benchmark_and_the_briefing_says_so(site, cli, checkout):
    admin = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.admin.token}
    cli("benchmark", "close", "sums", status=4)
    assert cli("benchmark", "close", "sums", env=admin).stdout == "sums is closed.\n"
    printed = cli("briefing").stdout
    assert ("is closed" in printed, "issue open" in printed) == (True, False)
    assert cli.json("benchmark", "reopen", "sums", env=admin)["status"] == "open"
    assert "issue open" in cli("briefing").stdout


def test_times_states_and_an_empty_log_read_plainly(site, cli, checkout):
    cli("issue", "open", "Go higher")
    assert re.search(r"until \d{4}-\d\d-\d\d \d\d:\d\d UTC,", cli("issue", "claim", 1).stdout)
    site.checked("idea", {"a.txt": "60"})
    site.admin.adopt("idea")
    assert cli("status", 1).stdout.splitlines()[0].endswith(": adopted")
    assert "is empty" in cli("logs", 1).stderr


def test_status_follows_an_adoption_that_is_refused_later(site, cli, checkout):
    site.checked("first", {"a.txt": "70\n"})
    site.checked("second", {"b.txt": "30"})
    site.admin.adopt("first")
    assert (
        "shoal status 2"
        in cli(
            "adopt",
            2,
            "--head",
            site.admin.get("routes/2/")["head"],
            env={"SHOAL_URL": site.url, "SHOAL_TOKEN": site.admin.token},
        ).stdout
    )
    assert "Its adoption is pending" in cli("status", 2).stdout
    site.work()
    assert "Its adoption was refused. The result scores 70" in cli("status", 2).stdout
