"""The libraries that every job is promised, and a trial that shows them at work.

What packages declare is not enough: a wheel built for numpy 1 rarely says that numpy 2 breaks it.
"""

from collections.abc import Sequence

from shoal.runner.errors import BadRequirements
from shoal.runner.packages.requirements import NAME
from verifiers.text import clipped, some

# Each comes after those that it needs, so that the first to fail is the one to name.
USES = {
    "numpy": "import numpy; numpy.linalg.inv(eye := numpy.eye(3))",
    "scipy": "import scipy.sparse, scipy.stats; scipy.stats.rankdata(scipy.sparse.csr_matrix(eye).toarray())",
    "pyarrow": "import pyarrow.parquet; pyarrow.array(eye[0]).to_numpy()",
    "pandas": "import pandas; pandas.DataFrame({'a': ['x']}).to_parquet('t.parquet'); pandas.read_parquet('t.parquet')",
    "scikit-learn": "import sklearn.ensemble, sklearn.linear_model as m; m.Ridge().fit(eye, eye).predict(eye)",
    "anndata": (
        "import anndata; cells = anndata.AnnData(scipy.sparse.csr_matrix(eye), obs={'kind': list('aab')}); "
        "cells.write_h5ad('t.h5ad'); anndata.read_h5ad('t.h5ad')"
    ),
}
_TRYING = "Trying "


def trial() -> str:
    """A program for `python -c`, to be run in an empty folder."""
    return "\n".join(f"print({_TRYING + name!r}, flush=True)\n{use}" for name, use in USES.items())


def refusal(log: str, *, added: Sequence[str], present: Sequence[str]) -> BadRequirements:
    """For a trial that failed. Packages are given as name==version."""
    lines = [line for line in log.splitlines() if line.strip()]
    tried = [line.removeprefix(_TRYING) for line in lines if line.removeprefix(_TRYING) in USES]
    words = clipped(lines[-1], 300) if lines and not lines[-1].startswith(_TRYING) else "It crashed"
    names = {pin.partition("==")[0] for pin in added}
    replaced = [pin for pin in present if pin.partition("==")[0] in names]
    advice = f"Leave out the pins that replace {some(replaced)}." if replaced else "Try another version."
    return BadRequirements(
        f"{NAME} brings {some(added)}, with which {tried[-1] if tried else 'Python'} does not work, "
        f"and every job is promised it. {words.rstrip('.')}. {advice}"
    )
