"""The first release, as a baseline that runs in this environment. It needs the repository's history."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from shoal.core.paths import BUNDLE

COMMIT = "c636329"


@contextmanager
def released():
    """The variables under which `shoal` is that release."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        archive = subprocess.run(["git", "archive", COMMIT], cwd=BUNDLE, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", "shoal", "verifiers"], cwd=folder, check=True)
        yield {"PYTHONPATH": folder}
