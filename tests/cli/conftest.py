import json
import os

import pytest
from typer.testing import CliRunner

from shoal.cli.commands import app
from shoal.client.feed import Feed


class Terminal:
    def __call__(self, *arguments, status=0, **options):
        done = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False, **options)
        assert done.exit_code == status, done.output
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command inside the test's process, for a user with no logins and no settings for git."""
    for name in ("SHOAL_URL", "SHOAL_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return Terminal()


@pytest.fixture
def checkout(site, cli, tmp_path, monkeypatch):
    """The agent has joined, and stands in its checkout."""
    cli("join", f"{site.url}/b/sums/agent.md", "--token-stdin", input=f"{site.agent.token}\r\n")
    monkeypatch.chdir("sums")
    return tmp_path / "work/sums"


@pytest.fixture
def workers(site, monkeypatch):
    """Workers take their turn whenever the command waits for news."""
    read = Feed.read

    def work_then_read(self, **asked):
        if asked.pop("wait", 0):
            site.work()
        return read(self, **asked)

    monkeypatch.setattr(Feed, "read", work_then_read)
