"""An upgrade that changes how a kind scores."""

import pytest

from shoal.apps.benchmarks.drafts import BadBenchmark
from shoal.flow import renewing, upkeep
from tests.support.verifier import revise


@pytest.fixture
def upgraded(site, monkeypatch):
    site.checked("old", {"a.txt": "60"})
    revise(monkeypatch, "script")
    return site


def settle(site):
    site.work()
    upkeep.renew_verifiers()
    site.work()


def test_the_board_stays_until_a_check_is_needed_and_is_then_all_checked_again(upgraded):
    settle(upgraded)
    assert upgraded.visitor.get()["verifier"]["version"] == 1
    upgraded.agent.push("new", {"a.txt": "65"})
    settle(upgraded)
    checks = [upgraded.visitor.route(branch)["check"] for branch in ("old", "new")]
    assert [(each["score"], each["verifier"]["version"]) for each in checks] == [(90, 2), (95, 2)]
    assert len(upgraded.visitor.get("jobs/")["results"]) == 3
    assert not upgraded.publish()["new_version"]


def test_an_adoption_does_not_rest_on_the_earlier_verdict(upgraded):
    assert upgraded.admin.adopt("old").status_code == 202
    settle(upgraded)
    evidence = upgraded.visitor.get("adoptions/")["results"][0]["check"]
    assert upgraded.visitor.get(f"checks/{evidence}/")["verifier"]["version"] == 2


def test_a_key_that_no_longer_reads_is_the_benchmarks_error(upgraded, monkeypatch):
    def refuse(draft):
        raise BadBenchmark("Row 3 of the key is ambiguous.")

    monkeypatch.setattr(renewing, "measure_controls", refuse)
    upgraded.agent.push("new", {"a.txt": "65"})
    upgraded.admin.adopt("old")
    settle(upgraded)
    check = upgraded.visitor.route("new")["check"]
    assert (check["verdict"], check["fault"], "Row 3" in str(check)) == ("error", "benchmark", False)
    assert upgraded.admin.get(f"checks/{check['id']}/hidden/")["scorer_output"] == "Row 3 of the key is ambiguous."
    assert upgraded.visitor.get("routes/1/merges/")["results"][0]["state"] == "refused"
    assert not renewing.due()
