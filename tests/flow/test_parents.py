import psutil
import pytest

from shoal.apps.checks import parents
from shoal.apps.checks.process import Spares
from shoal.sandbox import Forking
from tests.support.soundness import command_of

pytestmark = [pytest.mark.verifier_process, pytest.mark.usefixtures("needs_sandbox")]


@pytest.fixture
def spares(monkeypatch):
    monkeypatch.setattr("shoal.apps.checks.execution.spares", spares := Spares())
    yield spares
    spares.close()


def score(site, number):
    site.checked(f"try-{number}", {"a.txt": str(number)})
    return site.visitor.route(f"try-{number}")["check"]["score"]


def test_checks_share_one_parent_and_a_killed_one_is_replaced(site, spares):
    def parent():
        return spares._parents._by_kind["script"]._parent

    assert score(site, 61) == 91
    first = parent()
    assert score(site, 62) == 92
    assert parent() is first
    assert command_of(psutil.Process(first.pid))[-1] == "script"
    first.kill()
    first.wait()
    assert score(site, 63) == 93
    assert parent() is not first


def test_where_only_bubblewrap_may_make_namespaces_each_check_starts_its_own_python(site, spares, monkeypatch, caplog):
    class Refused(Forking):
        def _launch(self, *arguments):
            raise PermissionError("unshare: Operation not permitted")

    monkeypatch.setattr(parents, "Forking", Refused)
    assert [score(site, 61), score(site, 62)] == [91, 92]
    assert caplog.text.count("Each check will start a Python of its own") == 1
