"""What is not an outage must not be waited for, and what a living git holds must not be taken from it."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError
from django.db import DatabaseError, connection, transaction

from shoal.git import leftovers, process
from shoal.git.repository import Repository
from shoal.recovery import outages
from tests.support.users import until


def test_a_bad_query_is_no_outage(db):
    with pytest.raises(DatabaseError) as raised, transaction.atomic():
        connection.cursor().execute("SELECT * FROM no_such_table")
    assert outages.behind(raised.value) is None


@pytest.mark.parametrize(("status", "outage"), [(503, "storage"), (403, "storage"), (404, None), (400, None)])
def test_a_bucket_that_answers_is_out_only_if_it_refuses_to_serve(status, outage):
    error = RuntimeError("The upload failed.")
    error.__cause__ = ClientError({"ResponseMetadata": {"HTTPStatusCode": status}}, "PutObject")
    assert outages.behind(error) == outage


def test_a_lock_stays_while_its_git_lives(tmp_path):
    repository = Repository(tmp_path / "some.git")
    repository.create()
    commit = repository.commit(repository.text("mktree"), parents=[], message="Start", author="ada")
    command, environment = ["git", "update-ref", "--stdin"], process.environment(repository.path)
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
        os.write(git.stdin.fileno(), f"start\nupdate refs/heads/a/b {commit}\nprepare\n".encode())
        assert [git.stdout.readline() for _ in range(2)] == [b"start: ok\n", b"prepare: ok\n"]
        assert leftovers.clear(repository.path, older_than=0) == []
        git.kill()
    assert not repository.move("a/b", old="", new=commit)

    assert leftovers.clear(repository.path, older_than=3600) == []
    assert leftovers.clear(repository.path, older_than=0) == [repository.path / "refs/heads/a/b.lock"]
    assert repository.move("a/b", old="", new=commit)


def test_a_lock_stays_while_its_git_lives_on_another_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(leftovers.psutil, "process_iter", list)
    repository = Repository(tmp_path / "some.git")
    repository.create()
    commit = repository.commit(repository.text("mktree"), parents=[], message="Start", author="ada")
    reading, writing = os.pipe()
    with (
        ThreadPoolExecutor() as pool,
        os.fdopen(reading, "rb") as source,
        os.fdopen(writing, "wb", buffering=0) as sink,
    ):
        git = pool.submit(process.run, repository.path, "update-ref", "--stdin", stdin=source)
        sink.write(f"start\nupdate refs/heads/a {commit}\nprepare\n".encode())
        until((repository.path / "refs/heads/a.lock").exists)
        assert leftovers.clear(repository.path, older_than=0) == []
        sink.write(b"commit\n")
        sink.close()
        git.result()
    assert repository.branches() == {"a": commit}
