"""Light known at surfels, at any point of the surfaces between them.

A point is six features: its place, and a direction that is the normal for matte light and the
mirror direction for gloss. The two faces of an edge are far apart in those, so no light crosses it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats, to_uints
from iblrender.engines.relight.kd_tree import DeviceKdTree, KdTree, grow_tree

POINTS_PER_SURFEL = 16
_DIRECTION_WEIGHT = 0.3  # a quarter turn counts as much as crossing the busy part of the scene
_NEIGHBOURS = 8  # that are blended, the surfel itself among them
_STRETCHES = (2.5, -2.5, 4.0)  # a surfel's points, moved out so many times, fall on its neighbours
_FARTHEST = 7.0  # of a neighbour, in the smaller of the two RMS radii
_WIDTH = 2.0  # in radii, over which `widened` gathers
_RIDGE = 0.1  # in squared radii: no slope is fitted in a direction that the neighbours do not span
_LONGEST_OFFSET = 2.0  # in radii: so far a slope is followed


def features_of(position: Jit, direction: Jit, sphere: FloatArray) -> list[Jit]:
    """`sphere` is the centre and radius of the busy part of the scene."""
    offset = (mi.Vector3f(position) - mi.Vector3f(sphere[:3].tolist())) / float(sphere[3])
    # Far away is drawn in, or an endless ground would take every surfel.
    return [*(offset / (1 + dr.norm(offset))), *(direction * _DIRECTION_WEIGHT)]


@dataclass(frozen=True, eq=False)
class Surfels:
    tree: KdTree
    centres: FloatArray
    """Each surfel's mean features, its RMS radius in them, and a zero: (surfels, 8)."""
    neighbours: IntArray
    """(surfels, 8), filled up with the number of surfels."""
    slopes: FloatArray
    """From the neighbours' values to the slope along each feature, (surfels, 6, 8)."""

    def __len__(self) -> int:
        return len(self.centres)

    def widened(self, values: FloatArray) -> FloatArray:
        """Light, (surfels, 3), as if each surfel had gathered it over its neighbours too."""
        return np.asarray(
            (self._widening @ np.pad(values, ((0, 1), (0, 0)))[self.neighbours])[:, 0]
        )

    @cached_property
    def _widening(self) -> FloatArray:
        """The neighbours' mean, carried along their slope to the surfel's own centre."""
        exists = self.neighbours < len(self)
        offsets = self.centres[:, None, :6] - self.centres[self.neighbours * exists, :6]
        squares = np.square(offsets / self.centres[:, None, 6:7]).sum(axis=2)
        shares = exists * np.exp(-0.5 * squares / _WIDTH**2)
        shares = (shares / shares.sum(axis=1, keepdims=True))[:, None]
        return np.asarray(shares + shares @ offsets @ self.slopes, np.float32)


def place_surfels(features: FloatArray, most: int, tolerance: float) -> tuple[Surfels, IntArray]:
    """Surfels for points, (6, points), as `grow_tree` clusters them; and some points of each."""
    tree, clusters = grow_tree(features, most, tolerance)
    steps = np.arange(POINTS_PER_SURFEL)
    points = np.array([members[steps * len(members) // POINTS_PER_SURFEL] for members in clusters])
    chosen = features.T[points]
    centres = chosen.mean(axis=1)
    offsets = chosen - centres[:, None]
    radii = np.sqrt(np.square(offsets).sum(axis=2).mean(axis=1))
    # A surfel of a point or two is no smaller for that.
    radii = np.maximum(radii, max(0.3 * float(np.median(radii)), 1e-6))

    around = np.concatenate([centres[:, None] + each * offsets for each in _STRETCHES], axis=1)
    found = DeviceKdTree(tree).find([to_floats(around[..., axis]) for axis in range(6)], True)
    neighbours = _nearest(np.array(found).reshape(len(points), -1), centres, radii)
    rows = np.column_stack([centres, radii, np.zeros_like(radii)])
    return Surfels(tree, rows, neighbours, _slope_fits(neighbours, centres, radii)), points


def _nearest(candidates: IntArray, centres: FloatArray, radii: FloatArray) -> IntArray:
    count = len(centres)
    candidates = np.sort(np.column_stack([np.arange(count), candidates]), axis=1)
    distances = np.linalg.norm(centres[candidates] - centres[:, None], axis=2)
    distances[distances > _FARTHEST * np.minimum(radii[candidates], radii[:, None])] = np.inf
    distances[np.diff(candidates, axis=1, prepend=-1) == 0] = np.inf
    order = np.argsort(distances / (radii[candidates] + radii[:, None]), axis=1)[:, :_NEIGHBOURS]
    exists = np.isfinite(np.take_along_axis(distances, order, axis=1))
    return np.where(exists, np.take_along_axis(candidates, order, axis=1), count).astype(np.uint32)


def _slope_fits(neighbours: IntArray, centres: FloatArray, radii: FloatArray) -> FloatArray:
    """Least squares, in which near neighbours count for more."""
    exists = neighbours < len(centres)
    offsets = (centres[neighbours * exists] - centres[:, None]) / radii[:, None, None]
    weights = (exists / (4 + np.square(offsets).sum(axis=2)))[..., None]
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = offsets - (weights * offsets).sum(axis=1, keepdims=True)
    weighted = (weights * offsets).swapaxes(1, 2)
    fits = np.linalg.solve(weighted @ offsets + _RIDGE * np.eye(6), weighted)
    return np.asarray(fits / radii[:, None, None], np.float32)


class DeviceSurfels:
    def __init__(self, surfels: Surfels) -> None:
        self.surfels, self.tree = surfels, DeviceKdTree(surfels.tree)
        nowhere = [1e3] * 6 + [1, 0]
        self.centres = to_floats(np.vstack([surfels.centres, nowhere]))
        self.neighbours = to_uints(surfels.neighbours)


class Field:
    """Values at the surfels, (surfels, 4): RGB, and a fourth that is blended but has no slope."""

    def __init__(self, surfels: DeviceSurfels, values: FloatArray) -> None:
        self._surfels, values = surfels, np.pad(values, ((0, 1), (0, 0)))
        slopes = surfels.surfels.slopes @ values.take(surfels.surfels.neighbours, axis=0)
        self._values, self._slopes = to_floats(values), to_floats(slopes)

    def at(self, features: list[Jit], active: Jit) -> Jit:
        return dr.if_stmt(
            (), active, lambda: self._blended(features), lambda: mi.Vector4f(0), mode="symbolic"
        )

    def _blended(self, features: list[Jit]) -> Jit:
        """A Gaussian mean of the neighbours, and the slope from their mean place to this one."""
        surfels, shape = self._surfels, (8, dr.width(features))
        surfel = surfels.tree.find(features, True)
        neighbours = dr.gather(mi.ArrayXu, surfels.neighbours, surfel, shape=shape)
        rows = [dr.gather(mi.ArrayXf, surfels.centres, each, shape=shape) for each in neighbours]
        offsets = [mi.ArrayXf(*(features[axis] - row[axis] for axis in range(6))) for row in rows]
        squares = mi.ArrayXf(
            *(
                dr.squared_norm(way) / dr.square(row[6])
                for way, row in zip(offsets, rows, strict=True)
            )
        )
        weights = dr.exp(0.5 * (dr.min(squares) - squares))
        weights /= dr.sum(weights)

        value, offset = mi.Vector4f(0), mi.ArrayXf(*[0.0] * 6)
        for neighbour, way, weight in zip(neighbours, offsets, weights, strict=True):
            value += weight * dr.gather(mi.Vector4f, self._values, neighbour)
            offset += weight * way
        offset *= dr.minimum(_LONGEST_OFFSET * rows[0][6] / (dr.norm(offset) + 1e-20), 1)
        for axis in range(6):
            slope = dr.gather(mi.Vector4f, self._slopes, surfel * 6 + axis)
            value += offset[axis] * mi.Vector4f(slope.x, slope.y, slope.z, 0)
        return value
