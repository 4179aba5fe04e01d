"""The versions of what this process computes with."""

import hashlib
import platform
import site
from functools import cache
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("shoal", "numpy", "scipy", "pandas", "pyarrow", "anndata", "scikit-learn", "h5py")


@cache
def versions() -> dict[str, str]:
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: version(name) for name in _LIBRARIES},
        "environment": _environment(),
    }


def _environment() -> str:
    """A digest of every package that a job can import. A record's name holds its package's name and version."""
    records = {path.name.lower() for folder in site.getsitepackages() for path in Path(folder).glob("*-info")}
    names = sorted(name for name in records if not name.startswith("shoal-"))
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:12]
