"""The scripted preset, through the launcher."""

import pytest

from shoal.authoring.preparing import prepare
from tests.agents.conftest import Launcher
from tests.authoring.preparing.stand_ins import unprepared
from tests.support.users import until


@pytest.mark.long
def test_a_scripted_agent_notes_its_holdout_and_submits_what_beats_main(empty_site, tmp_path, needs_sandbox):
    site = empty_site
    folder = unprepared("perturbation-practice", tmp_path)
    (folder / "evaluator").mkdir()
    (folder / "evaluator/seed.txt").write_text("0")
    prepare(folder)
    site.publish(folder)
    site.outsider.post("issues/", title="Try ridge")
    launcher = Launcher(site, tmp_path)
    process = launcher.start("--preset", "scripted", "--rounds", 1)
    until(lambda: site.work() or process.poll() is not None)
    [round] = launcher.finish(process)["rounds"]

    assert (round["ending"], round["usage"]["model"], round["usage"]["cost_usd"]) == ("finished", "scripted", 0)
    assert "calls no model" in launcher.output()
    [note], main = site.visitor.get("notes/")["results"], site.visitor.get("main/")
    assert note["body"].startswith("Use ridge for B cells; ridge for Myeloid cells. Scripted search, no model.")
    holdout = note["holdout"]
    assert (note["outcome"], holdout["versus_main"]["verdict"]) == ("worked", "better")
    assert holdout["main_commit"] == main["head"]
    assert holdout["score"] > holdout["main_score"]
    route = site.visitor.route("1-bee-1-1")
    assert (round["routes"], route["issue"]) == ([route["number"]], 1)
    assert route["check"]["score"] > main["check"]["score"]


def test_on_another_kind_it_says_once_that_it_cannot_search(site, launcher):
    done = launcher.run("--preset", "scripted", "--rounds", 2)

    assert [each["ending"] for each in done["rounds"]] == ["finished", "finished"]
    [note] = site.visitor.get("notes/")["results"]
    assert note["body"].endswith("cannot search here: they know only the kind rowwise, and this is script.")
    assert note["body"] in launcher.output(1, 2)
