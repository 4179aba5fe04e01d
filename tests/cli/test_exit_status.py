import json

import pytest
import typer
from typer.testing import CliRunner

from shoal.cli import verify
from shoal.cli.commands import app


def run(*arguments, **variables):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], env=variables)
    return done.exit_code, json.loads(done.stdout)["code"]


def test_a_refused_publication_exits_with_4(site, tmp_path):
    login = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.outsider.token}
    assert run("benchmark", "publish", site.benchmark, **login) == (4, "not_a_maintainer")
    assert run("benchmark", "publish", tmp_path / "nowhere", **login) == (4, "invalid")


@pytest.mark.parametrize(("error", "code"), [(KeyError, "crash"), (typer.Abort, "aborted")])
def test_no_failure_of_the_command_itself_looks_like_a_failed_check(monkeypatch, error, code):
    def stop(*_):
        raise error

    monkeypatch.setattr(verify, "_scored", stop)
    assert run("verify", "here", "there") == (4, code)
