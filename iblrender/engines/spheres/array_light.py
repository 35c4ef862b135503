"""A map as the array takes it: flux on a coarse grid, and a few sources that cast sharp shadows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.spheres.array_geometry import TURN
from iblrender.engines.spheres.array_transport import LIGHT_GRID, LIGHT_STEP
from iblrender.engines.spheres.sampling import texel_angles, towards
from iblrender.sky.grid import grid_of

# Texels this many times brighter than the mean can belong to a source. One step of the grid that is
# filled with them holds 4% of the light.
_BRIGHT = 25
# A source gathers the bright texels within this angle of its brightest, so it casts one shadow.
_SOURCE_RADIUS = float(np.radians(1.5))
# The grid blurs the shadow of a source with less of the light than this, too faintly to matter.
_LEAST_SHARE = 0.01
_MAX_SOURCES, _MAX_TRIES = 8, 24
_QUADRATURE = 4  # points across a texel or a step of the grid, whichever is finer


@dataclass(frozen=True, eq=False)
class Source:
    direction: FloatArray
    flux: FloatArray
    """RGB."""
    variance: float
    """The variance of the angle (radians) from `direction`, along one axis."""


@dataclass(frozen=True, eq=False)
class ArrayLight:
    flux: FloatArray
    """All the light, shape (*LIGHT_GRID, 3)."""
    smooth_flux: FloatArray
    """The same without the sources."""
    sources: list[Source]


def array_light(radiance: FloatArray) -> ArrayLight:
    """The light of a latlong map of the whole sphere, (H, W, 3)."""
    height, width, _ = radiance.shape
    down, across = _grid_weights(height, width)
    rows = down.shape[1]
    flux = across @ (down @ radiance[:rows].reshape(rows, -1)).reshape(-1, width, 3)

    total = float(flux.sum())
    brightness = radiance[:rows].reshape(-1, 3) @ np.ones(3, np.float32)
    row, column = np.divmod(np.flatnonzero(brightness > _BRIGHT * total / (2 * np.pi)), width)
    colours = radiance[row, column]
    fluxes = colours * grid_of("latlong", height, width).solid_angles[row]
    polar, azimuth = texel_angles(height, width)
    directions = towards(polar[row], azimuth[column] - TURN)
    # Bilinear lookup spreads each texel as a tent.
    tents = ((np.pi / height) ** 2 + (2 * np.pi / width * np.sin(polar[row])) ** 2) / 12

    sources: list[Source] = []
    smooth, left = flux.copy(), colours.sum(axis=1)
    for _ in range(_MAX_TRIES):
        if len(sources) == _MAX_SOURCES or not left.any():
            break
        near = directions[:, left.argmax()] @ directions > np.cos(_SOURCE_RADIUS)
        members = np.flatnonzero(near & (left > 0))
        left[members] = 0
        if fluxes[members].sum() > _LEAST_SHARE * total:
            sources.append(_source(directions[:, members], fluxes[members], tents[members]))
            spread = down[:, row[members], None] * colours[members]
            smooth -= across[:, column[members]] @ spread
    return ArrayLight(flux, np.maximum(smooth, 0), sources)


def _source(directions: FloatArray, fluxes: FloatArray, tents: FloatArray) -> Source:
    weights = fluxes.sum(axis=1) / fluxes.sum()
    centre = directions @ weights
    centre /= np.linalg.norm(centre)
    variances = ((directions - centre[:, None]) ** 2).sum(axis=0) / 2 + tents
    flux = fluxes.sum(axis=0).astype(np.float32)
    return Source(centre.astype(np.float32), flux, float(variances @ weights))


@lru_cache(maxsize=4)
def _grid_weights(height: int, width: int) -> tuple[FloatArray, FloatArray]:
    """For one channel, `down @ map @ across.T` is the grid's flux. `down` omits unlit rows."""
    rings, bearings = LIGHT_GRID

    def places(texels: int) -> FloatArray:
        count = texels * _QUADRATURE * -(-bearings // texels)
        return (np.arange(count) + 0.5) / count

    def overlaps(nodes: FloatArray, texel: FloatArray, texels: int) -> FloatArray:
        """Σ over places of each node's weight × each texel's tent."""
        first = np.floor(texel).astype(np.intp)
        sums = np.zeros((texels, len(nodes)))
        np.add.at(sums, first % texels, (nodes * (first + 1 - texel)).T)
        np.add.at(sums, (first + 1) % texels, (nodes * (texel - first)).T)
        return sums.T.astype(np.float32, order="C")

    v, u = places(height), places(width)
    to_ring = np.pi * v / LIGHT_STEP - np.arange(rings)[:, None]
    rings_weights = np.maximum(1 - np.abs(to_ring), 0) * np.sin(np.pi * v) * np.pi / len(v)
    down = overlaps(rings_weights, np.clip(v * height - 0.5, 0, height - 1), height)
    to_bearing = (2 * np.pi * (0.5 - u) - TURN) / LIGHT_STEP - np.arange(bearings)[:, None]
    to_bearing = (to_bearing + bearings / 2) % bearings - bearings / 2
    bearings_weights = np.maximum(1 - np.abs(to_bearing), 0) * 2 * np.pi / len(u)
    across = overlaps(bearings_weights, u * width - 0.5, width)
    return np.ascontiguousarray(down[:, down.any(axis=0)]), across
