import hashlib

import pytest
from django.db import IntegrityError

from shoal.apps.checks.models import Check, Scoring
from shoal.database.append_only import RewriteRefused
from tests.support import sums

pytestmark = pytest.mark.verifier_process


@pytest.mark.parametrize(
    ("answer", "verdict", "score", "fault", "stage"),
    [
        ("60", "passed", 90, None, "verified"),
        ("5", "failed", 35, "route", "exploring"),
        ("sixty", "invalid", None, "route", "exploring"),
        ("crash", "error", None, "benchmark", "exploring"),
    ],
)
def test_each_verdict_has_its_owner_and_only_scores_rank(site, answer, verdict, score, fault, stage):
    site.checked("try", {"a.txt": answer})
    route = site.visitor.route("try")
    check = route["check"]
    assert (check["verdict"], check["score"], check["fault"], route["stage"]) == (verdict, score, fault, stage)
    assert bool(check["problems"]) == (score is None)
    assert ("try" in [row["name"] for row in site.visitor.get("leaderboard/")["results"]]) == (score is not None)


def test_a_check_names_its_tree_outputs_and_verifier(site):
    clone = site.checked("try", {"a.txt": "60"})
    check = site.visitor.route("try")["check"]
    assert check["tree"] == clone.git("rev-parse", "@^{tree}")
    assert check["outputs"] == {"answer.txt": f"sha256:{hashlib.sha256(b'60').hexdigest()}"}
    assert check["verifier"].items() <= site.visitor.get()["verifier"].items()
    assert check["versus_main"] is None


def test_a_check_never_changes(site):
    check = Check.objects.get()
    for rewrite in (check.save, check.delete, Check.objects.all().delete, lambda: check.job.checks.update(score=1)):
        with pytest.raises(RewriteRefused):
            rewrite()
    assert site.admin.post(f"checks/{check.id}/retry/").status_code == 409

    check.pk, check._state.adding = None, True
    check.scoring = Scoring.objects.create(job=check.job, verifier=check.verifier, priority=0)
    with pytest.raises(IntegrityError):
        check.save()


def test_criteria_bounded_by_main_follow_main_while_the_check_stays_as_it_was(site):
    site.checked("good", {"a.txt": "50"})
    site.checked("best", {"a.txt": "70"})
    before = site.visitor.route("good")["check"]
    stored = Check.objects.get(id=before["id"]).document

    site.admin.adopt("best")

    after = site.visitor.route("good")["check"]
    assert [check["criteria"][1]["met"] for check in (before, after)] == [True, False]
    assert Check.objects.get(id=before["id"]).document == stored
    assert stored["criteria"][1]["met"] is None


def test_an_error_may_be_tried_again_and_both_checks_stay(site):
    site.checked("try", {"a.txt": "crash"})
    first = site.visitor.route("try")["check"]["id"]
    assert site.outsider.post(f"checks/{first}/retry/").status_code == 403
    assert site.agent.post(f"checks/{first}/retry/").status_code == 202
    assert site.visitor.route("try")["stage"] == "computing"
    assert site.agent.post(f"checks/{first}/retry/").status_code == 409
    site.work()
    assert [check["verdict"] for check in site.visitor.get("checks/", route=1)["results"]] == ["error", "error"]


def test_no_verifier_process_serves_two_checks_or_sees_the_servers_home(site, settings, needs_sandbox):
    nosy = f"""\
import json, os, pathlib
traces = [pathlib.Path("/tmp/seen"), pathlib.Path("seen")]
found = sum(path.exists() for path in traces) + os.path.exists({str(settings.HOME)!r})
for path in traces:
    path.touch()
print(json.dumps({{"passes": True, "closeness": found}}))
"""
    site.publish(sums.write(site.benchmark, {"evaluator/score.py": nosy}))
    site.checked("try", {"a.txt": "1"})
    assert [row["score"] for row in site.visitor.get("leaderboard/")["results"]] == [0, 0]
