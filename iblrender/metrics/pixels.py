"""Errors between two sets of linear RGB pixels, each of shape (pixels, 3); reference first."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import XYZ_FROM_RGB, luminance
from iblrender.metrics.metric import UndefinedError, ev_between
from iblrender.sky.directions import angle_between_deg

_DARK_SHARE = 0.01  # of the reference's mean: keeps black pixels from ruling a logarithm
# Under a candidate this many times darker the floor sinks with it. A fixed floor would cap the
# error at 6.6 EV, and a black sky would beat one that is 7 EV too bright.
_DARKEST = 16


def log_ratio(reference: FloatArray, candidate: FloatArray) -> FloatArray:
    level = min(_mean_level(reference), _DARKEST * float(candidate.mean()))
    floor = max(_DARK_SHARE * level, 1e-37)
    return np.log2((candidate + floor) / (reference + floor))


def rms_ev(reference: FloatArray, candidate: FloatArray) -> float:
    return rms(log_ratio(reference, candidate))


def illumination_ev(reference: FloatArray, candidate: FloatArray) -> float:
    means = (float(luminance(pixels).mean()) for pixels in (reference, candidate))
    return ev_between(next(means), next(means), "light to these pixels")


def nrmse(reference: FloatArray, candidate: FloatArray) -> float:
    """RMSE over the reference's mean.

    >>> nrmse(np.full((4, 3), 2.0), np.full((4, 3), 3.0))
    0.5
    """
    return rms(candidate - reference) / _mean_level(reference)


def si_nrmse(reference: FloatArray, candidate: FloatArray) -> float:
    """`nrmse` after the one scale that fits the candidate best."""
    power = np.sum(candidate * candidate)
    return nrmse(reference, candidate * (np.sum(candidate * reference) / power if power else 0))


def rgb_angle_deg(reference: FloatArray, candidate: FloatArray) -> float:
    # A black pixel has no colour, and relight leaves it a hair above zero.
    a, b = (luminance(pixels) for pixels in (reference, candidate))
    coloured = (a > _DARK_SHARE * a.mean()) & (b > _DARK_SHARE * b.mean())
    if not coloured.any():
        raise UndefinedError(
            "no pixel is lit by both skies", "candidate" if a.any() else "reference"
        )
    return float(angle_between_deg(reference[coloured], candidate[coloured]).mean())


def delta_e(reference: FloatArray, candidate: FloatArray, white: FloatArray) -> float:
    """Mean CIEDE2000, with CIELAB taken against the RGB `white`."""
    from skimage.color import deltaE_ciede2000, xyz2lab  # slow to import, and rarely needed alone

    white_xyz = XYZ_FROM_RGB @ white
    if not (white_xyz > 0).all():
        raise UndefinedError("the reference's light has no white", "reference")
    # Illuminant E is (1, 1, 1), which the division has made the white.
    a, b = (xyz2lab(rgb @ XYZ_FROM_RGB.T / white_xyz, "E") for rgb in (reference, candidate))
    return float(np.mean(deltaE_ciede2000(a, b)))


def rms(values: FloatArray) -> float:
    return float(np.sqrt(np.mean(values * values)))


def _mean_level(reference: FloatArray) -> float:
    level = float(reference.mean())
    if not level > 0:
        raise UndefinedError("the reference leaves these pixels black", "reference")
    return level
