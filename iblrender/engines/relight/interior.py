"""The surfaces of an enclosed scene on which the peaks' light is followed for each sky.

In a room nearly all light has bounced off one sunlit spot. A 7.5° sky cell can misplace that spot
by its own width, or shut it out, so there the cells bring only what lands elsewhere.
"""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.bins import surface_key
from iblrender.engines.hashed import HashedKeys, hashed, padded
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats
from iblrender.engines.relight.receivers import Points

ENCLOSED = 0.2
"""The share of paths still within a scene after three bounces, from which on it counts as a room.
Objects on a ground keep about 0.02, and a room over 0.9."""
_COVERED, _MARGIN = 0.9, 1.3  # the sphere holds this share of the bounces, and is widened so much
_BINS_PER_RADIUS = 100  # thinner than most walls, with dozens of bounces in each bin
_FEWEST_BOUNCES = 2  # in a bin; with fewer it gives the picture next to nothing
_LEAST_IMPORTANCE = 0.08  # of the mean: a bin that a surface only clips gets few bounces


@dataclass(frozen=True, eq=False)
class Interior:
    """Small bins on the surfaces that bounce light towards the camera."""

    sphere: FloatArray
    """The centre and radius of a sphere round them."""
    hashes: IntArray
    """The hashes of the bins' keys, sorted."""
    importance: FloatArray
    """How much the light on each matters to the picture, (bins, 1)."""


def find_interior(pool: Points) -> Interior:
    """`pool` holds the points where the light that reaches the camera bounced."""
    centre = np.median(pool.position, axis=0)
    distances = np.linalg.norm(pool.position - centre, axis=1)
    radius = _MARGIN * float(np.quantile(distances, _COVERED))
    # The whole of each bin must lie within the sphere.
    inside = pool[distances < radius * (1 - 2 / _BINS_PER_RADIUS)]
    position, normal = (
        mi.Vector3f(np.ascontiguousarray(rows.T)) for rows in (inside.position, inside.normal)
    )
    keys = np.array(surface_key(position, normal, radius / _BINS_PER_RADIUS)[0])
    hashes, counts = np.unique(hashed(keys), return_counts=True)
    hashes, counts = hashes[counts >= _FEWEST_BOUNCES], counts[counts >= _FEWEST_BOUNCES]
    importance = np.maximum(counts * len(counts) / counts.sum(), _LEAST_IMPORTANCE)
    return Interior(np.append(centre, radius), hashes, importance[:, None].astype(np.float32))


class DeviceInterior:
    def __init__(self, interior: Interior) -> None:
        self.bin_size = float(interior.sphere[3]) / _BINS_PER_RADIUS
        self._keys = HashedKeys(interior.hashes)
        self._importance = to_floats(padded(interior.importance))

    def importance(self, position: Jit, normal: Jit, active: Jit) -> Jit:
        """The importance of a surface point's bin; 0 where the interior has none."""
        key, _ = surface_key(position, normal, self.bin_size)
        return dr.gather(mi.Float, self._importance, *self._keys.find(key, active))
