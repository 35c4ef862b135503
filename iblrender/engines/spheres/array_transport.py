"""How the array answers light from each direction of a coarse grid. This is traced once.

The scene and its camera have the eight symmetries of a square, so only an eighth is traced: the
wedge where 0 ≤ y ≤ x. The rest is that wedge under a turned or mirrored light.
"""

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.spheres.array_geometry import (
    CENTRES,
    GROUND,
    GROUND_HEIGHT,
    HALF_GROUND,
    NOTHING,
    RADIUS,
    SIDE,
    Points,
    distance_to_ground,
    first_hit,
    seen_at,
    share_past_sphere,
)
from iblrender.engines.spheres.materials import oren_nayar
from iblrender.engines.spheres.sampling import (
    angles_of,
    bilinear,
    dot,
    filter_offsets,
    matrix_of,
    pack,
    spread_points,
    towards,
)

# Rings from the zenith × bearings, 5.6° apart. The last ring is 22.5° below the horizon: from
# lower still, no light passes the ground's edge and reaches a sphere.
LIGHT_GRID = (21, 64)
LIGHT_STEP = 2 * np.pi / LIGHT_GRID[1]
SYMMETRIES = 8

_INDIRECT_BOUNCES = 4
_PATHS = 512  # from each node. More would only smooth a faint mottle in the bounced light.
_EDGE_RAYS = 64  # through a pixel that sees more than one surface
_BLOCK_NODES = 128  # traced at a time, to bound the memory
# Nodes, where the camera's radiance is found, lie about 2.5 pixels apart. Patches, which pass light
# on, are twice as wide. Each is (rows, columns) for a sphere and for the ground.
_NODES = (33, 64), (151, 151)
_PATCHES = (13, 24), (61, 61)
# Light comes from all round a direction of the grid: this far, as a standard deviation, in steps.
_LIGHT_SPREAD = 0.3


def trace() -> dict[str, np.ndarray]:
    """The arrays of `array._Transport`."""
    pixel, points, weight = _fragments()
    symmetry, folded = _folded(points)
    node, share = _nodes_round(folded)
    used, node = np.unique(node, return_inverse=True)
    nodes = _grid_points(_NODES)[used]
    shape = SIDE**2, len(used) * SYMMETRIES
    lights = _light_directions()
    normal, view = nodes.normal[..., None], nodes.view[..., None]
    # A node just beyond a sphere's outline serves the pixels on it.
    reflected = oren_nayar(dot(normal, lights), np.abs(dot(normal, view)), dot(view, lights))
    return {
        "direct": reflected * _visibility(nodes, lights, 0),
        "bounced": _bounced(nodes, lights),
        "position": points.position,
        "surface": points.surface,
        **pack("from_nodes", matrix_of(share * weight, pixel, node * SYMMETRIES + symmetry, shape)),
        **pack(
            "from_fragments",
            matrix_of(weight, pixel, np.arange(len(pixel)), (SIDE**2, len(pixel))),
        ),
    }


def bearings_by_symmetry() -> IntArray:
    """For each bearing of the light's grid in the wedge, the real one, (bearings, SYMMETRIES)."""
    bearings = LIGHT_GRID[1]
    quarter, mirrored = np.divmod(np.arange(SYMMETRIES), 2)
    steps = (1 - 2 * mirrored) * np.arange(bearings)[:, None]
    return np.asarray((quarter * bearings // 4 + steps) % bearings)


def _light_directions() -> FloatArray:
    rings, bearings = (LIGHT_STEP * np.arange(count) for count in LIGHT_GRID)
    return towards(rings[:, None], bearings).reshape(3, -1)


def _fragments() -> tuple[IntArray, Points, FloatArray]:
    """The part of each surface that each pixel sees: the pixel, a point, and its share."""
    row, column = np.indices((SIDE, SIDE)).reshape(2, -1) + 0.5
    corners = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])[..., None] * 1.5
    around = seen_at(column + corners[0], row + corners[1]).surface.reshape(4, -1)
    on_edge = (around != around[0]).any(axis=0)
    plain, edge = np.flatnonzero(~on_edge), np.flatnonzero(on_edge)
    centres = seen_at(column[plain], row[plain])

    across, down = filter_offsets(spread_points(_EDGE_RAYS, 2))
    hits = seen_at(column[edge, None] + across, row[edge, None] + down)
    keys = np.repeat(edge, _EDGE_RAYS) * (GROUND + 1) + hits.surface
    keys, which, rays = np.unique(keys, return_inverse=True, return_counts=True)
    pixel, surface = np.divmod(keys, GROUND + 1)
    means = np.array([np.bincount(which, axis) / rays for axis in hits.position], np.float32)
    points = Points(
        np.hstack([centres.position, means]), np.hstack([centres.surface, surface], dtype=np.int8)
    )
    return np.hstack([plain, pixel]), points, np.hstack([np.ones(len(plain)), rays / _EDGE_RAYS])


def _folded(points: Points) -> tuple[IntArray, Points]:
    """Which symmetry takes the wedge to each point, and the point's place in the wedge."""
    x, y, z = points.position
    quarter = np.round(np.arctan2(y, x) / (np.pi / 2)).astype(np.intp) % 4
    turned = (x + 1j * y) * (-1j) ** quarter
    position = np.stack([turned.real, np.abs(turned.imag), z], dtype=np.float32)
    sphere = np.linalg.norm(position[:, None] - CENTRES[..., None], axis=0).argmin(axis=0)
    surface = np.where(points.surface == GROUND, GROUND, sphere)
    return 2 * quarter + (turned.imag < 0), Points(position, surface)


_Grids = tuple[tuple[int, int], tuple[int, int]]


def _grid_points(grids: _Grids) -> Points:
    """A grid of latitude and longitude on each sphere in turn, then a square one on the ground."""
    (rings, bearings), (side, _) = grids
    ball = towards(
        np.linspace(0, np.pi, rings)[:, None], np.arange(bearings) * 2 * np.pi / bearings
    )
    spheres = (CENTRES[..., None] + RADIUS * ball.reshape(3, 1, -1)).reshape(3, -1)
    steps = np.linspace(-HALF_GROUND, HALF_GROUND, side)
    ground = np.reshape(np.broadcast_arrays(steps[:, None], steps, GROUND_HEIGHT), (3, -1))
    surface = np.repeat(np.arange(GROUND + 1), [rings * bearings] * GROUND + [side**2])
    return Points(np.hstack([spheres, ground], dtype=np.float32), surface)


def _nodes_round(points: Points, grids: _Grids = _NODES) -> tuple[IntArray, FloatArray]:
    """Indices into `_grid_points` and weights, each (4, points), that interpolate linearly."""
    (rings, bearings), (side, _) = grids
    polar, azimuth = angles_of(points.offset)
    ball = bilinear(polar / np.pi * (rings - 1), azimuth / (2 * np.pi) * bearings, grids[0])
    row, column = (points.position[:2] / HALF_GROUND + 1) / 2 * (side - 1)
    ground = bilinear(row, column, grids[1])
    index, weight = np.where(points.surface == GROUND, ground[0], ball[0]), ball[1]
    weight = np.where(points.surface == GROUND, ground[1], weight)
    return index + points.surface.astype(np.int32) * rings * bearings, weight


def _visibility(points: Points, lights: FloatArray, size: float) -> FloatArray:
    """The share of each light that reaches a spot of about that size, (points, lights)."""
    visible = np.isinf(distance_to_ground(points.position[..., None], lights)).astype(np.float32)
    for sphere, centre in enumerate(CENTRES.T):
        towards_centre = centre[:, None] - points.position
        along = towards_centre.T @ lights
        miss = np.sqrt(np.maximum(dot(towards_centre, towards_centre)[:, None] - along**2, 0))
        passing = share_past_sphere(
            miss, (_LIGHT_SPREAD * LIGHT_STEP * along) ** 2 + size**2 + 1e-12
        )
        visible *= np.where((along > 0) & (points.surface != sphere)[:, None], passing, 1)
    return visible


def _bounced(nodes: Points, lights: FloatArray) -> FloatArray:
    """Radiance to the camera by way of other surfaces, per unit flux, (nodes, lights).

    Paths from the nodes find how much each patch is seen, and from where. A patch's radiance is
    taken as linear in the direction it leaves in, so four numbers stand for all directions.
    """
    patches = _grid_points(_PATCHES)
    arriving = _visibility(patches, lights, HALF_GROUND / _PATCHES[1][0] / 2)
    normal = patches.normal[..., None]
    n_l = dot(normal, lights)
    arriving *= np.maximum(n_l, 0)
    constant, upright, sideways = _linear_oren_nayar(n_l)
    terms = [constant, *((upright - sideways * n_l) * normal + sideways * lights[:, None])]
    leaving = (np.stack(terms, axis=1, dtype=np.float32) * arriving[:, None]).reshape(
        -1, n_l.shape[1]
    )
    rng = np.random.default_rng(0)
    blocks = range(0, len(nodes.surface), _BLOCK_NODES)
    return np.vstack(
        [_seen_from(nodes[i : i + _BLOCK_NODES], len(leaving), rng) @ leaving for i in blocks]
    )


def _linear_oren_nayar(n_l: FloatArray) -> list[FloatArray]:
    """For each light, a, b and c of the least-squares BRDF a + b n·v + c (l·v − n·l n·v)."""
    height, turn = spread_points(1024, 2).astype(np.float64)
    n_v, level = np.sqrt(height), np.sqrt(1 - height) * np.cos(np.pi * turn)
    cosines = np.linspace(0.01, 0.99, 50)[:, None]
    sines = np.sqrt(1 - cosines**2)
    brdf = oren_nayar(cosines, n_v, sines * level + cosines * n_v) / cosines
    a, b, c = np.linalg.lstsq(np.column_stack([np.ones_like(n_v), n_v, level]), brdf.T)[0]
    index = np.clip(n_l * len(cosines), 0, len(cosines) - 1).astype(np.int8)
    return [table.astype(np.float32)[index] for table in (a, b, c / sines[:, 0])]


def _seen_from(nodes: Points, columns: int, rng: np.random.Generator) -> FloatArray:
    """For each node, its paths' weights × (1, direction back) summed at each patch."""
    count = len(nodes.surface)
    node, path = np.divmod(np.arange(count * _PATHS), _PATHS)
    # Every node has the same well-spread numbers, shifted at random.
    numbers = spread_points(_PATHS, 2 * _INDIRECT_BOUNCES).reshape(-1, 2, _PATHS)
    shifts = rng.random((_INDIRECT_BOUNCES, 2, count), np.float32)
    points, back = nodes[node], nodes.view[:, node]
    weight, seen = np.full(len(node), 1 / _PATHS, np.float32), np.zeros(count * columns)
    for spread, shift in zip(numbers, shifts, strict=True):
        height, turn = (spread[:, path] + shift[:, node]) % 1
        normal = points.normal
        # A point on the unit sphere, added to the normal, is distributed as the cosine.
        onward = normal * np.float32(1.0001) + towards(np.arccos(1 - 2 * height), 2 * np.pi * turn)
        onward /= np.sqrt(dot(onward, onward))
        n_l, n_v = dot(normal, onward), np.abs(dot(normal, back))
        weight *= np.pi * oren_nayar(n_l, n_v, dot(onward, back)) / n_l
        points = first_hit(points.position, onward)
        hit = points.surface != NOTHING
        points, back, weight, node, path = (
            points[hit],
            -onward[:, hit],
            weight[hit],
            node[hit],
            path[hit],
        )
        patch, share = _nodes_round(points, _PATCHES)
        places = node * columns + 4 * patch + np.arange(4)[:, None, None]
        values = np.vstack([weight, weight * back])[:, None] * share
        seen += np.bincount(places.ravel(), values.ravel(), len(seen))
    return seen.reshape(count, columns).astype(np.float32)
