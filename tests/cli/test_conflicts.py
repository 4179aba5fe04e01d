import pytest

from shoal.flow import teamwork
from tests.cli.git import run_git
from tests.support import sums
from tests.support.html import part


@pytest.fixture
def overtaken(site, cli, checkout, workers):
    """The checkout's route passed, and then another that changes the same line was adopted."""
    run_git(checkout, "switch", "--create", "idea")
    sums.write(checkout, {"a.txt": "70\n"})
    cli("submit", "--wait", "-m", "Guess 70")
    site.checked("rival", {"a.txt": "60\n"}, by=site.outsider)
    site.admin.adopt("rival")
    teamwork.look_for_conflicts()
    return checkout


@pytest.mark.parametrize(("resolved", "score"), [("69\n", 99), ("70\n", 100)], ids=["blended", "own side kept"])
def test_the_advice_resolves_a_conflict_and_its_markers_are_never_pushed(site, cli, overtaken, resolved, score):
    advice = "git pull --no-rebase origin main"
    assert advice in cli("status").stdout
    assert advice in part(site.visitor.page("routes/1/"), "conflicts")
    run_git(overtaken, *advice.split()[1:], check=False)
    refusal = cli.json("submit", "-m", "Merge main", status=4)
    assert (refusal["code"], "a.txt" in refusal["detail"]) == ("unresolved", True)

    sums.write(overtaken, {"a.txt": resolved})
    run_git(overtaken, "add", "a.txt")
    assert cli.json("submit", status=4)["code"] == "uncommitted"
    assert cli.json("submit", "--wait", "-m", "Merge main")["check"]["score"] == score
    assert site.admin.adopt("idea").status_code == 201
    assert advice not in site.visitor.page("routes/1/")


def test_a_rewritten_branch_is_told_how_to_replace_the_servers(cli, overtaken):
    run_git(overtaken, "commit", "--amend", "--message", "Reworded")
    assert "git push --force-with-lease origin idea" in cli("submit", status=4).stderr
    run_git(overtaken, "push", "--force-with-lease", "origin", "idea")
    assert cli.json("status")["subject"] == "Reworded"
