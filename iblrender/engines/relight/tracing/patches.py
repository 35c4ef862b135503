"""Surface patches: clusters of the points that bounced light comes from.

They are grown from where rays from the visible surfaces land, so they are small where they
matter, and need no texture coordinates, meshing or areas.
"""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.relight.interior import DeviceInterior
from iblrender.engines.relight.kd_tree import DeviceKdTree, grow_tree
from iblrender.engines.relight.receivers import Points, Receivers

_PATCHES, _REGIONS = 2048, 512
_POINTS_PER_PATCH = 64
_NORMAL_WEIGHT = 0.3  # a quarter turn counts as much as crossing the busy part of the scene
_MOST_POINTS = 2**19  # about; more only cost time
# The first split parts an interior from the rest, or a dark floor would dim the ground outside.
_INTERIOR_AXIS, _INTERIOR_WEIGHT = 6, 100.0
_OUTSIDE_PRIORITY = 16  # few bounces lie outside a room, but they are about so many times as bright


@dataclass(frozen=True, eq=False)
class Patches:
    receivers: Receivers
    centre: FloatArray
    reach: float
    interior: DeviceInterior | None
    tree: DeviceKdTree
    pool: Points
    members: list[IntArray]
    """The points of the pool that lie in each patch."""
    region: IntArray
    """The region of each patch: its leaf when the tree had only `_REGIONS` of them."""

    def find(self, position: Jit, normal: Jit, active: Jit) -> Jit:
        features = _features(position, normal, self.centre, self.reach, self.interior)
        return self.tree.find(features, active)


def grow_patches(pool: Points, interior: DeviceInterior | None) -> Patches:
    # An odd step, which keeps the lattice of the rays well spread.
    pool = pool[:: len(pool.weight) // _MOST_POINTS | 1]
    centre = np.median(pool.position, axis=0)
    reach = float(np.median(np.linalg.norm(pool.position - centre, axis=1))) or 1.0
    position, normal = (
        mi.Vector3f(np.ascontiguousarray(a.T)) for a in (pool.position, pool.normal)
    )
    features = np.array(mi.ArrayXf(*_features(position, normal, centre, reach, interior)))

    tree, members = grow_tree(features, _PATCHES, weight_of=_priority)
    receivers = Receivers.of(pool[spread_through(members, _POINTS_PER_PATCH)])
    region = tree.coarser_clusters(_REGIONS)
    return Patches(receivers, centre, reach, interior, DeviceKdTree(tree), pool, members, region)


def spread_through(groups: list[IntArray], count: int) -> IntArray:
    """So many members of each group, evenly spaced through it and shuffled: (groups, count)."""
    chosen = [members[np.arange(count) * len(members) // count] for members in groups]
    return np.random.default_rng(0).permuted(np.array(chosen), axis=1)


def _priority(features: FloatArray) -> float:
    is_outside = len(features) > _INTERIOR_AXIS and not features[_INTERIOR_AXIS].any()
    return _OUTSIDE_PRIORITY if is_outside else 1


def _features(
    position: Jit, normal: Jit, centre: FloatArray, reach: float, interior: DeviceInterior | None
) -> list[Jit]:
    offset = (mi.Vector3f(position) - mi.Vector3f(centre.tolist())) / reach
    # Far away is drawn in, or an endless ground would take every patch.
    features = [*(offset / (1 + dr.norm(offset))), *(normal * _NORMAL_WEIGHT)]
    if interior:
        inside = interior.importance(position, normal, mi.Bool(True)) > 0
        features.append(dr.select(inside, mi.Float(_INTERIOR_WEIGHT), 0))
    return features
