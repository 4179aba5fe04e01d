"""Storage grows with what is new, and a worker gets its tree wherever it runs."""

import random
import threading

import pytest
from django.conf import settings
from django.db import connection

from shoal.apps.benchmarks.models import repository_of
from shoal.apps.checks.models import Check
from shoal.apps.trees.models import Parcel
from shoal.apps.trees.sending import tend_parcels
from shoal.files import store
from shoal.git.repository import Repository

MB = 1 << 20


def stored_bytes():
    repositories = sum(path.stat().st_size for path in settings.REPOSITORIES.rglob("*") if path.is_file())
    return repositories + sum(size for _, size, _ in store.backend().walk())


@pytest.fixture
def heavy(site):
    """A clone of a main that holds 5 MB."""
    clone = site.admin.clone()
    clone.commit({"weights.bin": random.Random(0).randbytes(5 * MB)})
    clone.git("push", "origin", "main")
    site.work()
    return clone


def test_small_pushes_onto_a_large_main_add_little(site, heavy):
    before = stored_bytes()
    for number in range(3):
        heavy.commit({"a.txt": f"6{number}\n"})
        heavy.git("push", "origin", f"HEAD:refs/heads/try-{number}")
    site.work()
    assert site.visitor.route("try-2")["check"]["score"] == 92
    assert stored_bytes() - before < MB / 10


def test_a_large_file_that_packs_well_is_stored_packed(site):
    before = stored_bytes()
    site.checked("zeros", {"zeros.bin": bytes(20 * MB)})
    assert stored_bytes() - before < MB / 2


def test_versions_of_a_large_file_are_packed_together(heavy):
    repository, before = repository_of("sums"), stored_bytes()
    for number in range(2):
        heavy.commit({"weights.bin": (heavy.folder / "weights.bin").read_bytes() + b"%d\n" % number})
        heavy.git("push", "origin", "HEAD:refs/heads/grows")
    assert repository.is_untidy()
    repository.tidy()
    assert not repository.is_untidy()
    assert stored_bytes() - before < MB / 10


def test_a_worker_without_the_repositories_is_sent_the_tree_and_nothing_stays(site, monkeypatch):
    monkeypatch.setattr(Repository, "holds", lambda self, sha: False)
    done = threading.Event()

    def web_node():
        while not done.wait(0.02):
            tend_parcels()
        tend_parcels()
        connection.close()

    (node := threading.Thread(target=web_node)).start()
    try:
        site.checked("far", {"a.txt": "61\n"})
    finally:
        done.set()
        node.join()
    check = Check.objects.latest("id")
    assert (check.score, check.flags) == (91, ["Its answer.txt is the committed file 'a.txt'."])
    assert not Parcel.objects.exists()
    assert not [name for name, _, _ in store.backend().walk() if name.startswith(store.PARCELS)]
