"""Under root the sandbox is built without a user namespace, so the other way needs a run of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import shoal
from shoal.sandbox import remove_tree

SYSTEM_PYTHON = "/usr/bin/python3"
AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
TESTS = ("conftest.py", "test_forking.py", "test_isolation.py", "test_limits.py", "test_roots.py", "test_running.py")


@pytest.fixture
def public_copy():
    """The sandbox and its tests, where `nobody` can get at them."""
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("Only root on Linux can run the tests again as another user.")
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    shutil.copytree(Path(shoal.__file__).parent / "sandbox", folder / "shoal" / "sandbox")
    shutil.copy(shoal.__file__, folder / "shoal")
    for name in TESTS:
        shutil.copy(Path(__file__).parent / name, folder)
    subprocess.run(["chown", "-R", "65534", folder], check=True)
    yield folder
    remove_tree(folder)


def test_the_sandbox_holds_for_a_server_that_is_not_root(public_copy):
    env = {
        "PATH": os.defpath,
        "PYTHONPATH": str(Path(pytest.__file__).parents[1]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }

    def run(*arguments):
        return subprocess.run(
            [SYSTEM_PYTHON, *arguments], cwd=public_copy, env=env, capture_output=True, text=True, **AS_NOBODY
        )

    if not Path(SYSTEM_PYTHON).exists():
        pytest.skip(f"There is no {SYSTEM_PYTHON}.")
    if (trial := run("-c", "import pytest, shoal.sandbox; shoal.sandbox.choose()")).returncode != 0:
        pytest.skip(f"The user nobody cannot run these tests with {SYSTEM_PYTHON}: {trial.stderr[-500:]}")
    result = run("-m", "pytest", "-q", "-k", "not none", "--basetemp", "temporary")
    assert result.returncode == 0, result.stdout
    assert " passed" in result.stdout
