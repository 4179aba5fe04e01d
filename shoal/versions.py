"""The versions of what this process computes with."""

import platform
from functools import cache
from importlib.metadata import version

_LIBRARIES = ("shoal", "numpy", "scipy", "pandas", "pyarrow", "anndata", "scikit-learn", "h5py")


@cache
def versions() -> dict[str, str]:
    machine = f"{platform.system()} {platform.machine()}"
    return {"python": platform.python_version(), "platform": machine, **{name: version(name) for name in _LIBRARIES}}
