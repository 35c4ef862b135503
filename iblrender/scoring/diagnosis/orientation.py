"""Find the turn, and the mirroring, that lays one sky's pattern best on another's."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.scoring.diagnosis.finding import Finding

_ALIGNED = 0.9  # correlation of the two skies' patterns that shows they are one sky
_CLEARLY_BETTER = 0.35  # an explanation must leave at most this share of the mismatch
_LEAST_TURN_DEG = 1.0
_STEPS = 3600  # round the compass


@dataclass(frozen=True, eq=False)
class Turn:
    finding: Finding
    undone: FloatArray
    """The candidate, put back as the reference lies."""


def likely_turn(truth: FloatArray, seen: FloatArray) -> Turn | None:
    """The turn between two small skylatlong maps, each (rows, columns, 3)."""
    pattern = _pattern(truth)
    straight, flipped = (_correlations(pattern, _pattern(view)) for view in (seen, seen[:, ::-1]))
    mirrored = 1 - flipped.max() < _CLEARLY_BETTER * (1 - straight.max()) - 1e-4
    scores = flipped if mirrored else straight
    degrees = (float(scores.argmax()) / _STEPS * 360 + 180) % 360 - 180
    turned = abs(degrees) >= _LEAST_TURN_DEG
    explains = 1 - scores.max() < _CLEARLY_BETTER * (1 - straight[0]) - 1e-4
    if not (scores.max() > _ALIGNED and explains and (mirrored or turned)):
        return None

    evidence = (
        f"undone, its pattern correlates {scores.max():.3f} with the reference's, "
        f"not {straight[0]:.3f}"
    )
    undo = f"--rotate LABEL={-degrees:.1f}" if turned else ""
    if mirrored:
        line = f", about the line {-degrees / 2 % 180:.0f}° round from −Z" * turned
        option = f"--mirror LABEL {undo}".strip()
        finding = Finding("mirrored", f"sky mirrored{line}: {evidence}", option)
    else:
        finding = Finding("turned", f"sky turned by {degrees:.1f}°: {evidence}", undo)
    whole, part = divmod(-degrees / 360 * seen.shape[1], 1)
    shifted = np.roll(seen[:, ::-1] if mirrored else seen, int(whole), axis=1)
    return Turn(finding, (1 - part) * shifted + part * np.roll(shifted, 1, axis=1))


def _pattern(small: FloatArray) -> FloatArray:
    """How the log of the light varies round each row, with the sun and black corners tamed."""
    values = small.sum(axis=-1)
    low, high = np.quantile(values, [0.02, 0.95])
    levels = np.log(np.clip(values, max(low, 1e-6 * high, 1e-38), max(high, 1e-38)))
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def _correlations(pattern: FloatArray, other: FloatArray) -> FloatArray:
    """For each clockwise turn that might have made `other`, in steps of a tenth of a degree."""
    scale = np.sqrt(np.sum(pattern**2) * np.sum(other**2))
    if scale < 1e-6:  # a sky that is the same all round has no orientation
        return np.zeros(_STEPS)
    spectrum = np.sum(np.fft.rfft(other) * np.fft.rfft(pattern).conj(), axis=0)
    spectrum[-1] /= 2
    return np.asarray(np.fft.irfft(spectrum, _STEPS) * _STEPS / pattern.shape[1] / scale)
