import pytest

from shoal.authoring.editing_toml import edit, put
from tests.verifiers.tiny import ROWWISE
from verifiers.errors import BenchmarkError


def retitle(document):
    put(document, {"title": "New"})


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_an_edit_keeps_comments_line_ends_permissions_and_links(tmp_path, encoding, newline):
    real = tmp_path / "real.toml"
    real.write_text(ROWWISE.replace('"Tiny"', '"Tiny"  # why'), encoding=encoding, newline=newline)
    real.chmod(0o640)
    (tmp_path / "benchmark.toml").symlink_to(real)
    before = real.read_bytes()
    assert edit(tmp_path, retitle)
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (before.replace(b'"Tiny"', b'"New"'), 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["benchmark.toml", "real.toml"]


def test_an_invalid_result_is_not_written(tmp_path):
    (path := tmp_path / "benchmark.toml").write_text(ROWWISE)
    with pytest.raises(BenchmarkError, match=r"would break it\.\n.*job.timeout_s"):
        edit(tmp_path, lambda document: put(document["job"], {"timeout_s": -1}))
    assert path.read_text() == ROWWISE


def test_a_change_made_meanwhile_is_not_overwritten(tmp_path):
    (path := tmp_path / "benchmark.toml").write_text(ROWWISE)
    with pytest.raises(BenchmarkError, match="just changed it"):
        edit(tmp_path, lambda document: (retitle(document), path.write_text(ROWWISE + "# mine")))
    assert path.read_text().endswith("# mine")
