"""A command that is given the wrong home or storage says so, and changes nothing."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest
from typer.testing import CliRunner

from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.cli.commands import app
from shoal.core.errors import Refusal
from shoal.flow import refs, upkeep
from shoal.operations.site import require_files


def shoal_says(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.exit_code, done.output


@pytest.fixture
def old_copy(site, settings, tmp_path):
    """The repositories, as they were before an adoption and two pushes."""
    site.checked("adopted", {"a.txt": "60"})
    copy = shutil.copytree(settings.REPOSITORIES, tmp_path / "old")
    site.admin.adopt("adopted").raise_for_status()
    site.agent.push("later", {"a.txt": "61"})
    settings.REPOSITORIES = copy
    return site.visitor.events()


def test_an_old_copy_of_the_repositories_is_not_believed(site, old_copy, tmp_path):
    for command in (
        ("admin", "backup", tmp_path / "backup"),
        ("admin", "fsck", "--repair"),
        ("admin", "prune"),
        ("admin", "hide", "agent"),
        ("doctor",),
    ):
        status, words = shoal_says(*command)
        assert (status, "The repository of sums is out of date" in words) == (1, True), words
    with pytest.raises(refs.OutOfDate):
        upkeep.reconcile(Benchmark.objects.get())
    assert site.visitor.events() == old_copy
    assert not find_account("agent").is_suspended


def test_the_doctor_finds_a_missing_repository(site, settings):
    (settings.REPOSITORIES / "sums.git").rename(settings.REPOSITORIES / "other.git")
    checks = {each["check"]: each for each in json.loads(shoal_says("doctor", "--json")[1])["checks"]}
    assert checks["repositories"]["state"] == "failed"
    assert "The repository of sums is missing" in checks["repositories"]["detail"]


def test_another_sites_storage_is_refused(site, settings, tmp_path):
    require_files()
    other = {"BACKEND": "shoal.files.folder.FolderStorage", "OPTIONS": {"location": tmp_path / "other"}}
    settings.STORAGES = settings.STORAGES | {"default": other}
    with pytest.raises(Refusal, match="SHOAL_STORAGE_URL"):
        require_files()


@pytest.mark.long
def test_of_the_admin_commands_only_adding_a_person_makes_a_site(shoal, tmp_path):
    for command in (["invite"], ["add-token", "ada"], ["hide", "ada"], ["backup", tmp_path / "backup"]):
        assert f"{shoal.home}/shoal.sqlite3 holds no site" in shoal.run("admin", *command, status=1).stderr
    assert f"Making a new site, with its home in {shoal.home}" in shoal.run("admin", "add-user", "ada").stderr
    assert shoal.run("admin", "prune").stdout == "Removed nothing.\n"


def test_a_file_is_no_place_for_a_backup(site, tmp_path):
    (tmp_path / "notes").write_text("mine")
    status, words = shoal_says("admin", "backup", tmp_path / "notes")
    assert (status, "notes is a file" in words, (tmp_path / "notes").read_text()) == (1, True, "mine")


def test_the_records_are_private_in_a_home_that_is_open_to_all(shoal, tmp_path):
    database = shoal.home / "shoal.sqlite3"

    def modes_after(*command):
        shoal.run("admin", *command)
        with closing(sqlite3.connect(database)) as reader:
            reader.execute("SELECT 1 FROM django_migrations")
            return [stat.S_IMODE(path.stat().st_mode) for path in shoal.home.glob("shoal.sqlite3*")]

    shoal.home.mkdir(exist_ok=True)
    shoal.home.chmod(0o755)
    assert modes_after("add-user", "ada") == [0o600] * 3
    database.chmod(0o644)
    assert modes_after("add-user", "bo") == [0o600] * 3
    shoal.run("admin", "backup", tmp_path / "backup")
    database.unlink()
    assert modes_after("restore", tmp_path / "backup") == [0o600] * 3


def test_what_is_no_database_keeps_its_mode(shoal, tmp_path):
    (notes := tmp_path / "notes").write_text("Not a database.\n" * 100)
    notes.chmod(0o644)
    shoal.environment["DATABASE_URL"] = f"sqlite:///{notes}"
    assert "not a database" in shoal.run("admin", "add-user", "ada", status=1).stderr
    assert stat.S_IMODE(notes.stat().st_mode) == 0o644
