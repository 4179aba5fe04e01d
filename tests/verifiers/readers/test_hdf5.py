import os

import h5py
import numpy as np
import pytest

from tests.verifiers.tiny import GUESS, TRUTH, write_h5ad

PREDICTION = "layers/prediction"


def external_link(file, place, key):
    file[place] = h5py.ExternalLink(str(key), "layers/effect")


def external_group(file, place, key):
    file["borrowed"] = h5py.ExternalLink(str(key), "layers")
    file[place] = h5py.SoftLink("/borrowed/effect")


def external_storage(file, place, key):
    with h5py.File(key) as source:
        offset = source["layers/effect"].id.get_offset()
    file.create_dataset(place, TRUTH.shape, TRUTH.dtype, external=[(str(key), offset, TRUTH.nbytes)])


def virtual_dataset(file, place, key):
    layout = h5py.VirtualLayout(TRUTH.shape, TRUTH.dtype)
    layout[:] = h5py.VirtualSource(str(key), "layers/effect", TRUTH.shape)
    file.create_virtual_dataset(place, layout)


@pytest.fixture
def edited(tiny):
    write_h5ad(tiny.prediction, GUESS)
    with h5py.File(tiny.prediction, "r+") as file:
        yield file


def problem(tiny):
    check = tiny.score().check
    assert (check.verdict, check.score, check.quantities) == ("invalid", None, {})
    return check.problems[0]


@pytest.mark.parametrize("place", [PREDICTION, "uns/deep/down"])
@pytest.mark.parametrize(
    ("trick", "name"),
    [
        (external_link, "an external link"),
        (external_group, "an external link"),
        (external_storage, "external storage"),
        (virtual_dataset, "a virtual dataset"),
    ],
)
def test_a_file_that_reads_the_key_is_refused(tiny, edited, trick, name, place):
    edited.pop(place, None)
    trick(edited, place, tiny.key)
    edited.close()
    with h5py.File(tiny.prediction) as trusting:
        np.testing.assert_array_equal(trusting[place][()], TRUTH)
    assert f"has {name} at" in problem(tiny)


def test_a_soft_link_is_refused(tiny, edited):
    edited["uns/alias"] = h5py.SoftLink(f"/{PREDICTION}")
    edited.close()
    assert "has a soft link at '/uns/alias'" in problem(tiny)


def test_a_cycle_of_hard_links_is_harmless(tiny, edited):
    edited["uns/root"], edited["uns/self"] = edited["/"], edited["uns"]
    edited.close()
    assert tiny.score().check == tiny.check(GUESS)


def test_an_attribute_that_is_not_plain_is_never_converted(tiny, edited):
    edited["obs"].attrs["_index"] = edited["obs/_index"].ref
    edited.close()
    assert "has a malformed attribute '_index' at '/obs'" in problem(tiny)


def test_a_symbolic_link_to_the_key_is_refused(tiny):
    tiny.prediction.symlink_to(tiny.key)
    assert "is a symbolic link" in problem(tiny)


def test_an_output_inside_a_linked_folder_is_refused(tiny):
    tiny.configure((tiny.folder / "benchmark.toml").read_text().replace("prediction.h5ad", "out/truth.h5ad"))
    (tiny.outputs / "out").symlink_to(tiny.key.parent)
    assert "is inside out, a symbolic link" in problem(tiny)


@pytest.mark.parametrize(("make", "message"), [(os.mkfifo, "a pipe"), (os.mkdir, "a folder"), (str, "is missing")])
def test_only_a_regular_file_is_opened(tiny, make, message):
    make(tiny.prediction)
    assert message in problem(tiny)


def test_a_truncated_file_says_so(tiny):
    os.truncate(write_h5ad(tiny.prediction, GUESS), 3000)
    assert "is truncated, at 3,000 bytes" in problem(tiny)


@pytest.mark.parametrize(
    ("place", "declared", "message"),
    [
        (PREDICTION, {"shape": (10**6, 10**6), "chunks": (10, 10)}, "declares 1,000,000 × 1,000,000 for layer"),
        (PREDICTION, {"shape": (6, 5), "maxshape": (None, None), "chunks": (20_000,) * 2}, "3,200,000,000 bytes"),
        ("obs/_index", {"shape": (10**11,), "chunks": (10,)}, "declares 100,000,000,000 values"),
        ("obs/_index", {"shape": (6,), "dtype": "S1000000000"}, "6,000,000,000 bytes"),
        ("obs/_index", {"shape": (6,), "dtype": h5py.vlen_dtype("u1")}, "neither text nor numbers"),
        ("obs/_index", {"shape": (10**6,), "chunks": (1,)}, "Use larger chunks"),
    ],
)
def test_a_declared_size_is_refused_before_it_is_allocated(tiny, edited, place, declared, message):
    del edited[place]
    edited.create_dataset(place, **{"dtype": "f8"} | declared)
    edited.close()
    assert message in problem(tiny)
