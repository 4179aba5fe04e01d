import os
import shutil

import pytest

from shoal.files import cache, store
from shoal.files.config import storage_from_url
from shoal.sandbox import trees


@pytest.fixture
def remote(settings, tmp_path, monkeypatch):
    """Storage is elsewhere, and the cache holds two files of ten bytes."""
    settings.CACHE, settings.CACHE_BYTES = tmp_path / "cache", 25
    monkeypatch.setattr(store, "local_path", lambda digest: None)
    return [store.put_bytes(bytes([number]) * 10).digest for number in range(4)]


def test_the_cache_drops_what_was_used_longest_ago_but_nothing_in_use(remote, settings, tmp_path):
    held = cache.lay_out([("file", remote[0])], tmp_path / "held")
    for number in (1, 2, 3):
        with cache.scratch("test") as folder:
            assert (cache.lay_out([("file", remote[number])], folder) / "file").read_bytes() == bytes([number]) * 10
    assert {f"sha256:{path.name}" for path in settings.CACHE.iterdir()} == {remote[0], remote[3]}
    assert (held / "file").stat().st_nlink == 2


def test_a_damaged_file_is_not_cached(remote, settings, tmp_path, monkeypatch):
    open_blob = store.open_blob
    monkeypatch.setattr(store, "open_blob", lambda digest: open_blob(remote[1]))
    with pytest.raises(OSError, match="is damaged"):
        cache.lay_out([("file", remote[0])], tmp_path / "job")
    assert not list(settings.CACHE.iterdir())


@pytest.mark.parametrize("url", ["s3://", "bucket", "s3://b?regoin=x", "file://host/x"])
def test_a_mistyped_storage_address_is_refused(url, tmp_path):
    with pytest.raises(ValueError, match="SHOAL_STORAGE_URL"):
        storage_from_url(url, tmp_path)


def test_another_machines_scratch_folder_stays_although_its_process_is_unknown_here(settings, tmp_path, monkeypatch):
    settings.SCRATCH = tmp_path / "scratch"
    live = cache.new_scratch("live")
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: 2**22 + 1)  # Above any that the kernel gives.
        cache.new_scratch("dead")
        patch.setattr("socket.gethostname", lambda: "another")
        theirs, old = cache.new_scratch("publishing"), cache.new_scratch("old")
    os.utime(old, (0, 0))
    cache.clear_abandoned_scratch()
    assert set(settings.SCRATCH.iterdir()) == {live, theirs}


@pytest.mark.parametrize("rival_takes", ["everything", "one entry"])
def test_two_may_clear_one_abandoned_folder_at_once(tmp_path, monkeypatch, rival_takes):
    (tmp_path / "job/output").mkdir(parents=True)
    for name in ("a", "b", "output/c"):
        (tmp_path / "job" / name).touch()
    walk = trees.walk

    def overtaken(root):
        for entry in walk(root):
            if rival_takes == "everything":
                shutil.rmtree(root, ignore_errors=True)
            elif entry.name == "c":
                (root / "output/c").unlink()
            yield entry

    monkeypatch.setattr(trees, "walk", overtaken)
    trees.remove_tree(tmp_path / "job")
    assert not (tmp_path / "job").exists()
