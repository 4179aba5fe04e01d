"""What a reader of matrices returns, whatever the file's format."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Matrix:
    """Rows × genes. `columns` holds those labels of the rows that were asked for and found; "" is a missing one."""

    name: str
    values: Floats
    genes: list[str]
    index: list[str]
    columns: dict[str, list[str]]
