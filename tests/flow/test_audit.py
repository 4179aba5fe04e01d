"""The audit on a server: what it refuses, what it keeps, and what it shows."""

import re
import shutil

import pytest

from shoal.apps.benchmarks.models import Benchmark
from shoal.client import ShoalError
from shoal.flow import auditing, renewing
from tests.support import knockdowns
from tests.support.html import text
from tests.support.knockdowns import GENES, HIDDEN, TARGETS
from tests.support.sums import edit
from tests.support.verifier import revise
from tests.verifiers.tiny import write_h5ad
from verifiers.process.protocol import Reply

pytestmark = pytest.mark.audited

REASON = 'audit_reason = "It must match a <b>published</b> table."'


@pytest.fixture
def audits(monkeypatch):
    """Each folder that the server has audited."""
    seen, run = [], auditing.run_audit
    monkeypatch.setattr(auditing, "run_audit", lambda draft, controls: seen.append(draft) or run(draft, controls))
    return seen


def sound(site, **options):
    return knockdowns.folder(site.folder / "screen", TARGETS, score="rmse_rank_average", **options)


def test_a_folder_that_an_entry_wins_is_refused(empty_site):
    with pytest.raises(ShoalError, match=r"(?s)target gene on the mean” passes.*verifier\.targets.*audit_reason"):
        empty_site.publish(knockdowns.folder(empty_site.folder / "screen"))
    assert not Benchmark.objects.exists()


def test_a_public_reason_publishes_it_and_is_only_wording(empty_site, audits):
    site, folder = empty_site, knockdowns.folder(empty_site.folder / "screen", top=REASON)
    site.publish(folder)
    found = site.visitor.get("audit/")
    assert (found["state"], found["reason"]) == ("failed", "It must match a <b>published</b> table.")
    assert "target_on_mean" in [each["entry"] for each in found["findings"]]
    for page in ("", "audit/"):
        assert "It must match a &lt;b&gt;published&lt;/b&gt; table." in site.visitor.page(page)

    edit(folder, "benchmark.toml", "a <b>published</b> table", "the paper")
    assert not site.publish(folder)["new_version"]
    edit(folder, "benchmark.toml", "audit_reason", "# audit_reason")
    with pytest.raises(ShoalError, match="can be won with no biology"):
        site.publish(folder)
    assert (site.visitor.get("audit/")["reason"], len(audits)) == ("It must match the paper.", 1)


def test_a_refused_update_leaves_the_published_version_as_it_is(empty_site):
    site = empty_site
    site.publish(folder := sound(site))
    before = site.visitor.get(), site.visitor.get("audit/")
    edit(folder, "benchmark.toml", TARGETS, "")
    with pytest.raises(ShoalError, match="can be won with no biology"):
        site.publish(folder)
    assert (site.visitor.get(), site.visitor.get("audit/")) == before
    assert before[1]["state"] == "passed"


def test_the_page_and_its_twin_stay_the_same_when_the_sealed_cells_change(empty_site):
    site, shown = empty_site, []
    for times in (1, 2):
        assert site.publish(sound(site, sealed_times=times))["new_version"]
        shown.append((site.visitor.get("audit/"), re.search("(?s)<h1.*</main>", site.visitor.page("audit/"))[0]))
    assert shown[0] == shown[1]
    assert shown[0][0]["audit"]["smallest_gain"] > 0
    assert "Dynamic range fraction" in shown[0][1]


def test_with_nothing_sealed_every_figure_has_three_digits(empty_site):
    empty_site.publish(sound(empty_site, top="public_key = true"))
    figures = re.findall(r"\d+\.\d+", empty_site.visitor.request("GET", "audit/").text)
    assert len(figures) > 30
    assert [each for each in figures if len(each.replace(".", "").strip("0")) > 3] == []


def test_a_version_from_before_audits_is_audited_when_published_or_renewed_and_never_refused(empty_site, monkeypatch):
    site, folder = empty_site, knockdowns.folder(empty_site.folder / "screen")
    with monkeypatch.context() as earlier:
        earlier.setattr("shoal.flow.publishing.require_sound", lambda *_: None)
        site.publish(folder)
    assert "This version has no audit" in site.visitor.page("audit/")
    assert not site.publish(folder)["new_version"]
    assert "its maintainers have given no reason" in text(site.visitor.page(""))

    revise(monkeypatch, "cells")
    renewing.renew(Benchmark.objects.get())
    assert (site.visitor.get()["verifier"]["version"], site.visitor.get("audit/")["state"]) == (2, "failed")


def test_an_audit_that_cannot_finish_clears_nothing(empty_site, monkeypatch):
    monkeypatch.setattr(auditing, "run_audit", lambda *_: Reply(problem="It ran out of memory."))
    with pytest.raises(ShoalError, match=r"The audit could not finish\. It ran out of memory\."):
        empty_site.publish(sound(empty_site))
    empty_site.publish(sound(empty_site, top=REASON))
    assert empty_site.visitor.get("audit/")["state"] == "not audited"
    assert "It must match" in empty_site.visitor.page("")


def test_a_leak_and_a_wrong_scale_are_refused_whatever_the_reason(empty_site):
    folder, (values, labels) = sound(empty_site, top=REASON), knockdowns.cells(HIDDEN, 2)
    (folder / "starter").mkdir()
    write_h5ad(folder / "starter/old.h5ad", values + 1, layer="X", genes=GENES, obs={"perturbation": labels})
    with pytest.raises(ShoalError, match=r"starter/old\.h5ad is public, and has values for 30 hidden conditions"):
        empty_site.publish(folder)
    shutil.rmtree(folder / "starter")
    counts = (10 * values).round()
    write_h5ad(folder / "evaluator/truth.h5ad", counts, layer="X", genes=GENES, obs={"perturbation": labels})
    with pytest.raises(ShoalError, match="like raw counts"):
        empty_site.publish(folder)


def test_a_scripts_page_says_that_it_is_not_audited(empty_site):
    empty_site.publish()
    assert "A script verifier is not audited" in empty_site.visitor.page("audit/")
