import os
from pathlib import Path

import pytest
from django.core.files.base import ContentFile

from shoal.core import durable, paths
from shoal.files.folder import FolderStorage
from tests.support import sums


@pytest.fixture
def synced(monkeypatch):
    """For each inode, what it held when it was last synced: a folder's names, or a file's size."""
    held = {}

    def fsync(descriptor):
        status = os.fstat(descriptor)
        held[status.st_ino] = set(os.listdir(descriptor)) if os.path.isdir(descriptor) else status.st_size  # noqa: PTH112, PTH208

    monkeypatch.setattr(os, "fsync", fsync)
    return held


def outlasts_a_power_cut(file: Path, top: Path, synced):
    steps = [step for step in (file, *file.parents) if top in step.parents]
    named = all(step.name in synced.get(step.parent.stat().st_ino, ()) for step in steps)
    return named and synced.get(file.stat().st_ino) == file.stat().st_size


def test_a_stored_file_and_every_name_that_leads_to_it_are_synced(tmp_path, synced):
    storage = FolderStorage(location=tmp_path / "files")
    storage.save("ab/abc", ContentFile(b"content"))
    assert outlasts_a_power_cut(tmp_path / "files/ab/abc", tmp_path, synced)
    storage.move("ab/abc", "aside/abc")
    assert outlasts_a_power_cut(tmp_path / "files/aside/abc", tmp_path, synced)


def test_a_folder_is_synced_throughout_before_it_takes_its_name(tmp_path, synced):
    durable.rename(sums.write(tmp_path / "draft", {"a/b.py": "x = 1"}), tmp_path / "packages")
    assert outlasts_a_power_cut(tmp_path / "packages/a/b.py", tmp_path, synced)


def test_the_secret_key_is_synced(tmp_path, synced):
    paths.secret_key(tmp_path)
    assert outlasts_a_power_cut(tmp_path / "secret-key", tmp_path, synced)
