"""Surface patches: clusters of the points that bounced light comes from.

They are grown from where rays from the visible surfaces land, so they are small where they
matter, and need no texture coordinates, meshing or areas.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats, to_uints
from iblrender.engines.relight.interior import DeviceInterior
from iblrender.engines.relight.receivers import Points, Receivers

_PATCHES, _REGIONS = 2048, 512
_POINTS_PER_PATCH = 64
_NORMAL_WEIGHT = 0.3  # a quarter turn counts as much as crossing the busy part of the scene
_MOST_POINTS = 2**19  # about; more only cost time
# The first split parts an interior from the rest, or a dark floor would dim the ground outside.
_INTERIOR_AXIS, _INTERIOR_WEIGHT = 6, 100.0
_OUTSIDE_PRIORITY = 16  # few bounces lie outside a room, but they are about so many times as bright
_LEAF = 7


@dataclass(frozen=True, eq=False)
class Patches:
    receivers: Receivers
    centre: FloatArray
    reach: float
    interior: DeviceInterior | None
    nodes: Jit
    """A k-d tree: (axis, first child), or (_LEAF, patch)."""
    thresholds: Jit
    pool: Points
    members: list[IntArray]
    """The points of the pool that lie in each patch."""
    region: IntArray
    """The region of each patch: its leaf when the tree had only `_REGIONS` of them."""

    def find(self, position: Jit, normal: Jit, active: Jit) -> Jit:
        features = _features(position, normal, self.centre, self.reach, self.interior)

        def descend(node: Jit, entry: Jit) -> tuple[Jit, Jit]:
            value = features[0]
            for axis in range(1, len(features)):
                value = dr.select(entry.x == axis, features[axis], value)
            beyond = value > dr.gather(mi.Float, self.thresholds, node)
            node = entry.y + dr.select(beyond, mi.UInt32(1), 0)
            return node, dr.gather(mi.Vector2u, self.nodes, node)

        root = dr.zeros(mi.UInt32, dr.width(position))
        state = (root, dr.gather(mi.Vector2u, self.nodes, root))
        return dr.while_loop(state, lambda _, entry: active & (entry.x != _LEAF), descend)[1].y


def grow_patches(pool: Points, interior: DeviceInterior | None) -> Patches:
    # An odd step, which keeps the lattice of the rays well spread.
    pool = pool[:: len(pool.weight) // _MOST_POINTS | 1]
    centre = np.median(pool.position, axis=0)
    reach = float(np.median(np.linalg.norm(pool.position - centre, axis=1))) or 1.0
    position, normal = (
        mi.Vector3f(np.ascontiguousarray(a.T)) for a in (pool.position, pool.normal)
    )
    features = np.array(mi.ArrayXf(*_features(position, normal, centre, reach, interior)))

    nodes, thresholds = np.zeros((2 * _PATCHES, 2), np.uint32), np.zeros(2 * _PATCHES)
    leaves = [_leaf(features, 0, np.arange(features.shape[1]))]
    ancestor = np.arange(2 * _PATCHES)
    while len(leaves) < _PATCHES and leaves[0][0] < 0:
        child = 2 * len(leaves) - 1
        _, node, axis, threshold, members = heapq.heappop(leaves)
        nodes[node], thresholds[node] = (axis, child), threshold
        if len(leaves) + 1 >= _REGIONS:
            ancestor[child : child + 2] = ancestor[node]
        beyond = features[axis, members] > threshold
        heapq.heappush(leaves, _leaf(features, child, members[~beyond]))
        heapq.heappush(leaves, _leaf(features, child + 1, members[beyond]))

    leaf_nodes, of_patch = [leaf[1] for leaf in leaves], [leaf[4] for leaf in leaves]
    nodes[leaf_nodes] = [(_LEAF, patch) for patch in range(len(leaves))]
    receivers = Receivers.of(pool[spread_through(of_patch, _POINTS_PER_PATCH)])
    region = np.unique(ancestor[leaf_nodes], return_inverse=True)[1]
    tree = to_uints(nodes), to_floats(thresholds)
    return Patches(receivers, centre, reach, interior, *tree, pool, of_patch, region)


def spread_through(groups: list[IntArray], count: int) -> IntArray:
    """So many members of each group, evenly spaced through it and shuffled: (groups, count)."""
    chosen = [members[np.arange(count) * len(members) // count] for members in groups]
    return np.random.default_rng(0).permuted(np.array(chosen), axis=1)


def _leaf(
    features: FloatArray, node: int, members: IntArray
) -> tuple[float, int, int, float, IntArray]:
    """A heap entry: the leaf that is most used and most spread out is split first."""
    values = features[:, members].astype(np.float64)
    spread = values.var(axis=1)
    axis = int(spread.argmax())
    priority = -len(members) * spread.sum() ** 0.5 if spread[axis] > 1e-10 else 0.0
    if len(values) > _INTERIOR_AXIS and not values[_INTERIOR_AXIS].any():
        priority *= _OUTSIDE_PRIORITY
    return priority, node, axis, float(values[axis].mean()), members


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
