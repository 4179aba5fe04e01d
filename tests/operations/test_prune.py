import os
import time
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage, storages
from django.db import models
from django.utils import timezone

from shoal.apps.benchmarks.models import Upload, repository_of
from shoal.apps.jobs.backend import environments
from shoal.apps.jobs.models import Output
from shoal.core.errors import Refusal
from shoal.files import pruning, store
from shoal.git import repository as git
from shoal.operations import named, rows
from shoal.operations.fsck import fsck
from shoal.operations.prune import prune
from shoal.runner.packages.environments import in_use

DAY, NO_GRACE = timedelta(days=1), timedelta(seconds=-60)
# Digests of things other than a stored file.
NOT_FILES = {
    "Confirmation.fingerprint",
    "Confirmation.rival_fingerprint",
    "Reseeding.fingerprint",
    "Verifier.digest",
    "Verifier.job_digest",
    "Job.digest",
    "Job.image_digest",
    "Job.image_archive",  # An archive, an asset or a public file names it too.
    "Pin.image_digest",
    "Token.digest",
    "MachineToken.digest",
    "Invitation.digest",
    "Seat.digest",
    "Consent.digest",
    "SentForm.digest",
    "Provenance.fingerprint",
}


def is_stored(digest):
    return default_storage.exists(store.name_of(digest))


def test_every_column_that_could_hold_a_digest_is_classified():
    suspects = {
        f"{model.__name__}.{field.name}"
        for model in rows.tables(apps).values()
        for field in model._meta.concrete_fields
        if field.max_length == len("sha256:") + 64 or "digest" in field.name or isinstance(field, models.FileField)
    }
    assert suspects - NOT_FILES == {f"{model.__name__}.{name}" for model, name in named.FILE_COLUMNS}


def test_only_old_files_that_no_row_names_are_pruned(site, own_storage):
    site.checked("good", {"a.txt": "60"})
    stray = store.put_bytes(b"stray").digest
    default_storage.save("notes.txt", ContentFile(b"Not Shoal's."))
    assert prune(grace=DAY) == []
    assert [each.name for each in prune(grace=NO_GRACE, dry_run=True)] == [stray]
    assert is_stored(stray)
    assert [(each.name, each.bytes) for each in prune(grace=NO_GRACE)] == [(stray, 5)]
    assert not is_stored(stray)
    assert default_storage.exists("notes.txt")
    assert fsck() == []


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_file_that_is_stored_again_as_it_is_pruned_survives(own_storage, monkeypatch, moment):
    digest, backend = store.put_bytes(b"again").digest, storages["default"]
    move = backend.move

    def racing(name, to):
        monkeypatch.setattr(backend, "move", move)
        steps = [lambda: store.put_bytes(b"again"), lambda: move(name, to)]
        for step in steps if moment == "before" else reversed(steps):
            step()

    monkeypatch.setattr(backend, "move", racing)
    pruning.remove(digest, before=time.time() - 60)
    assert store.read(digest) == b"again"


def test_a_file_that_an_interrupted_pruning_left_aside_comes_back(own_storage):
    digest = Output.objects.get().digest
    store.backend().move(store.name_of(digest), f"aside/{digest.removeprefix('sha256:')}")
    assert prune(grace=DAY) == []
    assert is_stored(digest)


def test_an_old_upload_that_became_nothing_is_forgotten_before_its_file(site, own_storage):
    unused = site.owner.upload(b"never used")
    Upload.objects.update(created_at=timezone.now() - 31 * DAY)
    assert unused in [each.name for each in prune(grace=DAY)]
    assert is_stored(unused)
    assert unused in [each.name for each in prune(grace=NO_GRACE)]
    assert fsck() == []
    site.publish()


def test_nothing_is_pruned_from_what_may_be_another_sites_storage(own_storage):
    default_storage.delete(store.name_of(Output.objects.get().digest))
    with pytest.raises(Refusal, match="Storage lacks 1 "):
        prune(grace=NO_GRACE)


def test_environments_go_when_idle_or_over_the_limit_but_never_in_use(settings, tmp_path):
    settings.ENVIRONMENTS, settings.ENVIRONMENTS_BYTES = tmp_path, 1000
    for name, days in {"ancient": 40, "busy": 9, "older": 5, "newer": 2, "fresh": 0}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / ".pins").write_bytes(b"x" * 100)
        os.utime(tmp_path / name, (time.time() - days * 86_400,) * 2)

    def pruned(**options):
        return [path.name for path, _ in environments().prune(**options)]

    with in_use(tmp_path / "busy"):
        assert pruned(dry_run=True) == pruned() == ["ancient"]
        settings.ENVIRONMENTS_BYTES = 300
        assert pruned() == ["older"]
        settings.ENVIRONMENTS_BYTES = 0
        assert pruned() == ["newer"]
    assert sorted(os.listdir(tmp_path)) == ["busy", "fresh"]  # noqa: PTH208


def test_tidying_packs_refs_and_loses_nothing(site, monkeypatch):
    monkeypatch.setattr(git, "_LOOSE_REFS", 3)
    repository, clone = repository_of("sums"), site.agent.push("kept", {"a.txt": "60"})
    assert not repository.is_untidy()
    site.agent.push("gone", {"a.txt": "61"}).git("push", "origin", ":gone")
    refs = repository.text("for-each-ref")
    assert repository.is_untidy()
    repository.tidy()
    assert not repository.is_untidy()
    assert not [path for path in (repository.path / "refs").rglob("*") if path.is_file()]
    assert repository.text("for-each-ref") == refs
    clone.commit({"a.txt": "62"})
    clone.git("push", "origin", "HEAD:kept")
    assert fsck() == []
