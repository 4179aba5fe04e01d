"""Real measurements that belong to other people, and so are not in this repository."""

import os
from pathlib import Path

import pytest

from verifiers.kinds.rowwise.settings import RESCALED


def reference(path):
    """The file or folder at `path` under $SHOAL_REFERENCE. Skips the calling test where that is not set."""
    root = os.environ.get("SHOAL_REFERENCE")
    if not root:
        pytest.skip("SHOAL_REFERENCE does not name the folder of real reference data")
    return Path(root).resolve() / path


def official(quantities):
    """Those of a rowwise check that Open Problems' own code gives too."""
    return {name: quantities[name] for name in ("overall", *RESCALED)}
