"""A benchmark of raw counts on a server."""

import shutil

import pytest

from shoal.apps.checks.process import VerifierProcess
from tests.support.html import text
from tests.verifiers.kinds.counts.screen import COUNTS, GENES, Screen, cells, write

pytestmark = pytest.mark.verifier_process

SHAPE = {"guides": GENES[:24], "lines": ("one", "two"), "each": 14}


def test_the_key_is_prepared_once_and_again_if_the_cache_is_lost(empty_site, tmp_path, monkeypatch, settings):
    site, asked, ask = empty_site, [], VerifierProcess.ask
    screen = Screen(tmp_path / "screen").with_key(*cells(**SHAPE), COUNTS + 'regimes = [{ column = "line" }]\n')
    (screen.folder / "starter").mkdir()
    (screen.folder / "starter/run.py").write_text("import os; os.system('cp prediction.* $SHOAL_OUTPUT')")
    write(screen.folder / "starter/prediction.h5ad", *cells(**SHAPE, seed=2, strength=0))
    monkeypatch.setattr(
        VerifierProcess,
        "ask",
        lambda self, question, **more: asked.append(question.action) or ask(self, question, **more),
    )
    site.publish(screen.folder)
    expected = screen.scored(*cells(**SHAPE, seed=3)).check

    site.checked("honest", {"prediction.h5ad": screen.prediction.read_bytes()})
    route = site.agent.route("honest")
    assert route["check"]["quantities"] == expected.quantities
    assert (route["check"]["versus_main"]["verdict"], route["confirmation"]) == ("better", "confirmed")
    assert asked.count("prepare") == 1
    assert site.compose()
    for page in ("leaderboard/", "leaderboard/?group=line=two", "composition/"):
        assert "honest" in text(site.visitor.page(page))

    shutil.rmtree(settings.CACHE)
    expected = screen.scored(*cells(**SHAPE, seed=4, strength=0.5)).check
    site.checked("weaker", {"prediction.h5ad": screen.prediction.read_bytes()})
    assert site.agent.route("weaker")["check"]["quantities"] == expected.quantities
    assert asked.count("prepare") == 2
