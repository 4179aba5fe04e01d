"""What each released format stored opens whole. freeze.py wrote the archives, with the release itself."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from shoal.git.repository import Repository
from tests.support import services
from tests.support.process import Shoal
from tests.support.users import until
from tests.upgrade import reading

FORMATS = ["format-1"]


@pytest.fixture(params=FORMATS)
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as tar:
        tar.extraction_filter = lambda member, path: member
        tar.extractall(tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture(scope="module")
def postgres():
    if not services.program("postgres"):
        pytest.skip("This needs postgres")
    with services.Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture
def today(request, database, tmp_path, needs_sandbox):
    """Today's Shoal, with an empty home and database."""
    url = services.new_database(request.getfixturevalue("postgres").url) if database == "postgresql" else ""
    with Shoal(tmp_path, DATABASE_URL=url) as shoal:
        yield shoal


def apply_todays_rules(answers):
    """The one thing that is meant to differ: the route that repeats disqualified work leaves the board."""
    base = "/api/v1/benchmarks/sums/"
    board = answers[f"{base}leaderboard/"]["results"]
    board.remove(row := next(row for row in board if row["name"] == "cheat-again"))
    reason = f"It repeats the work of route {row['route'] - 1}, which is disqualified."
    answers[f"{base}routes/{row['route']}/"] |= {"disqualified": reason, "stage": "exploring"}
    answers[base]["stages"]["passing"] -= 1


def require_whole(shoal, written):
    shown = json.loads((written / "shown.json").read_text())
    users = {name: shoal.user(name, token, "sums") for name, token in shown["tokens"].items()}
    admin = users["admin"]
    assert [user.get("/api/v1/me/")["name"] for user in users.values()] == list(users)
    assert shoal.user("other", shown["revoked"], "sums").request("GET", "/api/v1/me/").status_code == 401
    shoal.user("owner", None, "sums").logged_in()
    apply_todays_rules(shown["answers"])
    until(lambda: "cheat-again" not in scores(admin))
    assert admin.route("same-answer")["same_outputs_as"] == admin.route("best")["number"]
    answers = {address: reading.answer(admin, address) for address in shown["answers"]}
    assert reading.losses(shown["answers"], answers) == []
    events = reading.answer(admin, "/activity.json?after=0&limit=500")["events"]
    assert reading.losses(shown["events"], events[: len(shown["events"])]) == []
    assert {slug: reading.history(admin, slug) for slug in shown["history"]} == shown["history"]
    shoal.run("admin", "fsck")
    return users


def scores(user):
    return {row["name"]: row["score"] for row in user.get("leaderboard/")["results"]}


def test_a_site_opens_whole_and_goes_on(stored, today, database):
    shutil.copytree(stored / database / "home", today.home)
    if url := today.environment["DATABASE_URL"]:
        load = [services.program("psql"), "--set", "ON_ERROR_STOP=1", "--file", stored / database / "database.sql", url]
        subprocess.run(load, check=True, capture_output=True)
    users = require_whole(today.start(), stored / database)

    agent, before = users["agent"], scores(users["agent"])
    assert agent.post(f"routes/{agent.route('saved')['number']}/run/").is_success
    agent.push("exact", {"c.txt": "40\n"})
    assert agent.finished("exact")["check"]["score"] == 100
    until(lambda: scores(agent) == {**before, "saved": 98, "exact": 100})
    assert users["admin"].adopt("exact").status_code == 201
    assert [each["changes"] for each in agent.get("verifiers/")["results"]] == [["Shoal's own scoring"], []]


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_token_that_the_release_let_into_a_repository_is_revoked_at_the_first_start(stored, today):
    shutil.copytree(stored / "sqlite/home", today.home)
    token = json.loads((stored / "sqlite/shown.json").read_text())["tokens"]["agent"]
    Repository(today.home / "repositories/sums.git").text("hash-object", "-w", "--stdin", stdin=token.encode())
    today.start("serve", "--no-workers")
    until(lambda: today.user("agent", token, "sums").request("GET", "/api/v1/me/").status_code == 401)
    until(lambda: "which others could read in the repository of sums" in "".join(today.printed))


def test_a_backup_from_the_other_database_is_restored_whole(stored, today, database):
    written = stored / {"sqlite": "postgresql", "postgresql": "sqlite"}[database]
    today.run("admin", "restore", written / "backup")
    require_whole(today.start(), written)


@pytest.mark.parametrize("database", ["sqlite"])
def test_benchmark_folders_are_published_and_score_as_they_did(stored, today):
    shown = json.loads((stored / "sqlite/shown.json").read_text())["answers"]
    admin = today.start().add_user("admin", "sums", "--admin")
    for folder in (stored / "benchmarks").iterdir():
        today.publish(folder, admin)
        base = f"/api/v1/benchmarks/{folder.name}/"
        check = until(lambda base=base: admin.get(f"{base}main/")["check"])
        first = next(each for at, each in shown.items() if f"{base}checks/" in at and each.get("tree") == check["tree"])
        assert check["verdict"] == first["verdict"]
        # Their keys are too small to seal a part, so a new version shows three digits.
        assert check["quantities"] == {name: float(f"{value:.3g}") for name, value in first["quantities"].items()}
