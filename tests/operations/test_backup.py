import json
import shutil
import stat
import sys
import threading

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job, LogChunk, Output
from shoal.core.errors import Refusal
from shoal.files import store
from shoal.operations import backup, manifest, rows
from shoal.operations.backup import back_up
from shoal.operations.fsck import fsck
from shoal.operations.restore import restore
from tests.support import services

pytestmark = pytest.mark.usefixtures("own_storage")


def wipe():
    call_command("flush", interactive=False)
    shutil.rmtree(settings.REPOSITORIES)
    for name, _, _ in list(store.backend().walk()):
        default_storage.delete(name)


def every_row():
    return {name: list(model.objects.order_by("pk").values()) for name, model in rows.tables(apps).items()}


def test_a_restored_site_has_the_same_rows_code_and_outputs(site, tmp_path):
    head = site.checked("größer", {"a.txt": "60"}).head
    LogChunk.objects.create(job=Job.objects.first(), attempt=1, content=b"\0\xff\\x")
    before = every_row()
    back_up(tmp_path / "backup")
    assert stat.S_IMODE((tmp_path / "backup").stat().st_mode) == 0o700
    wipe()
    restore(tmp_path / "backup")
    assert every_row() == before
    assert fsck() == []
    assert site.agent.clone().remote("größer") == head
    site.checked("later", {"a.txt": "70"})
    assert site.agent.route("later")["check"]["score"] == 100


def test_the_backup_of_an_emptied_site_does_not_replace_the_last_good_one(site, tmp_path):
    made = back_up(tmp_path / "backup")
    wipe()
    with pytest.raises(Refusal, match="that this site lacks"):
        back_up(tmp_path / "backup")
    assert restore(tmp_path / "backup") == made
    assert back_up(tmp_path / "backup").repositories == ["sums"]


def test_what_happens_during_a_backup_leaves_no_trace_and_running_jobs_are_queued_again(site, tmp_path, monkeypatch):
    clone = site.agent.push("early", {"a.txt": "60"})
    early, dump = clone.head, rows.dump
    assert jobs.start(Job.objects.get(state="queued"))

    def push():
        clone.commit({"a.txt": "61"})
        clone.git("push", "origin", "HEAD:early", "HEAD:refs/heads/late")

    def dump_then_push(model, path):
        monkeypatch.setattr(rows, "dump", dump)
        count = dump(model, path)
        (pusher := threading.Thread(target=push)).start()
        pusher.join()
        return count

    monkeypatch.setattr(rows, "dump", dump_then_push)
    back_up(tmp_path / "backup")
    assert site.agent.route("late")
    wipe()
    restore(tmp_path / "backup")
    assert fsck() == []
    assert (clone.remote("early"), clone.remote("late")) == (early, None)
    assert site.agent.route("early")["job"]["state"] == "queued"
    site.work()
    assert site.agent.route("early")["check"]["score"] == 90


def test_a_second_backup_fetches_only_what_is_new_and_the_first_outlives_its_failure(site, tmp_path, monkeypatch):
    folder, fetched, open_blob = tmp_path / "backup", [], store.open_blob
    first = back_up(folder)
    new = site.agent.upload(b"new")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(backup, "_copy", lambda *_: 1 / 0)
        back_up(folder)
    assert [path.name for path in folder.glob("snapshot-*")] == [first.snapshot]
    assert json.loads((folder / manifest.NAME).read_text())["snapshot"] == first.snapshot
    monkeypatch.setattr(store, "open_blob", lambda digest: fetched.append(digest) or open_blob(digest))
    second = back_up(folder)
    assert fetched == [new]
    assert [path.name for path in folder.glob("snapshot-*")] == [second.snapshot]


def test_a_file_that_the_site_has_lost_is_named_and_the_rest_is_saved(site, tmp_path):
    lost = Output.objects.get().digest
    default_storage.delete(store.name_of(lost))
    made = back_up(tmp_path / "backup")
    assert made.lacking == [lost]
    assert made.files == len(list(tmp_path.glob("backup/files/*/*"))) > 5


def test_a_backup_keeps_out_of_other_folders(site, tmp_path):
    with pytest.raises(Refusal, match="something other than a backup"):
        back_up(site.benchmark)
    with pytest.raises(Refusal, match="inside the site"):
        back_up(settings.HOME / "backup")


def test_restoring_refuses_a_used_site_and_a_bad_backup_and_can_be_tried_again(site, tmp_path, monkeypatch):
    good = tmp_path / "good"
    made = back_up(good)

    def refused(words, name=None, content=None):
        shutil.rmtree(copy := tmp_path / "copy", ignore_errors=True)
        shutil.copytree(good, copy)
        if name:
            (copy / name).write_text(content) if content else (copy / name).unlink()
        with pytest.raises(Refusal, match=words):
            restore(copy)

    refused("database is not empty")
    call_command("flush", interactive=False)
    refused("repositories is not empty")
    (settings.REPOSITORIES / "sums.git").rename(tmp_path / "moved")
    for other in settings.REPOSITORIES.glob("*.git"):
        shutil.rmtree(other)
    refused("Storage is not empty")
    wipe()
    later = made.model_copy(update={"migrations": [*made.migrations, ("jobs", "0099_later")], "release": "9.0"})
    refused("no complete backup", manifest.NAME)
    refused("cannot be read", manifest.NAME, "{")
    refused(r"later release, Shoal 9\.0", manifest.NAME, later.model_dump_json())
    refused(r"sums\.pack has changed", f"{made.snapshot}/sums.pack", "x")
    refused("is missing", next(good.glob("files/*/*")).relative_to(good))
    assert not list(store.backend().walk())

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(rows, "load", lambda *_: 1 / 0)
        restore(good)
    assert not [*store.backend().walk(), *settings.REPOSITORIES.iterdir(), *settings.HOME.glob("restoring")]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(rows, "load", lambda *_: sys.exit())
        restore(good)
    restore(good)
    assert fsck() == []


@pytest.mark.parametrize("stack", ["sqlite", "postgresql"])
def test_a_restore_that_is_refused_half_way_leaves_no_site(site, shoal, tmp_path, stack, request):
    made = back_up(folder := tmp_path / "backup")
    shutil.copyfile(folder / made.snapshot / "sums.pack", folder / made.snapshot / "jobs_job.jsonl.gz")
    parts = made.parts | {"jobs_job.jsonl.gz": made.parts["sums.pack"]}
    (folder / manifest.NAME).write_text(made.model_copy(update={"parts": parts}).model_dump_json())
    if stack == "postgresql":
        if not services.program("postgres"):
            pytest.skip("This needs postgres")
        request.addfinalizer((server := services.Postgres().start()).__exit__)
        shoal.environment["DATABASE_URL"] = services.new_database(server.url)
    assert "gzip" in shoal.run("admin", "restore", folder, status=1).stderr
    assert [path.name for path in shoal.home.rglob("*") if path.is_file()] == ["secret-key"]
    assert "holds no site" in shoal.run("admin", "fsck", status=1).stderr


def test_a_site_moves_to_the_other_stack_and_back(site, shoal, scaled_stack, tmp_path):
    site.checked("better", {"a.txt": "60"})
    before = every_row()
    back_up(tmp_path / "there")
    other = services.new_site(scaled_stack)
    shoal.environment |= other if connection.vendor == "sqlite" else dict.fromkeys(other, "")
    assert "Restored 1 benchmark" in shoal.run("admin", "restore", tmp_path / "there").stdout
    assert json.loads(shoal.run("admin", "fsck", "--json").stdout) == {"ok": True, "problems": []}
    shoal.run("admin", "backup", tmp_path / "back")
    wipe()
    restore(tmp_path / "back")
    assert every_row() == before
