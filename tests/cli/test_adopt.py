from types import SimpleNamespace

import pytest


@pytest.fixture
def adopt(site, cli):
    site.checked("idea", {"a.txt": "60"})
    admin = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.admin.token}
    return lambda *arguments, **options: cli("adopt", 1, "--benchmark", "sums", *arguments, env=admin, **options)


def test_without_a_terminal_it_takes_the_whole_commit(site, adopt):
    head = site.admin.route("idea")["head"]
    for named in ((), ("--head", head[0]), ("--head", head[:12])):
        assert "Give its whole id with --head" in adopt(*named, status=4).stderr
    assert site.admin.route("idea")["state"] == "open"
    assert "is adopted" in adopt("--head", head.upper()).stdout


def test_at_a_terminal_it_shows_the_commit_and_asks(site, adopt, monkeypatch):
    monkeypatch.setattr("shoal.cli.participant.adopt.sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    route = site.admin.route("idea")
    shown = adopt(input="\n", status=4).stderr
    assert f"Commit {route['head']}: Try something\nCheck {route['check']['id']}: passed, score 90" in shown
    assert site.admin.route("idea")["state"] == "open"
    assert "is adopted" in adopt(input="y\n").stdout
