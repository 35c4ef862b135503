"""Trace a scene's response to every sky cell, as a matrix."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.progress import track
from iblrender.engines.loading import Description
from iblrender.engines.materials import specular_shapes
from iblrender.engines.native import Jit
from iblrender.engines.relight.direct import Lights, each_light_alone
from iblrender.engines.relight.interior import ENCLOSED, DeviceInterior, find_interior
from iblrender.engines.relight.low_rank import LowRank, factorised
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.relight.shadow_rays import ShadowRays
from iblrender.engines.relight.spots import SpotResponse
from iblrender.engines.relight.tracing.bounce import gather_bounce, landing_points
from iblrender.engines.relight.tracing.exchange import Exchange
from iblrender.engines.relight.tracing.patches import Patches, grow_patches
from iblrender.engines.relight.tracing.regions import spot_response, unit_regions
from iblrender.engines.relight.tracing.visibility import PARTIAL, classify
from iblrender.lighting.beams import cell_beams
from iblrender.lighting.cell_grid import CELL_COLUMNS, cell_count

# Each count leaves its own noise under 0.1% of a picture, once summed over a sky.
_DIRECT_RAYS, _PATCH_DIRECT_RAYS = 32, 16  # per cell, where an edge crosses it
_BOUNCE_RAYS, _PATCH_BOUNCE_RAYS = 2048, 4096


@dataclass(frozen=True, eq=False)
class Response:
    states: IntArray
    """Each pixel's view of each cell, (cells, pixels)."""
    matrix: LowRank
    """All of the smooth part's light, and what the peaks give after a bounce."""


def trace_response(
    scene: Jit, description: Description, pixels: DeviceReceivers
) -> tuple[Response, SpotResponse | None]:
    name = description.scene.name
    count = cell_count(description.whole_sphere)
    lights, caster = Lights.of(cell_beams(16, count)), ShadowRays(scene, pixels)
    bands = [range(start, start + CELL_COLUMNS) for start in range(0, count, CELL_COLUMNS)]
    # Radiance per unit flux: (channel, pixel, smooth or peak, cell).
    matrix = np.zeros((3, pixels.count, 2, count), np.float32)
    states = np.empty((count, pixels.count), np.uint8)
    for band in track(bands, f"Tracing {name} (once): direct light"):
        cells = slice(band.start, band.stop)
        states[cells] = classify(scene, pixels, band, description.width)
        matrix[:, :, 0, cells] = each_light_alone(
            caster, lights[cells], states[cells], _DIRECT_RAYS
        )

    spots = _add_bounced_light(matrix, scene, description, pixels, lights)

    tint = np.linalg.norm(pixels.moment, axis=0)
    tint = np.maximum(tint / np.maximum(tint.max(axis=0), 1e-30), 1e-2)
    return Response(states, factorised(matrix.reshape(3, pixels.count, -1), tint)), spots


def _add_bounced_light(
    matrix: FloatArray,
    scene: Jit,
    description: Description,
    pixels: DeviceReceivers,
    lights: Lights,
) -> SpotResponse | None:
    """In an enclosed scene, the peaks' part leaves out what the returned spots bring."""
    pool, enclosure = landing_points(scene, pixels)
    bounces = description.max_depth - 2 if description.max_depth >= 0 else np.inf
    has_patches = len(pool.weight) and bounces
    if not (has_patches or specular_shapes(scene)):
        return None
    interior = find_interior(pool) if has_patches and enclosure > ENCLOSED else None
    inside, cells = DeviceInterior(interior) if interior else None, len(lights.cell)
    patches = grow_patches(pool, inside) if has_patches else None
    first = glow = np.zeros((3, 0, cells), np.float32)
    if patches:
        first, glow = _patch_radiance(scene, patches, lights, bounces)

    of_regions = np.empty((3, pixels.count, glow.shape[2] - 2 * cells if inside else 0), np.float32)
    label = f"Tracing {description.scene.name} (once): bounced light"
    for part in gather_bounce(scene, pixels, patches, cells, _BOUNCE_RAYS, label):
        bounced = part.from_patches @ glow
        matrix[:, part.rows, 0] += part.from_cells + bounced[..., :cells]
        matrix[:, part.rows, 1] = bounced[..., :cells]
        if inside:
            by_spots = part.from_interior @ first + bounced[..., cells : 2 * cells]
            matrix[:, part.rows, 1] -= by_spots
            of_regions[:, part.rows] = bounced[..., 2 * cells :]
    return spot_response(interior, patches, of_regions) if interior and patches else None


def _patch_radiance(
    scene: Jit, patches: Patches, lights: Lights, bounces: float
) -> tuple[FloatArray, FloatArray]:
    """Per unit flux of each cell, (3, patches, cells): at the first bounce, and after all.

    With an interior, the second has more columns: for each cell, the part that first bounced
    straight off the interior's bins; and then what unit radiance of each region leads to.
    """
    cells, receivers = len(lights.cell), DeviceReceivers(patches.receivers)
    everywhere = np.full((cells, receivers.count), PARTIAL, np.uint8)
    first = each_light_alone(
        ShadowRays(scene, receivers), lights, everywhere, _PATCH_DIRECT_RAYS
    ).copy()
    exchange = np.empty((3, receivers.count, receivers.count), np.float32)
    from_interior = np.empty_like(exchange)
    for part in gather_bounce(scene, receivers, patches, cells, _PATCH_BOUNCE_RAYS):
        first[:, part.rows] += part.from_cells
        exchange[:, part.rows] = part.from_patches
        if patches.interior:
            from_interior[:, part.rows] = part.from_interior
    onward = Exchange(exchange)
    glow = onward.after(bounces, first)
    if not patches.interior:
        return first, glow
    second = np.concatenate([from_interior @ first, unit_regions(patches)], axis=2)
    return first, np.concatenate([glow, onward.after(bounces - 1, second)], axis=2)
