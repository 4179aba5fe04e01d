"""A digest of the values that were read in outputs, by which equal outputs are known."""

import hashlib

import numpy as np


def fingerprint(*parts: object) -> str:
    """Arrays count to single precision, so that saving them again in another format changes nothing."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            with np.errstate(over="ignore"):
                hasher.update(np.add(part.astype(np.float32), 0.0, order="C").data)  # Adding turns -0 into 0.
        else:
            hasher.update(repr(part).encode())
    return f"sha256:{hasher.hexdigest()}"
