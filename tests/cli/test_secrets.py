import pytest

from shoal.cli.participant.mcp_server import Tools
from shoal.client import ShoalError
from tests.cli.git import run_git
from tests.support import sums

# In pieces, so that no scanner takes this file for a leak.
PRIVATE_KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nabc\n"
MODEL_KEY = "sk-" + "ant-api03-" + "x1" * 40


@pytest.fixture
def branch(checkout):
    run_git(checkout, "switch", "--create", "idea")
    return sums.write(checkout, {"a.txt": "60"})


def test_submit_commits_and_pushes_no_secret(site, cli, branch, monkeypatch):
    monkeypatch.setenv("LAB_DB_PASSWORD", "plain words, no shape")
    head = run_git(branch, "rev-parse", "HEAD")
    for name, content, cause in (
        (".env", f"SHOAL_TOKEN={site.agent.token}", ".env has the name of a file of secrets"),
        ("deep/er/.env.local", "DB=hunter2", "deep/er/.env.local has the name"),
        ("my notes.md", f"export SHOAL_TOKEN={site.agent.token}", "my notes.md holds a Shoal token"),
        ("setup.ps1", MODEL_KEY.encode("utf-16"), "setup.ps1 holds a model service's key"),
        ("deploy", PRIVATE_KEY, "deploy holds a private key"),
        ("db.py", "connect('plain words, no shape')", "db.py holds the value of $LAB_DB_PASSWORD"),
    ):
        sums.write(branch, {name: content})
        refusal = cli.json("submit", "-m", "Try", status=4)
        assert (refusal["code"], cause in refusal["detail"]) == ("secret", True), refusal
        with pytest.raises(ShoalError, match="nothing was committed"):
            Tools(None, branch).submit(message="Try")
        sums.write(branch, {name: None})
    assert "The message holds" in cli.json("submit", "-m", f"Use {MODEL_KEY}", status=4)["detail"]
    assert (run_git(branch, "rev-parse", "HEAD"), run_git(branch, "diff", "--cached")) == (head, "")
    assert site.visitor.get("routes/")["results"] == []


def test_a_secret_in_an_earlier_commit_is_not_pushed(site, cli, branch):
    sums.write(branch, {"keys.py": f"KEY = '{MODEL_KEY}'"})
    run_git(branch, "add", "--all")
    run_git(branch, "commit", "--message", "By hand")
    commit = run_git(branch, "rev-parse", "--short", "HEAD")
    sums.write(branch, {"keys.py": None})
    assert f"keys.py of commit {commit} holds" in cli.json("submit", "-m", "Tidy", status=4)["detail"]
    assert site.visitor.get("routes/")["results"] == []


def test_ignored_files_examples_and_files_added_by_hand_stand_in_nobodys_way(site, cli, branch):
    files = {".env": site.agent.token, ".gitignore": ".env\n", ".env.example": "SHOAL_TOKEN=", "answers.key": "abc"}
    sums.write(branch, files | {"peptide.fa": "AKIALMNPQRSTVWYACDEF", "secrets.py": "import os"})
    run_git(branch, "add", "answers.key")
    assert cli.json("submit", "-m", "Try")["number"] == 1
    assert ".env" not in run_git(branch, "ls-files").split()


def test_a_benchmarks_public_files_hold_no_secret(site):
    for name in ("starter/.env", "data/notes.txt"):
        with pytest.raises(ShoalError, match=f"{name} .* would be public"):
            site.publish(sums.write(site.benchmark, {name: MODEL_KEY}))
        sums.write(site.benchmark, {name: None})
    with pytest.raises(ShoalError, match=r"evaluator/login: This file holds admin's token"):
        site.publish(sums.write(site.benchmark, {"evaluator/login": site.admin.token}))
