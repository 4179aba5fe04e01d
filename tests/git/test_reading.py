"""Commits, trees and diffs, read from a real repository."""

import os

import pytest

from shoal.git import bounded, changes, history, trees
from shoal.git.repository import MergeConflict, Repository


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "a.git")
    made.create()
    return made


def tree(repository, files):
    """Each file is its content, or its mode and content."""
    entries = b""
    for name, file in files.items():
        mode, content = file if isinstance(file, tuple) else ("100644", file)
        blob = repository.text("hash-object", "-w", "--stdin", stdin=content)
        entries += f"{mode} blob {blob}\t{name}\0".encode()
    return repository.text("mktree", "-z", stdin=entries)


def commit(repository, files, *parents, message="Change"):
    return repository.commit(tree(repository, files), parents=parents, message=message, author="ada")


def test_commits_are_listed_newest_first_without_the_excluded(repository):
    first = commit(repository, {}, message="First")
    second = commit(repository, {}, first, message="")
    third = commit(repository, {}, second, message="Größe\n\nWhy.")
    assert [each.subject for each in history.commits(repository, third)] == ["Größe", "", "First"]
    assert [each.sha for each in history.commits(repository, third, exclude=first, skip=1)] == [second]
    found = history.detail(repository, third)
    assert (found.author, found.parents, found.body) == ("ada", (second,), "Why.")


def test_a_date_beyond_the_calendar_is_no_error(repository):
    person = "a <a@example.org> 99999999999999 +0000"
    text = f"tree {tree(repository, {})}\nauthor {person}\ncommitter {person}\n\nLate\n"
    sha = repository.text("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
    assert history.commits(repository, sha)[0].date.year == 1970


def test_only_a_commits_own_id_finds_it(repository):
    one, other = commit(repository, {"a": b"1"}), commit(repository, {"a": b"2"})
    repository.move(one[:7], old="", new=other)
    assert history.matching(repository, one[:7].upper()) == [one]
    for text in ("--all", "HEAD", f"{one}^", one[:6], tree(repository, {"a": b"1"}), "0" * 40):
        assert history.matching(repository, text) == []
    with pytest.raises(ValueError, match="full id"):
        history.commits(repository, "--all")


def test_each_kind_of_change_keeps_its_own_lines(repository):
    kept = b"a line that moves\n" * 9
    old = {"bin": b"\0a", "edit": b"1\n-- 2\n3\n", "gone": b"x\n", "link": b"y\n", "mode": b"m", "old": kept}
    new = {"bin": b"\0b", "edit": b"1\ndiff --git a b\n3", "link": ("120000", b"z"), "mode": ("100755", b"m")}
    base, head = commit(repository, old), commit(repository, {**new, ":new\tname": kept, 'z "q"': b"last\r\n"})
    found = changes.compare(repository, base, head)
    summary = {
        file.path: (file.status, [(line.old, line.new, line.text) for line in file.lines if line.old or line.new])
        for file in found.files
    }
    assert summary == {
        ":new\tname": ("renamed", []),
        "bin": ("modified", []),
        "edit": (
            "modified",
            [(1, 1, "1"), (2, None, "-- 2"), (3, None, "3"), (None, 2, "diff --git a b"), (None, 3, "3")],
        ),
        "gone": ("deleted", [(1, None, "x")]),
        "link": ("replaced", [(1, None, "y"), (None, 1, "z")]),
        "mode": ("modified", []),
        'z "q"': ("added", [(None, 1, "last")]),
    }
    assert (found.additions, found.deletions, found.cut) == (4, 4, False)
    assert [file.path for file in found.files if file.binary or file.mode_changed] == ["bin", "link", "mode"]


def test_a_large_diff_is_cut_and_still_counted(repository, monkeypatch):
    monkeypatch.setattr(changes, "FILES", 3)
    head = commit(repository, {"a": b"x\n" * 3000, "b": b"y" * 5000 + b"\n", "c": b"z\n", "d": b"z\n"})
    found = changes.compare(repository, changes.EMPTY_TREE, head)
    assert [(len(file.lines), file.cut) for file in found.files] == [(1000, True), (2, True), (2, False)]
    assert (found.file_count, found.additions, found.cut) == (4, 3003, True)


def test_a_tree_of_a_billion_files_is_browsed_but_not_compared(repository):
    level = tree(repository, {str(name): b"x" for name in range(10)})
    for _ in range(8):
        level = repository.text("mktree", stdin="".join(f"040000 tree {level}\t{n}\n" for n in range(10)).encode())
    head = repository.commit(level, parents=[], message="Many", author="ada")
    assert changes.compare(repository, changes.EMPTY_TREE, head).too_large
    assert len(trees.listing(repository, trees.find(repository, head, "1/2/3")).entries) == 10


def test_git_is_stopped_when_its_time_is_up(repository, monkeypatch, tmp_path):
    monkeypatch.setattr(bounded, "SECONDS", 0.05)
    os.mkfifo(tmp_path / "never")
    assert bounded.read(repository, "hash-object", str(tmp_path / "never"), limit=100) == bounded.Output(b"", cut=True)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("é\n".encode("utf-8-sig"), trees.Content("é\n")),
        ("é\n".encode("utf-16"), trees.Content("é\n")),
        ("é\n".encode("latin-1"), trees.Content("\ufffd\n", lossy=True)),
        (b"\x89PNG\0", trees.Content(None)),
        (b"a" + "é".encode() * trees.FILE_BYTES, trees.Content("a" + "é" * (trees.FILE_BYTES // 2 - 1), cut=True)),
    ],
    ids=["marked", "utf-16", "latin-1", "binary", "huge"],
)
def test_files_are_read_as_people_save_them(repository, data, expected):
    assert trees.content(repository, trees.find(repository, commit(repository, {"a": data}), "a")) == expected


@pytest.fixture
def git_that_reads_heads_attributes(monkeypatch):
    if not (folder := os.environ.get("GIT_2_45_BIN")):
        pytest.skip("This needs GIT_2_45_BIN, the folder of a git from 2.43 to 2.45")
    monkeypatch.setenv("PATH", folder, prepend=os.pathsep)


def test_mains_attributes_settle_no_conflict(git_that_reads_heads_attributes, repository):
    attributes = {".gitattributes": b"* merge=union\n"}
    base = commit(repository, {**attributes, "run.py": b"one\n"})
    repository.move("main", old="", new=base)
    ours, theirs = (commit(repository, {**attributes, "run.py": line}, base) for line in (b"two\n", b"three\n"))
    with pytest.raises(MergeConflict, match=r"run\.py"):
        repository.merge_tree(ours, theirs)
