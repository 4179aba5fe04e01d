"""What docs/operate/runner-recipes.md tells an operator to copy."""

import re
import subprocess

import pytest

from shoal.core import paths
from tests.support import services
from tests.support.process import SHOAL

PAGE = (paths.BUNDLE / "docs/operate/runner-recipes.md").read_text()


def test_systemd_accepts_the_unit(tmp_path):
    analyze = services.program("systemd-analyze") or pytest.skip("This needs systemd-analyze")
    (unit,) = re.findall(r"```ini\n(.*?)```", PAGE, re.DOTALL)
    (path := tmp_path / "shoal-runner.service").write_text(unit.replace("/opt/shoal/bin/shoal", SHOAL))
    done = subprocess.run([analyze, "verify", "--man=no", path], capture_output=True, text=True)
    # An unknown key is only warned of.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "shoal" in line]) == (0, [])
