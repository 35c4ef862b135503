"""A k-d tree that cuts a cloud of points into clusters, and finds a point's cluster in a kernel."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats, to_uints

_LEAF = 7  # in place of an axis


@dataclass(frozen=True, eq=False)
class KdTree:
    nodes: IntArray
    """Rows of (axis, first child), or of (_LEAF, cluster)."""
    thresholds: FloatArray

    def coarser_clusters(self, most: int) -> IntArray:
        """For each cluster, the one that it lay in when the tree had only `most`."""
        axis, entry = self.nodes.T
        ancestor = np.arange(len(axis))
        for node in np.flatnonzero((axis != _LEAF) & (entry >= 2 * most - 1)):
            ancestor[entry[node] : entry[node] + 2] = ancestor[node]
        leaves = np.flatnonzero(axis == _LEAF)
        return np.unique(ancestor[leaves[np.argsort(entry[leaves])]], return_inverse=True)[1]


class DeviceKdTree:
    def __init__(self, tree: KdTree) -> None:
        self._nodes, self._thresholds = to_uints(tree.nodes), to_floats(tree.thresholds)

    def find(self, features: list[Jit], active: Jit) -> Jit:
        """The cluster of each point."""

        def descend(node: Jit, entry: Jit) -> tuple[Jit, Jit]:
            value = features[0]
            for axis in range(1, len(features)):
                value = dr.select(entry.x == axis, features[axis], value)
            beyond = value > dr.gather(mi.Float, self._thresholds, node)
            node = entry.y + dr.select(beyond, mi.UInt32(1), 0)
            return node, dr.gather(mi.Vector2u, self._nodes, node)

        root = dr.zeros(mi.UInt32, dr.width(features))
        state = (root, dr.gather(mi.Vector2u, self._nodes, root))
        return dr.while_loop(state, lambda _, entry: active & (entry.x != _LEAF), descend)[1].y


def grow_tree(
    features: FloatArray,
    most: int,
    tolerance: float = 0.0,
    weight_of: Callable[[FloatArray], float] = lambda _: 1.0,
) -> tuple[KdTree, list[IntArray]]:
    """A tree over points, (features, points), and the members of each of its clusters.

    The cluster with the greatest number of members times RMS radius is split, until that is down
    to `tolerance` or there are `most` clusters. `weight_of` its features multiplies that product.
    """
    leaf = partial(_leaf, features, weight_of)
    nodes, thresholds = np.zeros((2 * most, 2), np.uint32), np.zeros(2 * most)
    leaves = [leaf(0, np.arange(features.shape[1]))]
    while len(leaves) < most and leaves[0][0] < -tolerance:
        child = 2 * len(leaves) - 1
        _, node, axis, threshold, members = heapq.heappop(leaves)
        nodes[node], thresholds[node] = (axis, child), threshold
        beyond = features[axis, members] > threshold
        heapq.heappush(leaves, leaf(child, members[~beyond]))
        heapq.heappush(leaves, leaf(child + 1, members[beyond]))
    for cluster, (_, node, *_) in enumerate(leaves):
        nodes[node] = _LEAF, cluster
    return KdTree(nodes, thresholds), [members for *_, members in leaves]


def _leaf(
    features: FloatArray, weight_of: Callable[[FloatArray], float], node: int, members: IntArray
) -> tuple[float, int, int, float, IntArray]:
    """A heap entry: minus the priority, the node, the axis and place of its cut, its members."""
    values = features[:, members].astype(np.float64)
    spread = values.var(axis=1)
    axis = int(spread.argmax())
    priority = -len(members) * spread.sum() ** 0.5 if spread[axis] > 1e-10 else 0.0
    return priority * weight_of(values), node, axis, float(values[axis].mean()), members
