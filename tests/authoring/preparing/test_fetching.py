import shutil
import subprocess
from pathlib import Path

import pytest

from shoal.authoring.preparing import prepare
from tests.authoring.preparing.file_server import serving
from tests.authoring.preparing.stand_ins import FILES, contents, official_expecting, set_key, stand_ins, zeros_figures
from verifiers.benchmark.folder import check_entries, scan
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    return stand_ins(tmp_path_factory.mktemp("right"), seed=0)


@pytest.fixture(scope="module")
def wrong(tmp_path_factory):
    return stand_ins(tmp_path_factory.mktemp("wrong"), seed=1)


@pytest.fixture
def server(right):
    with serving(contents(right)) as server:
        yield server


@pytest.fixture
def folder(right, server, tmp_path):
    return official_expecting(right, tmp_path, server.url)


def inputs(folder):
    return {Path(name).name: (folder / name).read_bytes() for name in FILES}


def test_downloaded_files_move_into_place_and_leave_nothing_else(folder, right):
    before = contents(folder)
    assert prepare(folder) == FILES
    assert inputs(folder) == contents(right)
    assert contents(folder).keys() - before.keys() == {"data", "evaluator", *FILES}
    assert check_entries(load(folder), scan(folder))


def test_a_prepared_folder_downloads_nothing(folder, server):
    prepare(folder)
    server.asked.clear()
    assert prepare(folder) == []
    assert server.asked == []


def test_an_interrupted_download_stays_out_of_sight_and_is_carried_on(folder, server, right):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    entries = scan(folder)
    server.script = [{}, {}, {"cut": 5000}, *[{"status": 503}] * 3]
    with pytest.raises(BenchmarkError, match=r"de_test\.h5ad.*Run the command again"):
        prepare(folder)
    assert scan(folder) == entries
    assert b".preparing" not in subprocess.check_output(["git", "status", "--porcelain"], cwd=folder)

    server.asked.clear()
    assert prepare(folder) == FILES
    assert inputs(folder) == contents(right)
    sizes = {name: len(content) for name, content in server.files.items()} | {"de_test.h5ad": 5000}
    assert dict(server.asked) == {name: f"bytes={size}-" for name, size in sizes.items()}


def test_wrong_files_are_refused_with_both_figures_and_change_nothing(folder, server, right, wrong):
    before = contents(folder)
    server.files = contents(wrong)
    with pytest.raises(BenchmarkError) as refusal:
        prepare(folder)
    found, expected = zeros_figures(wrong)[0], zeros_figures(right)[0]
    assert f"The zeros control has mean_rowwise_rmse {found:.4f}; expected {expected:.4f}." in str(refusal.value)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["de_train.h5ad", "id_map.csv", "de_test.h5ad"])
def test_a_web_page_in_place_of_a_file_is_refused_by_name(folder, server, name):
    before = contents(folder)
    server.files[name] = b"<html>Please sign in</html>"
    with pytest.raises(BenchmarkError, match=f"are not those of perturbation-prediction.*{name}"):
        prepare(folder)
    assert contents(folder) == before


def test_an_address_without_the_files_changes_nothing(folder, server):
    before = contents(folder)
    with pytest.raises(BenchmarkError, match=r"elsewhere/de_train\.h5ad: the server answered 404"):
        prepare(folder, source=server.url + "elsewhere")
    assert contents(folder) == before


@pytest.mark.parametrize("places", [2, 6])
def test_figures_must_agree_to_their_last_stated_decimal(folder, right, places):
    rmse = round(zeros_figures(right)[0], places)
    set_key(folder, "expect", f"{{ zeros = {{ mean_rowwise_rmse = {rmse + 10**-places:.{places}f} }} }}")
    with pytest.raises(BenchmarkError, match="expected"):
        prepare(folder, source=right)
    set_key(folder, "expect", f"{{ zeros = {{ mean_rowwise_rmse = {rmse:.{places}f} }} }}")
    assert prepare(folder, source=right) == FILES


def test_another_address_may_lack_its_slash_and_carry_a_query(folder, server):
    server.files = {f"mirror/{name}?raw=1": content for name, content in server.files.items()}
    assert prepare(folder, source=server.url + "mirror?raw=1") == FILES


def test_files_are_copied_from_a_flat_folder_or_from_a_prepared_one(folder, server, right, tmp_path):
    second = Path(shutil.copytree(folder, tmp_path / "second"))
    assert prepare(folder, source=str(right)) == FILES
    assert prepare(second, source=folder) == FILES
    assert inputs(folder) == inputs(second) == contents(right)
    assert server.asked == []


def test_a_file_that_ships_with_the_benchmark_is_used_beside_the_downloads(folder, right):
    set_key(folder, "files", '["data/de_train.h5ad", "evaluator/de_test.h5ad"]')
    with pytest.raises(BenchmarkError, match=r"data/id_map\.csv, in neither the folder nor prepare\.files"):
        prepare(folder)
    (folder / "data").mkdir()
    shutil.copy(right / "id_map.csv", folder / "data")
    assert prepare(folder) == ["data/de_train.h5ad", "evaluator/de_test.h5ad"]


def test_wrong_files_put_in_place_by_hand_are_replaced_only_on_request(folder, right, wrong):
    prepare(folder)
    for name in FILES:
        shutil.copy(wrong / Path(name).name, folder / name)
    with pytest.raises(BenchmarkError, match=r"holds the wrong files\. The zeros control"):
        prepare(folder)
    assert inputs(folder) == contents(wrong)
    assert prepare(folder, source=right) == FILES
    assert inputs(folder) == contents(right)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{tmp}/nowhere", "nowhere is not a folder"),
        ("{tmp}", "lacks de_train.h5ad, id_map.csv and de_test.h5ad"),
        ("file://{tmp}", "Give an http:// or https:// address, or a folder"),
    ],
)
def test_a_source_that_cannot_serve_is_named_and_changes_nothing(folder, tmp_path, source, message):
    before = contents(folder)
    with pytest.raises(BenchmarkError, match=message):
        prepare(folder, source=source.format(tmp=tmp_path))
    assert contents(folder) == before


def test_a_key_is_never_fetched_under_a_public_name(folder):
    set_key(folder, "files", str([*FILES, "data/de_test.h5ad"]))
    with pytest.raises(BenchmarkError, match="would come from the same address"):
        prepare(folder)


def test_trailing_zeros_count_as_stated_decimals(folder, right):
    set_key(folder, "expect", f"{{ zeros = {{ mean_rowwise_rmse = {zeros_figures(right)[0]:.1f}00000 }} }}")
    with pytest.raises(BenchmarkError, match=r"expected \d\.\d00000\."):
        prepare(folder, source=right)
