"""The formulas of the two published sphere protocols. Each takes two (H, W, 3) pictures."""

import math

import numpy as np

from iblrender.base.arrays import FloatArray

_WHITE_PERCENTILE = 99.9
PSNR_OF_EQUALS_DB = 100.0


def rmse(reference: FloatArray, candidate: FloatArray, count: int) -> float:
    """The root of the summed squared differences over `count`, of pixels or of values."""
    difference = candidate - reference
    return math.sqrt(_inner(difference, difference) / count)


def scale_invariant_rmse(reference: FloatArray, candidate: FloatArray, count: int) -> float:
    """The RMSE once the candidate has the brightness that makes it least."""
    power = _inner(candidate, candidate)
    scale = _inner(candidate, reference) / power if power else 0.0
    return rmse(reference, scale * candidate, count)


def colour_angles_deg(reference: FloatArray, candidate: FloatArray) -> tuple[float, int]:
    """The sum of the angles between RGB vectors, and how many pixels have one: black has none."""
    (r, g, b), (x, y, z) = (_planes(picture) for picture in (reference, candidate))
    along = r * x + g * y + b * z
    # An arc cosine would lose angles under 0.02° to float32's rounding.
    across = np.sqrt((g * z - b * y) ** 2 + (b * x - r * z) ** 2 + (r * y - g * x) ** 2)
    total = float(np.arctan2(across, along).sum(dtype=np.float64))
    return math.degrees(total), int(np.count_nonzero(along + across > 0))


def white_level(picture: FloatArray, frame_values: int) -> float:
    """The 99.9th percentile of a picture's frame, which is black outside the picture.

    The published formula takes the 0.01th as its black level, and that is always zero.
    """
    rank, fraction = divmod((frame_values - 1) * (1 - _WHITE_PERCENTILE / 100), 1)
    needed, values = int(rank) + 2, picture.ravel()
    # The least of the `needed` brightest groups' peaks has at least that many values above it,
    # so only those are sorted.
    groups = 4 * needed
    peaks = values[: len(values) // groups * groups].reshape(-1, groups).max(axis=0)
    bright = values[values >= np.sort(peaks)[-needed]]
    below, above = np.sort(bright)[-needed:][:2].tolist()
    return float(above + fraction * (below - above))


def psnr_db(reference: FloatArray, candidate: FloatArray) -> float:
    """Against the largest value in either picture; 100 dB if they are equal but for rounding."""
    error = rmse(reference, candidate, reference.size)
    peak = float(max(reference.max(), candidate.max()))
    return min(20 * math.log10(peak / error) if error else math.inf, PSNR_OF_EQUALS_DB)


def _inner(a: FloatArray, b: FloatArray) -> float:
    """Σ a × b. Rows are summed apart, so that float32's rounding does not pile up."""
    return float(np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1)).sum(dtype=np.float64))


def _planes(picture: FloatArray) -> FloatArray:
    """The channels, (3, pixels), scaled so that products of four values stay within float32."""
    return np.divide(picture.reshape(-1, 3).T, picture.max() or 1, order="C")
