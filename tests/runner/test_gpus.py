"""With a stand-in for the driver. No test here has met a real GPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from shoal.runner import gpus, nvidia
from shoal.runner.errors import GpusUnavailable
from shoal.runner.remote import this_machine
from shoal.sandbox import Interrupted, choose
from tests.support import stand_in_gpus


@pytest.fixture
def driver(tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path / "driver", monkeypatch)
    return tmp_path / "driver"


def test_a_gpu_is_described_as_the_driver_does(driver):
    assert gpus.find()[0] == nvidia.Gpu("Stand-in GPU", 16384, "0.0-stand-in", "GPU-00-stand-in", 2, "0000:0a:00.0")


@pytest.mark.parametrize(
    ("variables", "minors"),
    [
        ({}, [2, 0, 1]),
        ({"CUDA_VISIBLE_DEVICES": "2,0"}, [1, 2]),
        ({"CUDA_VISIBLE_DEVICES": "GPU-10"}, [0]),
        ({"CUDA_VISIBLE_DEVICES": "0,-1,1"}, [2]),
        ({"CUDA_VISIBLE_DEVICES": "0,0"}, [2]),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
        ({"SLURM_JOB_ID": "7"}, []),
        ({"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "1"}, [0]),
        ({"SLURM_JOB_ID": "7", "SLURM_JOB_GPUS": "4,5,6"}, [2, 0, 1]),
    ],
)
def test_only_the_gpus_that_are_meant_for_this_process_are_found(driver, variables, minors):
    assert [gpu.minor for gpu in gpus.find(variables)] == minors


def test_a_gpu_divided_by_mig_is_not_lent(tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path, monkeypatch, partitioned=[1])
    assert [gpu.minor for gpu in gpus.find()] == [2, 1]


def test_a_driver_that_does_not_work_is_named(driver):
    found = gpus.find()
    (driver / "dev/nvidia0").unlink()
    with pytest.raises(GpusUnavailable, match="nvidia0 is missing"):
        nvidia.devices(found)
    (driver / "bin/nvidia-smi").write_text("#!/bin/sh\necho Driver/library version mismatch; exit 18")
    with pytest.raises(GpusUnavailable, match="nvidia-smi failed: Driver/library version mismatch"):
        gpus.find()


def test_a_runner_offers_the_gpus_that_work(driver):
    offer = this_machine.offer(choose(), slots=1, memory_mb=1, cores=1, labels=[], gpus=this_machine.lendable_gpus())
    assert (offer.gpus, offer.hardware.gpus, offer.hardware.driver) == (
        3,
        ["Stand-in GPU (16,384 MB)"] * 3,
        "0.0-stand-in",
    )
    (driver / "dev/nvidiactl").unlink()
    assert this_machine.lendable_gpus() == []


def test_jobs_borrow_distinct_gpus_and_wait_for_those_that_are_lent(driver):
    pool = gpus.Pool(gpus.find)

    def borrow(count, should_stop=lambda: False):
        with pool.borrow(count, should_stop) as lent:
            return [gpu.minor for gpu in lent]

    with ThreadPoolExecutor() as threads:
        with pool.borrow(2):
            waiting = threads.submit(borrow, 3)
            assert borrow(1) == [1]
            with pytest.raises(Interrupted):
                borrow(2, lambda: True)
            assert not waiting.done()
        assert waiting.result() == [2, 0, 1]
    with pytest.raises(GpusUnavailable, match="gpus = 4, and this machine has 3"):
        borrow(4)
