import shutil
import subprocess
import sys
import venv
from pathlib import Path

import psutil
import pytest

import shoal


def test_the_scientific_stack_and_its_worker_pools_run(isolated):
    (isolated.folder / "fit.py").write_text(
        "import multiprocessing, sys, anndata, joblib, numpy, pyarrow, sklearn.linear_model\n"
        "print(sys.prefix)\n"
        "print(sklearn.linear_model.LinearRegression().fit([[0], [1]], [1, 3]).predict([[2]]).round())\n"
        "print(joblib.Parallel(2)(joblib.delayed(abs)(number) for number in (-1, -2)))\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-3]))\n"
    )
    outcome = isolated.sh("python -W ignore fit.py", hidden=[Path(shoal.__file__).parents[1]])
    assert outcome.log.decode().splitlines() == [sys.prefix, "[5.]", "[1, 2]", "[3]"]


@pytest.mark.parametrize("environment", ["checkout/.venv", "checkout"])
def test_an_installed_shoal_is_masked_and_its_environment_is_not(isolated, tmp_path, environment):
    """The environment is inside a hidden checkout, or is the checkout, and is reached through a link."""
    venv.create(tmp_path / environment, symlinks=True)
    (tmp_path / "shortcut").symlink_to(tmp_path / environment)
    (tmp_path / "checkout" / "key.csv").write_text("the answers")
    packages = next((tmp_path / environment).glob("lib/python*/site-packages"))
    shutil.copytree(Path(psutil.__file__).parent, packages / "psutil")
    shutil.copytree(Path(shoal.__file__).parent / "sandbox", packages / "shoal" / "sandbox")
    (packages / "verifiers").mkdir()
    (packages / "verifiers" / "key.csv").write_text("the answers")
    subprocess.run(["chmod", "-R", "a+rX", tmp_path / "checkout"], check=True)
    script = (
        "python -c 'import psutil, sys; print(sys.prefix)'; "
        f"find {packages}/shoal {packages}/verifiers -mindepth 1; find {tmp_path} -name key.csv"
    )
    code = (
        "from pathlib import Path; from shoal.sandbox import *\n"
        f"hidden = [Path({str(tmp_path / 'checkout')!r}), Path({str(packages)!r})]\n"
        f"command = Command(['sh', '-c', {script!r}], '/', [], Limits(60, 100), hidden=hidden)\n"
        f"print(choose({isolated.sandbox.name!r}).start(command).wait().log.decode(), end='')"
    )
    worker = subprocess.run([tmp_path / "shortcut/bin/python", "-I", "-c", code], capture_output=True, text=True)
    assert (worker.stdout, worker.stderr) == (f"{tmp_path / 'shortcut'}\n", "")
