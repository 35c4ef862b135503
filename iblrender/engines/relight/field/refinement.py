"""How many camera rays each pixel needs, judged from a first picture with few of them.

Edges, penumbras and textures all show there as pixels that differ from their neighbours.
"""

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray

# The error to aim for in a pixel: in a small picture, where rays cost little, and in a large one.
_TOLERANCES, _SIDES = (0.004, 0.01), (128, 512)
_DARKEST = 0.4  # of the picture's mean: errors count against a pixel's value, or against this
_POWER = 4 / 3  # an edge's error falls as the number of rays to the 3/4
_MOST_SAMPLES = 256


def roughness(layer: FloatArray, picture: FloatArray) -> FloatArray:
    """The relative error of a layer, (height, width), in the picture that it is a part of.

    Both are (3, height, width).
    """
    edged = np.pad(layer, ((0, 0), (1, 1), (1, 1)), mode="edge")
    around = edged[:, :-2, 1:-1] + edged[:, 2:, 1:-1] + edged[:, 1:-1, :-2] + edged[:, 1:-1, 2:]
    floor = max(_DARKEST * float(picture.mean()), float(np.finfo(np.float32).tiny))
    residual = (layer - around / 4) / np.maximum(np.maximum(picture, around / 4), floor)
    return np.asarray(np.sqrt(_box_sum(np.square(residual).sum(axis=0)) / 27))


def samples_for(errors: FloatArray, first_samples: int, budget: float) -> IntArray:
    """Powers of two, or 0 where the first picture will do. They sum to about `budget` at most.

    `errors` is (layers, height, width), and the result is flat.
    """
    tolerance = np.float32(np.interp(np.sqrt(errors[0].size), _SIDES, _TOLERANCES))
    errors = errors.ravel()
    wanted = first_samples * (errors / tolerance) ** np.float32(_POWER)
    (rough,) = np.nonzero(wanted > 1.5 * first_samples)
    wanted = np.minimum(wanted[rough], 4 * _MOST_SAMPLES)
    samples = np.zeros(len(errors), np.int64)
    while True:
        counts = 2 ** np.rint(np.log2(wanted.clip(1, _MOST_SAMPLES))).astype(np.int64)
        counts[counts <= first_samples] = 0
        if counts.sum() <= budget:
            samples[rough] = counts
            return samples
        wanted *= np.float32(min(budget / counts.sum(), 0.9))


def grown(mask: BoolArray) -> BoolArray:
    """With the eight neighbours of each pixel."""
    return np.asarray(_box_sum(mask.astype(np.uint8)) > 0)


def _box_sum(values: np.ndarray) -> np.ndarray:
    edged = np.pad(values, 1, mode="edge")
    rows = edged[:-2] + edged[1:-1] + edged[2:]
    return np.asarray(rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:])
