"""The radiance of a dome in any direction, from inside a kernel."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import opaque_uint
from iblrender.lighting.cell_grid import lowest_v


def dome_place(direction: Jit) -> tuple[Jit, Jit]:
    """u round the compass, and v from the zenith (0) through the horizon (1) to the nadir (2)."""
    u = 0.5 + dr.atan2(direction.x, -direction.z) * dr.inv_two_pi
    off_axis = dr.sqrt(dr.square(direction.x) + dr.square(direction.z))
    return u, dr.minimum(dr.atan2(off_axis, direction.y) * (2 / dr.pi), 2)


def dome_direction(u: Jit, v: Jit) -> Jit:
    sin_azimuth, cos_azimuth = dr.sincos((u - 0.5) * dr.two_pi)
    sin_zenith, cos_zenith = dr.sincos(v * (dr.pi / 2))
    return mi.Vector3f(sin_zenith * sin_azimuth, cos_zenith, -sin_zenith * cos_azimuth)


@dataclass(eq=False)
class DeviceDome:
    """Unlike an `envmap`, it builds no sampling table, so it costs one copy at most to make."""

    lowest_v: int
    rows: Jit
    columns: Jit
    texels: Jit

    @staticmethod
    def of(dome: FloatArray, whole_sphere: bool = False) -> "DeviceDome":
        # Not `to_floats`: texels are gathered one float at a time, which needs no alignment.
        texels = mi.Float(np.ascontiguousarray(dome, np.float32).ravel())
        rows, columns = map(opaque_uint, dome.shape[:2])
        return DeviceDome(lowest_v(whole_sphere), rows, columns, texels)

    def radiance(self, direction: Jit, active: Jit = True) -> Jit:
        """Bilinear between texel centres, and black below the dome."""
        u, v = dome_place(direction)
        active = active & (v <= self.lowest_v)
        x = u * mi.Float(self.columns) + 0.5
        y = dr.clip(v / self.lowest_v * mi.Float(self.rows) - 0.5, 0, mi.Float(self.rows - 1))
        right, top = dr.minimum(mi.UInt32(x), self.columns), mi.UInt32(y)
        # Across the seam. A remainder would cost as much as all the rest.
        columns = (
            dr.select(right == 0, self.columns, right) - 1,
            dr.select(right == self.columns, 0, right),
        )

        def along(row: Jit) -> Jit:
            ends = [row * self.columns + column for column in columns]
            west, east = (dr.gather(mi.Color3f, self.texels, end, active) for end in ends)
            return dr.lerp(west, east, x - mi.Float(right))

        return dr.lerp(along(top), along(dr.minimum(top + 1, self.rows - 1)), y - mi.Float(top))
