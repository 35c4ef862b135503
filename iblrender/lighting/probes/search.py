"""Probes spread over the whole sky, to find where the shadows are."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.lighting import ProbeLighting

_PROBES = 400  # 7 degrees apart, so every light lies well inside some probe's cap
_RUN = 256  # directions that are tested together: shorter runs cost more calls than they save
_SLACK = 1e-3  # radians, for the rounding of a run's radius


@dataclass(frozen=True, eq=False)
class Search:
    """The light near each probe, as shares of the illumination."""

    probes: FloatArray
    """The direction in which each sees the ball, (probes, 3)."""
    in_cap: FloatArray
    in_cap_on_ground: FloatArray
    """The same, times the cosine on level ground."""
    in_ring: FloatArray


def search(lighting: ProbeLighting, cap: float, ring: float) -> Search:
    """Sum the light within `cap` radians of each probe, and that from there out to `ring`."""
    probes = _spiral(lighting.flux @ lighting.directions)
    # A run of the list lies close together in the sky, so it is near few of the probes.
    runs = lighting.directions.T.reshape(3, -1, _RUN).swapaxes(0, 1)
    flux = lighting.flux.reshape(-1, _RUN)
    weights = np.stack([flux, flux * runs[:, 1]], axis=-1)
    centres = runs.sum(axis=2)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    radii = np.arccos(np.clip((centres[:, None] @ runs).min(axis=2), -1, 1))
    in_reach = centres @ probes.T > np.cos(np.minimum(radii + ring + _SLACK, np.pi))

    limits = np.cos([cap, ring]).astype(np.float32)[:, None, None]
    sums = np.zeros((2, _PROBES, 2), np.float32)
    for directions, weight, reached in zip(runs, weights, in_reach, strict=True):
        (near,) = reached.nonzero()
        sums[:, near] += (probes[near] @ directions > limits).astype(np.float32) @ weight
    return Search(probes, sums[0, :, 0], sums[0, :, 1], sums[1, :, 0] - sums[0, :, 0])


def _spiral(lean: FloatArray) -> FloatArray:
    """A Fibonacci spiral over the dome. It starts where the light leans, to turn with the sky."""
    steps = np.arange(_PROBES)
    bearing = np.arctan2(lean[0], lean[2]) + steps * np.pi * (3 - 5**0.5)
    height = (steps + 0.5) / _PROBES
    reach = np.sqrt(1 - height**2)
    return np.stack([reach * np.sin(bearing), height, reach * np.cos(bearing)], 1, dtype=np.float32)
