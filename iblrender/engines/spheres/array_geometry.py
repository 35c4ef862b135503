"""The nine spheres, their ground and their camera, with axes along the rows of spheres.

Lengths are the scene's own. Vectors lie along the first axis.
"""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.spheres.frames import ARRAY_FRAME
from iblrender.engines.spheres.sampling import dot, unit

SIDE = ARRAY_FRAME[0]
TURN = float(np.radians(46.3))
"""From the map's +X, towards +Y, to this frame's."""
RADIUS = 0.0349  # of the sphere that best fits Blender's 1,280 triangles
HALF_GROUND, GROUND_HEIGHT = 0.3, 0.0001
CENTRES = np.array([(x, y, 0.035) for x in (-0.1, 0, 0.1) for y in (-0.1, 0, 0.1)], np.float32).T
CAMERA = np.array([[0], [0], [0.54]], np.float32)
FOCAL_PX = 355.56
GROUND, NOTHING = 9, -1
"""Surfaces are numbered as the spheres in CENTRES, then these."""

_NEAREST_HIT = 1e-5  # above float32's rounding here, so that no ray meets the surface it leaves
# A Gaussian edge is drawn as a tanh, which is far quicker. This factor gives it the same variance.
_TANH_PER_SIGMA = float(np.pi / np.sqrt(12))


@dataclass(frozen=True, eq=False)
class Points:
    """Places on the scene's surfaces."""

    position: FloatArray
    surface: IntArray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Points":
        return Points(self.position[:, chosen], self.surface[chosen])

    @property
    def offset(self) -> FloatArray:
        """From the centre of each point's sphere. It means nothing on the ground."""
        return np.asarray(self.position - CENTRES[:, self.surface % GROUND])

    @property
    def normal(self) -> FloatArray:
        up = np.array([[0], [0], [1]], np.float32)
        return unit(np.where(self.surface == GROUND, up, self.offset))

    @property
    def view(self) -> FloatArray:
        """The direction to the camera."""
        return unit(CAMERA - self.position)


def seen_at(column: FloatArray, row: FloatArray) -> Points:
    """What the camera sees at places in its picture, in pixels from the top left corner."""
    # Up in the picture is the map's +X, and right is its −Y.
    level = (SIDE / 2 - row + 1j * (SIDE / 2 - column)).ravel() * np.exp(-1j * TURN) / FOCAL_PX
    rays = np.stack([level.real, level.imag, -np.ones(len(level))], dtype=np.float32)
    return first_hit(np.broadcast_to(CAMERA, rays.shape), unit(rays))


def first_hit(origin: FloatArray, direction: FloatArray) -> Points:
    distance = distance_to_ground(origin, direction)
    surface = np.where(np.isfinite(distance), GROUND, NOTHING).astype(np.int8)
    for sphere, centre in enumerate(CENTRES.T):
        towards_centre = centre[:, None] - origin
        along = dot(towards_centre, direction)
        half_chord_squared = RADIUS**2 - dot(towards_centre, towards_centre) + along**2
        rays = np.flatnonzero((half_chord_squared > 0) & (along > _NEAREST_HIT))
        entry = along[rays] - np.sqrt(half_chord_squared[rays])
        nearer = entry < distance[rays]
        distance[rays[nearer]], surface[rays[nearer]] = entry[nearer], sphere
    return Points(origin + np.where(surface == NOTHING, 0, distance) * direction, surface)


def distance_to_ground(origin: FloatArray, direction: FloatArray) -> FloatArray:
    """Infinite for a ray that rises, or that passes the ground's edge."""
    distance = (origin[2] - GROUND_HEIGHT) / np.maximum(-direction[2], 1e-9)
    x, y = (np.abs(origin[axis] + distance * direction[axis]) for axis in (0, 1))
    return np.where((direction[2] < 0) & (np.maximum(x, y) < HALF_GROUND), distance, np.inf)


def share_past_sphere(miss: FloatArray, variance: FloatArray) -> FloatArray:
    """The share that passes a sphere, of rays that miss its centre by `miss` with that variance."""
    # Blurring a disc draws its half-way line inward.
    radius = np.sqrt(np.maximum(RADIUS**2 - variance, 0))
    return np.asarray(0.5 + 0.5 * np.tanh(_TANH_PER_SIGMA * (miss - radius) / np.sqrt(variance)))
