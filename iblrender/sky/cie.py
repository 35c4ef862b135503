"""The 15 CIE standard general skies (ISO 15469; Darula and Kittler, 2002)."""

import numpy as np

from iblrender.base.arrays import FloatArray

_GRADATIONS = {
    1: (4, -0.7),
    2: (1.1, -0.8),
    3: (0, -1),
    4: (-1, -0.55),
    5: (-1, -0.32),
    6: (-1, -0.15),
}
_INDICATRICES = {
    1: (0, -1, 0),
    2: (2, -1.5, 0.15),
    3: (5, -2.5, 0.3),
    4: (10, -3, 0.45),
    5: (16, -3, 0.3),
    6: (24, -2.8, 0.15),
}
SKY_TYPES = {
    1: (1, 1), 2: (1, 2), 3: (2, 1), 4: (2, 2), 5: (3, 1), 6: (3, 2), 7: (3, 3), 8: (3, 4),
    9: (4, 2), 10: (4, 3), 11: (4, 4), 12: (5, 4), 13: (5, 5), 14: (6, 5), 15: (6, 6),
}  # fmt: skip
"""Each type's gradation and indicatrix. 1 is overcast, 5 uniform and 12 clear."""


def relative_luminance(directions: FloatArray, sun: FloatArray, sky_type: int) -> FloatArray:
    """Over that of the zenith.

    >>> float(relative_luminance(np.array([1.0, 0, 0]), np.array([0, 1.0, 0]), 1).round(3))
    0.335
    """
    gradation, indicatrix = SKY_TYPES[sky_type]
    (a, b), (c, d, e) = _GRADATIONS[gradation], _INDICATRICES[indicatrix]

    def luminance(towards: FloatArray) -> FloatArray:
        cosine = np.clip(towards @ sun, -1, 1)
        scattering = 1 + c * (np.exp(d * np.arccos(cosine)) - np.exp(d * np.pi / 2)) + e * cosine**2
        return np.asarray(scattering * (1 + a * np.exp(b / np.maximum(towards[..., 1], 1e-9))))

    return luminance(directions) / luminance(np.array([0.0, 1.0, 0.0]))
