import ctypes
import os
import signal
import time

import psutil
import pytest

from tests.verifiers.tiny import GUESS, labels, with_a_zeroed_heap, write_h5ad
from verifiers.benchmark.spec import load
from verifiers.errors import Unreadable
from verifiers.output_format import Layout
from verifiers.readers import guarded
from verifiers.readers.delimited import read_table
from verifiers.validating import validate


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(guarded, "STALL_SECONDS", 0.4)


def test_a_prediction_that_hangs_the_library_is_invalid(tiny):
    with_a_zeroed_heap(write_h5ad(tiny.prediction, GUESS, obs=labels()))
    check, validation = tiny.score().check, validate(Layout.of(load(tiny.folder)), tiny.folder, tiny.outputs)
    assert (check.verdict, validation.result) == ("invalid", "invalid")
    assert check.problems == validation.problems
    assert "prediction.h5ad is damaged" in check.problems[0]
    with pytest.raises(Unreadable, match="is damaged"):
        read_table(tiny.prediction, "p", required=["sm_name"])


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (lambda: ctypes.string_at(1), Unreadable, "p is damaged: it makes the HDF5 library crash"),
        (os.abort, Unreadable, "crash"),
        (lambda: bytes(3 << 30), Unreadable, "more than 2 GiB"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, "ended from outside"),
        (lambda: 1 / 0, RuntimeError, "ZeroDivisionError"),
    ],
)
def test_a_fault_in_mid_file_is_laid_at_its_owners_door(fault, raised, message):
    def produce():
        yield "labels"
        yield fault()

    items = guarded.guarded(produce, "p")
    assert next(items) == "labels"
    with pytest.raises(raised, match=message):
        next(items)


def test_long_work_is_no_hang_while_each_call_returns():
    def produce():
        while time.process_time() < 2 * guarded.STALL_SECONDS:
            sum(range(10_000))
        yield "done"

    assert list(guarded.guarded(produce, "p")) == ["done"]


def test_a_reader_that_is_left_in_mid_file_leaves_no_process():
    items = guarded.guarded(lambda: iter(os.getpid, 0), "p")
    child = next(items)
    items.close()
    assert not psutil.pid_exists(child)
