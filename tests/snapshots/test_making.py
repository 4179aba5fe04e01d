import json
from functools import partial

import pytest
from typer.testing import CliRunner

from shoal.api.base import Endpoint
from shoal.cli.commands import app
from shoal.sandbox import Unavailable
from shoal.snapshots import checksums, layout
from tests.methods.test_side_by_side import method
from tests.support import sums
from tests.support.sums import MARKER
from tests.support.users import Clone


@pytest.fixture
def shoal(cli, site, monkeypatch):
    """The command, with no token and no figures, which take most of the time."""
    monkeypatch.setenv("SHOAL_URL", site.url)
    monkeypatch.setattr("shoal.snapshots.figures.draw", lambda contents, folder: [])
    return cli


def holding(folder, text):
    return [name for name in checksums.files_in(folder) if text.encode() in (folder / name).read_bytes()]


def adding(monkeypatch, **fields):
    """Have the API say more, at every depth, than it does."""
    render = Endpoint.render

    def more(value):
        if isinstance(value, list):
            return [more(each) for each in value]
        if isinstance(value, dict) and value.keys() & {"slug", "name", "check", "kind", "state"}:
            return {key: more(each) for key, each in value.items()} | fields
        return value

    monkeypatch.setattr(Endpoint, "render", lambda *arguments, **options: more(render(*arguments, **options)))


def test_a_maintainers_snapshot_of_a_private_site_holds_nothing_hidden(shoal, site, settings, monkeypatch, tmp_path):
    site.checked("good", {"a.txt": "60\n"})
    site.admin.adopt("good")
    site.work()
    site.admin.clone().git("push", "origin", ":good")
    site.admin.post("close/")
    settings.REQUIRE_LOGIN, folder = True, tmp_path / "snapshot"
    assert shoal.json("snapshot", "sums", "--to", folder, status=4)["code"] == "token_needed"
    monkeypatch.setenv("SHOAL_TOKEN", site.admin.token)
    adding(monkeypatch, for_maintainers=MARKER)
    assert MARKER in site.admin.request("GET", "leaderboard/").text
    assert not shoal.json("snapshot", "sums", "--to", folder)["holds_key"]
    assert holding(folder, MARKER) == holding(folder, site.admin.token) == []
    Clone(tmp_path, "reader").git("clone", "--mirror", folder / "repository.bundle", "code")
    assert MARKER not in Clone(tmp_path / "code", "reader").git("cat-file", "--batch-all-objects", "--batch")
    assert "as the folder holds no key" in shoal("snapshot", "--check", folder).stdout


def test_a_released_scorer_is_run_again_in_the_sandbox(shoal, site, needs_sandbox, monkeypatch, tmp_path):
    trace = tmp_path / "trace"
    scorer = f"import os\nos.system('touch {trace}')\n{sums.FILES['evaluator/score.py']}"
    site.publish(sums.write(site.benchmark, {"evaluator/score.py": scorer}))
    site.work()
    trace.unlink(missing_ok=True)
    site.admin.post("close/")
    release = partial(shoal.json, "benchmark", "release-key", "sums", env={"SHOAL_TOKEN": site.admin.token})
    assert release(status=4)["code"] == "unconfirmed"
    assert release("--yes")["release"]["version"] == 2
    shoal("snapshot", "sums", "--to", folder := tmp_path / "snapshot")
    assert holding(folder, MARKER) == ["benchmark/evaluator/key.txt"]
    assert shoal.json("snapshot", "--check", folder)["scored"] == 1
    assert not trace.exists()

    def no_sandbox(name):
        raise Unavailable

    with monkeypatch.context() as patch:
        patch.setattr("shoal.snapshots.verifier.choose", no_sandbox)
        assert shoal.json("snapshot", "--check", folder, status=4)["code"] == "no_sandbox"
    shoal("snapshot", "--check", folder, "--trust-code")
    assert trace.exists()


def test_terms_keep_data_and_outputs_out_until_the_key_is_released(shoal, site, monkeypatch, tmp_path):
    sums.edit(site.benchmark, "benchmark.toml", "[job]", 'terms = "Do not pass it on."\n[job]')
    site.publish()
    folder = tmp_path / "snapshot"
    assert "comes with terms" in shoal("snapshot", "sums", "--to", folder).stdout
    assert not {"benchmark", "outputs"} & {path.name for path in folder.iterdir()}
    assert "files.html" in holding(folder, "comes with terms")
    shoal("snapshot", "--check", folder)
    site.admin.post("close/")
    site.admin.post("key/", version=1)
    assert site.outsider.request("GET", "key/key.txt").status_code == 403
    assert "terms" in shoal.json("snapshot", "sums", "--to", folder, status=4)["detail"]
    monkeypatch.setenv("SHOAL_TOKEN", site.admin.token)
    assert shoal.json("snapshot", "sums", "--to", folder)["holds_key"]
    assert [path.name for path in folder.glob("outputs/*/*")] == ["answer.txt"]
    assert not shoal.json("snapshot", "sums", "--to", folder, "--no-data")["holds_key"]
    assert holding(folder, MARKER) == []


def test_private_routes_get_no_snapshot(shoal, monkeypatch, tmp_path):
    adding(monkeypatch, routes_are_private=True)
    assert shoal.json("snapshot", "sums", "--to", tmp_path / "snapshot", status=4)["code"] == "routes_are_private"
    assert not (tmp_path / "snapshot").exists()


def test_nobodys_files_are_overwritten_and_a_failure_leaves_nothing(shoal, monkeypatch, tmp_path):
    def code(target):
        return shoal.json("snapshot", "sums", "--to", target, status=4)["code"]

    (folder := tmp_path / "papers/snapshot").mkdir(parents=True)
    shoal("snapshot", "sums", "--to", folder)
    before = (folder / "SHA256SUMS").read_text()

    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("shoal.snapshots.metadata.crate", full)
    assert code(folder) == "system"
    assert [path.name for path in folder.parent.iterdir()] == ["snapshot"]
    (folder / "mine.txt").write_text("Mine")
    assert code(folder) == code(folder.parent) == code(folder / "mine.txt") == code(".") == "exists"
    (folder / "mine.txt").rename(folder / "methods.txt")
    assert code(folder) == "exists"
    assert (folder / "SHA256SUMS").read_text() == before
    assert json.loads((folder / "snapshot.json").read_text())["rows"][0]["score"] == 40


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sums"], "either --to"),
        (["--to", "a", "--check", "b"], "either --to"),
        (["sums", "--check", "b"], "takes no benchmark"),
        (["sums", "--to", "a", "--trust-code"], "go with --check"),
        (["sums", "--to", "a", "--doi", "1234"], "is not a DOI"),
        (["sums", "--to", "a", "--author", "Curie,"], "Family, Given"),
        (["sums", "--to", "a"], "SHOAL_URL"),
    ],
)
def test_a_wrong_command_line_says_what_is_wrong(cli, arguments, words):
    done = CliRunner().invoke(app, ["snapshot", *arguments, "--json"])
    assert done.exit_code in (2, 4)
    assert words in json.loads(done.stdout)["detail"]


def test_each_method_of_main_has_its_row_and_its_tree_is_checked(shoal, site, tmp_path):
    clone = site.admin.clone()
    clone.commit(method("baseline", 20) | method("ridge", 40))
    clone.git("push", "origin", "main")
    site.checked("better", {"methods/ridge/own.txt": "55\n"})
    shoal("snapshot", "sums", "--to", folder := tmp_path / "snapshot")
    rows = json.loads((folder / layout.CONTENTS).read_text())["rows"]
    assert [(row["name"], row["method"], row["score"]) for row in rows] == [
        *[("better", "ridge", 95), ("main", "ridge", 80), ("main", "baseline", 60)],
        ("main", "", 40),
    ]
    shoal("snapshot", "--check", folder)
    receipt = folder / layout.receipt(rows[0]["check"])
    receipt.write_text(receipt.read_text().replace('"ridge"', '"baseline"'))
    checksums.write(folder)
    assert "does not have the tree" in shoal("snapshot", "--check", folder, status=1).output
