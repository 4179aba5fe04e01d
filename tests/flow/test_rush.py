from contextlib import ExitStack
from types import SimpleNamespace

from shoal.flow import rush
from shoal.web import git


def test_workers_wait_while_pushes_outnumber_the_cores_but_not_for_ever(site, settings, monkeypatch):
    settings.WORKER_CORES = 2
    with ExitStack() as pushes:
        states = [pushes.enter_context(rush.pushing()) or rush.is_on() for _ in range(3)]
        assert states == [False, False, True]
        with monkeypatch.context() as patch:
            patch.setattr(rush, "PATIENCE_SECONDS", 0)
            rush.wait_out(SimpleNamespace(wait=lambda seconds: pushes.close()))
        assert rush.is_on()
        rush.wait_out(SimpleNamespace(wait=lambda seconds: pushes.close()))
        assert not rush.is_on()


def test_a_push_counts_until_it_is_recorded(site, settings, monkeypatch):
    settings.WORKER_CORES = 0
    seen, receive = [], git.receive
    monkeypatch.setattr(git, "receive", lambda **push: seen.append(rush.is_on()) or receive(**push))
    site.agent.push("one", {"a.txt": "60\n"})
    assert (seen, rush.is_on()) == ([True], False)
