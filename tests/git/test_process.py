import asyncio
import os
from contextlib import aclosing

import psutil
import pytest

from shoal.git import process
from shoal.git.repository import Repository


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "a.git")
    made.create()
    return made


@pytest.fixture
def started():
    """The processes that the test has started, and that have not been waited for."""
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before


def streamed(repository, *arguments, **options):
    async def read():
        return b"".join([chunk async for chunk in process.streaming(repository.path, *arguments, **options)])

    return asyncio.run(read())


def test_a_stream_is_whole_or_raises(repository):
    content = os.urandom(1 << 20)
    blob = repository.text("hash-object", "-w", "--stdin", stdin=content)
    assert streamed(repository, "cat-file", "blob", blob) == content
    with pytest.raises(process.GitError, match="status 128"):
        streamed(repository, "cat-file", "blob", "1" * 40)


def test_a_reader_that_leaves_early_ends_git(repository, started):
    blob = repository.text("hash-object", "-w", "--stdin", stdin=bytes(8 << 20))

    async def leave():
        async with aclosing(process.streaming(repository.path, "cat-file", "blob", blob)) as chunks:
            await anext(chunks)
            assert len(started()) == 1

    asyncio.run(leave())
    assert not started()


def test_a_silent_git_is_ended(repository, started):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as never, os.fdopen(writing, "wb"), pytest.raises(TimeoutError):
        streamed(repository, "cat-file", "--batch", stdin=never, silent_seconds=0.05)
    assert not started()


def test_git_is_told_to_flush_objects_and_refs(repository):
    assert repository.text("config", "core.fsync").split(",") == ["objects", "reference"]
