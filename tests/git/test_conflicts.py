import pytest

from shoal.git import process
from shoal.git.repository import Repository
from tests.support.users import Clone


@pytest.mark.parametrize("version", [(2, 38), (2, 39)])
def test_a_batch_of_merges_gives_each_head_its_own_conflicts(tmp_path, monkeypatch, version):
    monkeypatch.setattr(process, "version", lambda: version)
    (folder := tmp_path / 'odd: "name"').mkdir()
    clone = Clone(folder, "author")
    clone.git("init")
    start = clone.commit({"a": "1", "b é\nc": "1"})

    def child(files):
        clone.git("checkout", "--detach", start)
        return clone.commit(files)

    main = child({"a": "2", "b é\nc": "2"})
    expected = {child({"a": "3"}): ["a"], child({"new": ""}): [], child({"a": "4", "b é\nc": None}): ["a", "b é\nc"]}
    clone.git("checkout", "--orphan", "unrelated")
    expected |= {clone.commit({"a": "5"}): [], start: [], child({"b é\nc": "6"}): ["b é\nc"]}

    assert Repository(folder / ".git").conflicts(main, [*expected, start]) == expected
    assert Repository(folder / ".git").conflicts(main, list(expected)[:3]) == dict(list(expected.items())[:3])
