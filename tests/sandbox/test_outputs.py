import os

import pytest

from shoal.sandbox import BadOutput, MissingOutput, open_output, remove_tree
from shoal.sandbox.trees import walk


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "key.csv").write_text("the answers")
    folder = tmp_path / "out"
    (folder / "results").mkdir(parents=True)
    (folder / "results" / "prediction.csv").write_text("id,value")
    (folder / "soft.csv").symlink_to(tmp_path / "elsewhere" / "key.csv")
    (folder / "dangling.csv").symlink_to("nothing")
    (folder / "door").symlink_to(tmp_path / "elsewhere")
    (folder / "hard.csv").hardlink_to(tmp_path / "elsewhere" / "key.csv")
    os.mkfifo(folder / "pipe.csv")
    return folder


@pytest.mark.parametrize("name", ["results/prediction.csv", "./results//prediction.csv"])
def test_a_regular_file_opens(folder, name):
    with open_output(folder, name) as file:
        assert file.read() == b"id,value"


@pytest.mark.parametrize("name", ["absent.csv", "results/absent.csv", "absent/prediction.csv", "x" * 300])
def test_a_missing_output_is_named(folder, name):
    with pytest.raises(MissingOutput, match=f"did not write {name}"):
        open_output(folder, name)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("soft.csv", "soft.csv is a symbolic link"),
        ("dangling.csv", "dangling.csv is a symbolic link"),
        ("door/key.csv", "door is a symbolic link"),
        ("hard.csv", "hard.csv is a hard link"),
        ("pipe.csv", "pipe.csv is a named pipe"),
        ("pipe.csv/inner.csv", "pipe.csv is a named pipe"),
        ("results", "results is a folder"),
        ("results/prediction.csv/inner.csv", "results/prediction.csv is a file"),
        ("../elsewhere/key.csv", "inside the output folder"),
        ("/results/prediction.csv", "inside the output folder"),
        ("", "inside the output folder"),
    ],
)
def test_anything_else_is_refused_with_the_reason(folder, name, reason):
    with pytest.raises(BadOutput, match=reason):
        open_output(folder, name)


def test_removing_a_tree_follows_no_link(folder, tmp_path):
    (folder / "results").chmod(0o500)
    remove_tree(folder / "door")
    (folder / "results2").symlink_to(tmp_path / "elsewhere")
    remove_tree(folder)
    remove_tree(folder)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["elsewhere", "key.csv"]


def test_a_walk_finds_its_way_back_from_a_folder_that_was_moved(tmp_path):
    for name in ("a", "b"):
        (tmp_path / "top" / name).mkdir(parents=True)
        (tmp_path / "top" / name / f"in-{name}").touch()
    entries = walk(tmp_path)
    first = next(entries).name
    (tmp_path / "top" / first[-1]).rename(tmp_path / "moved")
    assert {first, *(entry.name for entry in entries)} == {"top", "a", "b", "in-a", "in-b"}
