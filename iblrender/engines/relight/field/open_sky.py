"""How much of each sky cell's light reaches each surfel with nothing in its way."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.progress import track
from iblrender.engines.intersection import is_blocked
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, scramble, to_floats
from iblrender.engines.relight.cells import direction_in_cell
from iblrender.engines.relight.field.interpolation import POINTS_PER_SURFEL
from iblrender.lighting.beams import cell_beams
from iblrender.lighting.cell_grid import CELL_SOLID_ANGLES

_RAYS = 16  # for each surfel and cell
_SURFELS_AT_ONCE = 1024


def trace_open_sky(scene: Jit, points: FloatArray, cells: int, name: str) -> FloatArray:
    """From the cells' radiance to irradiance over π, (surfels, cells).

    `points` are positions and normals, (surfels, points, 6). Rays find only the share that is
    open, so an unblocked surfel has no noise.
    """
    beams = cell_beams(4, cells)
    moments = (beams.directions * beams.flux).reshape(cells, -1, 3).sum(axis=1)
    moments *= CELL_SOLID_ANGLES[:cells, None] / np.pi
    rows = []
    for at in track(range(0, len(points), _SURFELS_AT_ONCE), f"Tracing {name} (once): open sky"):
        some = points[at : at + _SURFELS_AT_ONCE]
        shares = _open_shares(scene, some, cells, at)
        unblocked = np.maximum(some[..., 3:] @ moments.T, 0).mean(axis=1)
        rows.append((unblocked * np.asarray(shares).reshape(-1, cells)).astype(np.float16))
    return np.concatenate(rows)


def _open_shares(scene: Jit, points: FloatArray, cells: int, seed: int) -> Jit:
    positions, normals = to_floats(points[..., :3]), to_floats(points[..., 3:])
    lane = dr.arange(mi.UInt32, len(points) * cells)
    surfel, cell, stream = lane // cells, lane % cells, scramble(lane + opaque_uint(seed * cells))

    def cast(index: Jit, opened: Jit, facing: Jit) -> tuple[Jit, ...]:
        across, down, choice = (lattice(index, axis, stream) for axis in range(3))
        point = surfel * POINTS_PER_SURFEL + mi.UInt32(choice * POINTS_PER_SURFEL)
        direction = direction_in_cell(cell, across, down)
        cosine = dr.maximum(dr.dot(dr.gather(mi.Vector3f, normals, point), direction), 0)
        ray = mi.Ray3f(dr.gather(mi.Point3f, positions, point), direction)
        blocked = is_blocked(scene, ray, cosine > 0)
        return index + 1, opened + dr.select(blocked, 0, cosine), facing + cosine

    state = mi.UInt32(0), mi.Float(0), mi.Float(0)
    _, opened, facing = dr.while_loop(state, lambda index, *_: index < _RAYS, cast, mode="symbolic")
    shares = dr.select(facing > 0, opened / facing, 0)
    dr.eval(shares)
    return shares
