"""What a gate needs of the server: /app, the archive, alerts, and its own pages."""

import pytest

from shoal.client import ShoalError
from tests.support import sums
from tests.support.html import text

pytestmark = pytest.mark.verifier_process

ARCHIVED = '\n[[archived]]\noutputs = "evaluator/archive/good.txt"\nscore = 95\nverdict = "passed"\n'


def test_a_job_finds_the_data_at_app_with_no_copy_and_may_answer_there(site, needs_sandbox):
    sums.edit(site.benchmark, "benchmark.toml", "[job]", "[job]\napp = true")
    site.publish(sums.write(site.benchmark, {"data/deep/n.txt": "65\n", "data/answer.txt": "0\n"}))
    script = (
        """cd /app && test -L hint.txt && ! (echo 1 > hint.txt) && cp deep/n.txt deep/mine && cp deep/mine answer.txt"""
    )
    site.agent.push("silent", {"run.sh": "mkdir /app/out; echo 65 > /app/out/answer.txt"})
    site.checked("app", {"run.sh": script})
    assert site.agent.route("app")["check"]["score"] == 95
    message = site.agent.route("silent")["job"]["message"]
    assert "did not write answer.txt" in message
    assert "There is 'out/answer.txt'" in message
    assert site.visitor.get("main/")["check"]["score"] == 40


def test_publishing_refuses_a_verifier_that_no_longer_reproduces_the_archive(site):
    files = {"benchmark.toml": sums.FILES["benchmark.toml"] + ARCHIVED}
    with pytest.raises(Exception, match="no such file or folder"):
        site.publish(sums.write(site.benchmark, files))
    assert site.publish(sums.write(site.benchmark, {"evaluator/archive/good.txt": "65\n"}))["new_version"]
    for change, message in [
        ({"evaluator/key.txt": "200 x\n"}, "it failed, but is archived as passed and the score is -35, not 95"),
        ({"evaluator/score.py": "raise SystemExit('broken')"}, "(?s)the verdict is error.*broken"),
    ]:
        with pytest.raises(ShoalError, match=message):
            site.publish(sums.write(site.benchmark, change))
    assert site.visitor.get()["verifier"]["version"] == 2


def test_a_scorers_crash_alerts_the_maintainers_until_it_is_dealt_with(site):
    site.checked("crashes", {"a.txt": "crash"})
    check = site.agent.route("crashes")["check"]
    (alert,) = site.visitor.events("verifier.failed")
    assert alert["data"] == {"check": check["id"], "verifier": 1, "maintainers": ["admin"]}
    admin, words = site.admin.logged_in(), f"gave no verdict in check {check['id']}"
    assert words in text(admin.page("issues/"))
    assert words not in text(site.owner.logged_in().page("issues/"))
    site.admin.post(f"checks/{check['id']}/retry/")
    assert words not in text(admin.page("issues/"))


def test_a_gate_shows_who_has_passed_its_threshold_and_its_notices(site):
    top = 'notices = ["semi-synthetic", "non-commercial"]\nsource = "A *deposit*"\nlicence = "CC BY-NC"\n[job]'
    for old, new in [('score = "closeness"\n', ""), ("[job]", top), ("at_least = 50", "at_least = 50\nchance = 20")]:
        sums.edit(site.benchmark, "benchmark.toml", old, new)
    site.publish()
    for branch, number in [("first", "25"), ("fails", "0"), ("second", "70")]:
        site.checked(branch, {"a.txt": number})

    pages = [site.visitor.get("leaderboard/", limit=1, cursor=place)["results"] for place in range(3)]
    assert [[row["name"] for row in page] for page in pages] == [["first"], ["second"], []]
    table, overview = text(site.visitor.page("leaderboard/")), text(site.visitor.page(""))
    assert table.index("Who has passed") < table.index("first") < table.index("second")
    for words in ("Who has passed", "Semi-synthetic.", "non-commercial research only", "A deposit", "CC BY-NC"):
        assert words in overview
    drawn = "It passes with closeness at least 50. The value is 30.000. Chance is 20.000."
    assert drawn in site.visitor.page(f"routes/{site.agent.route('fails')['number']}/")
