"""A command that is given the wrong home or storage says so, and changes nothing."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from shoal.accounts.services import find_account
from shoal.benchmarks.models import Benchmark
from shoal.cli.commands import app
from shoal.errors import Refusal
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


def test_of_the_admin_commands_only_adding_a_person_makes_a_site(shoal, tmp_path):
    for command in (["invite"], ["add-token", "ada"], ["hide", "ada"], ["backup", tmp_path / "backup"]):
        assert "holds no site" in shoal.run("admin", *command, status=1).stderr
    assert f"Making a new site, with its home in {shoal.home}" in shoal.run("admin", "add-user", "ada").stderr
    assert shoal.run("admin", "prune").stdout == "Removed nothing.\n"
