"""Names for the NumPy array types in signatures, and a matrix that resizes an axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]


def averaging_matrix(cells: int, texels: int) -> FloatArray:
    """The share of each cell that each texel covers, (cells, texels), where both span one line.

    >>> averaging_matrix(2, 4).tolist()
    [[0.5, 0.5, 0.0, 0.0], [0.0, 0.0, 0.5, 0.5]]
    """
    borders = np.arange(texels + 1) * (cells / texels) - np.arange(cells)[:, None]
    return np.diff(borders.clip(0, 1), axis=1).astype(np.float32)
