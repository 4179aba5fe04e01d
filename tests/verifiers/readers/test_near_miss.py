import pytest

from shoal.authoring.making.source import read_obs
from shoal.runner.outputs import left_instead
from tests.support.sums import write
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable
from verifiers.readers.files import require_given
from verifiers.readers.outputs import find_outputs

NAME = "prediction.h5ad"


def problem(folder, names=(NAME,)):
    with pytest.raises(InvalidOutputs) as invalid:
        find_outputs(folder, names, [NAME])
    return invalid.value.problems[0]


@pytest.mark.parametrize(
    "left",
    [
        "results/prediction.h5ad",
        "a/b/prediction.csv",
        "Prediction.H5AD",
        "predictions.h5ad",
        "prediction.npy",
        "out.h5ad",
    ],
)
def test_a_missing_output_is_named_with_what_was_left_for_it(tmp_path, left):
    write(tmp_path, {left: "", "prediction.py": "", "notes.txt": ""})
    assert problem(tmp_path) == f"{NAME} is missing. There is {left!r}. If that is it, save it as {NAME}."


@pytest.mark.parametrize("marker", [".zgroup", "prediction.zarr/zarr.json", f"{NAME}/.zgroup", "out/x.zarr/.zgroup"])
def test_a_zarr_store_is_called_one(tmp_path, marker):
    assert "is a Zarr store" in problem(write(tmp_path, {marker: "{}"}))


def test_neither_another_output_nor_what_a_link_leads_to_is_a_near_miss(tmp_path):
    outputs = write(tmp_path / "outputs", {"prediction2.h5ad": ""})
    (outputs / "link").symlink_to(write(tmp_path / "hidden", {NAME: ""}))
    assert problem(outputs, [NAME, "prediction2.h5ad"]) == f"{NAME} is missing."


def test_a_path_that_a_person_gave_is_named_with_its_neighbour(tmp_path):
    write(tmp_path, {"screen.zarr/.zgroup": "{}", "predictions.h5ad": ""})
    with pytest.raises(Unreadable, match=r"Did you mean 'predictions\.h5ad'"):
        require_given(tmp_path / NAME)
    for name in ("screen.zarr", "screen.h5ad"):
        with pytest.raises(BenchmarkError, match="is a Zarr store"):
            read_obs(tmp_path / name)


def test_an_output_in_a_jobs_working_directory_is_pointed_out(tmp_path):
    assert "working directory" in left_instead([tmp_path / "output"], write(tmp_path, {NAME: ""}), NAME, [NAME])
