"""Images in `shoal run` and `shoal benchmark check`."""

import json

import pytest

from shoal.apps.benchmarks.models import Benchmark
from tests.flow.test_images import RUN, answering, naming
from tests.support import sums
from tests.support.images import require_tools, serving


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch, needs_sandbox):
    require_tools()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_a_run_takes_the_image_that_the_site_has_pinned(cli, checkout):
    with serving() as registry:
        name = f"{registry.host}/tiny:1"
        Benchmark.objects.get().pins.create(reference=name, image_digest=registry.put("1", answering(60)))
        registry.put("1", answering(70))
        sums.write(checkout, naming(name))
        cli("run")
    assert (checkout / "output/answer.txt").read_text() == "60\n"


def test_a_starter_runs_in_an_image_from_the_public_data(cli, tmp_path):
    files = {"data/tiny.tar": answering(55).docker_archive(), "starter/shoal.toml": 'image = "data:tiny.tar"'}
    folder = sums.write(tmp_path / "benchmark", {**sums.FILES, **files, "starter/run.sh": RUN})
    assert '"score": 85' in json.dumps(cli.json("benchmark", "check", folder))


def test_a_run_takes_a_path_and_says_when_it_has_too_few_gpus(cli, checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "tiny.tar").write_bytes(answering(61).docker_archive())
    sums.write(checkout, {"shoal.toml": f'image = "{tmp_path}/tiny.tar"\ngpus = 1', "run.sh": RUN})
    assert "asks for gpus = 1. The job had 0" in cli("run").output
    assert (checkout / "output/answer.txt").read_text() == "61\n"
