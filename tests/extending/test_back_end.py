"""The manual's example of a back end, taken from its page."""

import os
import re
import shutil
import subprocess
import sys

from shoal.core.paths import BUNDLE, PACKAGE


def test_the_manuals_back_end_runs_a_tree_in_another_process(tmp_path):
    page = (BUNDLE / "docs/develop/adding-a-back-end.md").read_text()
    backend, use = re.findall(r"```python\n(.*?)```", page, re.S)
    shutil.copytree(PACKAGE, tmp_path / "shoal")
    (tmp_path / re.search(r"Save this as `(.*?)`", page)[1]).write_text(backend)

    def printed(program):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=env, text=True).strip()

    assert printed(use) == re.search(r"It prints `(.*?)`", page)[1]
    assert "exited with status 7" in printed(use.replace('"sh run.sh"', r'r"printf \\\\377; exit 7"'))
