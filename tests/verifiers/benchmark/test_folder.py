import hashlib
import os
import shutil

import pytest

from tests.verifiers.tiny import spec_of
from verifiers.benchmark.folder import Entry, check_entries, scan
from verifiers.errors import BenchmarkError

PATHS = ["README.md", "benchmark.toml", "data/id_map.csv", "data/train.h5ad", "evaluator/truth.h5ad"]


def entry(path, **fields):
    digest = f"sha256:{hashlib.sha256(path.encode()).hexdigest()}"
    return Entry(**{"path": path, "digest": digest, "size": 1} | fields)


def test_only_the_parts_of_a_benchmark_are_listed(tiny):
    for path in ("notes.txt", "cases/a", "data/.DS_Store", "starter/.git/HEAD", "evaluator/__pycache__/a.pyc"):
        (tiny.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (tiny.folder / path).touch()
    (tiny.folder / "starter/run.sh").write_bytes(b"true")
    (tiny.folder / "starter/run.sh").chmod(0o755)
    entries = scan(tiny.folder)
    assert [entry.path for entry in entries] == [*PATHS, "starter/run.sh"]
    digest = f"sha256:{hashlib.sha256(b'true').hexdigest()}"
    assert entries[-1] == Entry(path="starter/run.sh", digest=digest, size=4, executable=True)
    assert check_entries(spec_of(), entries) is True


def test_a_link_inside_the_folder_counts_as_its_target(tiny):
    (tiny.folder / "evaluator/rows.csv").symlink_to("../data/id_map.csv")
    digests = {entry.path: entry.digest for entry in scan(tiny.folder)}
    assert digests["evaluator/rows.csv"] == digests["data/id_map.csv"]


@pytest.mark.parametrize(
    ("link", "target", "message"),
    [
        ("data/out", "../../outputs", "leaves the benchmark folder"),
        ("data/key", "../evaluator/truth.h5ad", "is public, but links to evaluator/"),
        ("starter", "evaluator", "is public, but links to evaluator/"),
        ("data/card", "../CARD.md", "is public, but links to evaluator/ or CARD.md"),
        ("data/again", ".", "links to a folder that holds it"),
        ("data/gone", "nothing", "broken link"),
        ("data/self", "self", "broken link"),
    ],
)
def test_a_dangerous_link_is_refused(tiny, link, target, message):
    (tiny.folder / "CARD.md").touch()
    (tiny.folder / link).symlink_to(target)
    with pytest.raises(BenchmarkError, match=message):
        scan(tiny.folder)


def test_a_pipe_is_refused_without_being_opened(tiny):
    os.mkfifo(tiny.folder / "data/pipe")
    with pytest.raises(BenchmarkError, match="not a regular file"):
        scan(tiny.folder)


@pytest.mark.parametrize("path", ["data/copy.h5ad", "starter/copy"])
def test_a_public_copy_of_the_key_is_refused(tiny, path):
    (tiny.folder / "starter").mkdir()
    shutil.copy(tiny.key, tiny.folder / path)
    with pytest.raises(BenchmarkError, match="copy of the answer key"):
        check_entries(spec_of(), scan(tiny.folder))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (entry("data/../x"), "inside the folder"),
        (entry("/data/x"), "inside the folder"),
        (entry("data//x"), "inside the folder"),
        (entry("data/a\\b"), "backslash"),
        (entry("data/a\nb"), "not text"),
        (entry("starter/.git/config"), "goes through .git"),
        (entry("starter/sub/.GIT./config"), "goes through .git"),
        (entry("data/" + "x" * 256), "too long"),
        (entry("other/x"), "no part of a benchmark"),
        (entry("starter"), "no part of a benchmark"),
        (entry("README.md"), "listed twice"),
        (entry("data/id_map.csv/x"), "both as a file and as a folder"),
        (entry("data/x", digest="sha256:../x"), "64 lower-case hex digits"),
        (entry("data/x", size=-1), "out of range"),
        (entry("data/x", digest=entry("README.md").digest, size=2), "does not fit its digest"),
    ],
)
def test_an_unsound_manifest_is_refused(extra, message):
    with pytest.raises(BenchmarkError, match=message):
        check_entries(spec_of(), [*map(entry, PATHS), extra])


@pytest.mark.parametrize("missing", ["README.md", "evaluator/truth.h5ad"])
def test_a_missing_file_is_named(missing):
    with pytest.raises(BenchmarkError, match=missing):
        check_entries(spec_of(), [entry(path) for path in PATHS if path != missing])


def test_a_benchmark_that_can_be_prepared_awaits_its_data():
    spec = spec_of('[prepare]\nkind = "simulate"\ngenerator = "perturbation"')
    assert [check_entries(spec, [entry(path) for path in PATHS[:count]]) for count in (2, 4, 5)] == [False, False, True]
