"""Shoal as it is installed without a checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from shoal.client import Client
from shoal.client.publishing import publish
from shoal.core.paths import BUNDLE as CHECKOUT
from tests.support import sums
from tests.support.runners import start_runner
from tests.support.users import Clone

PREPARED = ("data/train.csv", "evaluator/key.csv", "calibration.json")
SEEN = """python -c "
import os, site
print([os.listdir(f'{site.getsitepackages()[0]}/{name}') for name in ('shoal', 'verifiers')])"
"""


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], capture_output=True, text=True, umask=0o022)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they now are, in which a benchmark has been prepared since."""
    copy = Clone(tmp_path_factory.mktemp("source"), "tests")
    command = ["git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy.folder / name)
    copy.git("init")
    copy.commit({})
    sums.write(copy.folder / "benchmarks/planted-morphology", dict.fromkeys(PREPARED, sums.MARKER))
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    uv(
        "build",
        "--wheel",
        "--python",
        sys.executable,
        "--out-dir",
        out := tmp_path_factory.mktemp("dist"),
        source.folder,
    )
    return next(out.glob("*.whl"))


def test_the_wheel_has_every_file_of_the_product_and_no_prepared_data(source, wheel):
    beside = source.git("ls-files", "benchmarks", "static", "templates").split()
    expected = {*source.git("ls-files", "shoal", "verifiers").split(), *(f"shoal/bundle/{name}" for name in beside)}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize(
    ("way", "on_runner"),
    [("git", False), *(pytest.param(way, True, marks=pytest.mark.long) for way in ("wheel", "git"))],
)
def test_an_installed_shoal_runs_the_demo(way, on_runner, request, source, shoal, sandbox_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if on_runner:
        request.getfixturevalue("needs_sandbox")
        shoal.environment["SHOAL_JOBS"] = "off"
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delitem(shoal.environment, name, raising=False)
    package = request.getfixturevalue("wheel") if way == "wheel" else f"git+{source.folder.as_uri()}"
    uv("venv", "--python", sys.executable, environment := tmp_path / "environment")
    uv("pip", "install", "--python", environment, "--constraints", source.folder / "requirements.lock", package)
    shoal.url = shoal.launch([environment / "bin/shoal", "demo", "--port", "0"]).expect(r"at (http://[0-9.:]+)")[1]
    shoal.expect("Published perturbation-prediction")
    if on_runner:
        token = shoal.run("admin", "add-runner", "box").stdout.splitlines()[-1]
        runner = start_runner(tmp_path / "box", shoal.url, token, program=environment / "bin/shoal")
        request.addfinalizer(runner.stop)

    visitor = shoal.user("visitor", None, "perturbation-prediction")
    assert "/static/shoal.css" in visitor.page("")
    assert visitor.page("/static/shoal.css") == (CHECKOUT / "static/shoal.css").read_text()

    # The demo's own routes wait for a calibration, which takes longer than all of this.
    admin = shoal.add_user("admin", "sums", "--admin")
    with Client(shoal.url, admin.token) as client:
        publish(client, sums.write(tmp_path / "sums", sums.FILES))
    admin.push("curious", {"a.txt": "60", "run.sh": SEEN + sums.FILES["starter/run.sh"]})
    route = admin.finished("curious")
    assert route["check"]["score"] == 90
    assert "curious" in admin.page(f"routes/{route['number']}/")
    if sandbox_name != "none":
        assert admin.request("GET", f"jobs/{route['job']['id']}/log/").text.strip() == "[[], []]"
