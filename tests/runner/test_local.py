"""Images and GPUs, from a tree's shoal.toml to what its job sees. The GPUs are stand-ins."""

from dataclasses import replace

import pytest

from shoal.runner import gpus
from shoal.runner.backends.local import Local
from shoal.runner.errors import GpusUnavailable
from shoal.runner.folders import empty_folders
from shoal.runner.packages.environments import Environments
from shoal.runner.packages.uv import Uv
from shoal.runner.running import run_tree
from shoal.sandbox import Unavailable, choose
from tests.support import stand_in_gpus, sums
from tests.support.images import Built, as_image, busybox, require_tools
from verifiers.benchmark.spec import Job

LOOK = """
echo $(cd /dev; ls -d nvidia* 2>/dev/null) ${CUDA_VISIBLE_DEVICES-unset}
test -c /dev/nvidiactl || exit 0
echo $(ls ${LD_LIBRARY_PATH%%:*}) $(cat ${LD_LIBRARY_PATH%%:*}/libcuda.so.1) $(nvidia-smi | grep -c driver_version)
head -c3 /dev/nvidia[0-9] | wc -c
"""


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    return Environments(tmp_path_factory.mktemp("cache") / "environments", 2**30, Uv({}))


@pytest.fixture(params=["bubblewrap", "unshare"])
def backend(request, environments, tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path / "driver", monkeypatch)
    try:
        return Local(choose(request.param), environments, gpus=gpus.Pool(gpus.find))
    except Unavailable as error:
        pytest.skip(str(error))


def printed(backend, script, files, image=None):
    with empty_folders() as folders:
        sums.write(folders.code, files)
        run = run_tree(Job(run=script, outputs=["a"], max_gpus=4), folders, backend, bring_image=lambda name: image)
    return run.report.outcome.log.decode().splitlines()


@pytest.mark.parametrize("in_image", [False, True])
def test_a_job_gets_its_own_gpu_with_the_driver_and_no_other(backend, tmp_path, in_image):
    require_tools()
    image = as_image(Built(busybox(), env=["PATH=/bin", "LD_LIBRARY_PATH=/own"]).oci_archive(), tmp_path)
    config = "gpus = 1\n" + 'image = "asset:tiny"' * in_image
    with backend.gpus.borrow(1):
        assert printed(backend, LOOK, {"shoal.toml": config}, image) == [
            "nvidia-uvm nvidia0 nvidiactl GPU-10-stand-in",
            "libcuda.so.0.0 libcuda.so.1 stand-in driver 1",
            "3",
        ]


def test_a_job_that_asks_for_no_gpu_gets_none(backend):
    assert printed(backend, LOOK, {}) == ["unset"]


def test_with_too_few_gpus_only_ones_own_machine_makes_do(backend):
    with pytest.raises(GpusUnavailable):
        printed(backend, LOOK, {"shoal.toml": "gpus = 4"})
    assert printed(replace(backend, makes_do=True), "ls /dev/nvidia? | wc -l", {"shoal.toml": "gpus = 4"}) == ["3"]
