"""The peaks' bounced light in an interior, from the spots where it lands under this very sky.

Rays from the peaks find the spots. Each landing then shines like a small lamp: on the pixels, and
on regions of the surfaces, whose further bounces were traced once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams, Targets, ray_to_sphere
from iblrender.engines.intersection import is_blocked
from iblrender.engines.materials import specular_shapes
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    Landing,
    lattice,
    opaque_uint,
    scramble,
    to_floats,
    to_uints,
)
from iblrender.engines.relight.interior import DeviceInterior, Interior
from iblrender.engines.relight.receivers import (
    DeviceReceivers,
    Points,
    Receivers,
    surface_point,
    unpacked,
)

# Rays come through the tiles of a disc that faces the beam. Scouts find the tiles that lead inside,
# which then share the aimed rays; the rest keep a few, in case the scouts missed a chink.
_TILES_ACROSS = 128
_SCOUTS_PER_TILE, _FEWEST_PER_TILE = 16, 8
_AIMED_RAYS, _SPECULAR_RAYS = 2**18, 2**18
_CLUSTERS, _LAMPS_PER_CLUSTER = 64, 256  # a receiver casts one shadow ray at each cluster
_FEWEST_LAMPS = 4  # that stand for a distant cluster
_NEAR = 1.3  # times a cluster's radius: from within it, every lamp counts
# A lamp shines as a disc of this many times the area that it stands for. That takes the specks
# out of a sunlit crease, and under 0.5% of the light.
_LAMP_SPREAD = 2.0
_MORTON_BITS = 10


@dataclass(frozen=True, eq=False)
class SpotResponse:
    """What is traced once of an interior."""

    interior: Interior
    regions: Receivers
    """Coarse parts of the surfaces."""
    mixing: FloatArray
    """Each picture's share in the radiance of each region, (rank, regions)."""
    pictures: FloatArray
    """The regions' light on the pixels after all further bounces, (3, pixels, rank)."""


@dataclass(frozen=True, eq=False)
class _Lamps:
    packed: Jit
    """As `Points.packed`, with the RGB flux that each sends out as its weight."""
    clusters: Jit
    """The centre and radius of each run of lamps."""
    area: Jit


class Spots:
    def __init__(self, scene: Jit, response: SpotResponse, pixels: DeviceReceivers) -> None:
        self.scene, self.response, self.pixels = scene, response, pixels
        self.interior = DeviceInterior(response.interior)
        self.regions = DeviceReceivers(response.regions)
        self.targets = Targets(scene) if specular_shapes(scene) else None

    def radiance(self, beams: DeviceBeams, flux: FloatArray, seed: int) -> FloatArray:
        """Bounced radiance of the pixels, (3, pixels). `flux` sums to that of all the beams."""
        stream, unit = opaque_uint(seed), float(flux.sum())
        landings, importance = self._land(beams, dr.opaque(mi.Float, 1 / unit), stream)
        if not len(importance):
            return np.zeros((3, self.pixels.count), np.float32)
        lamps = _as_lamps(landings, importance, self.response.interior.sphere, seed)
        first = _shine(self.scene, lamps, self.pixels, _CLUSTERS, _each_cluster, stream)
        points = int(self.response.regions.extent[0, 1])
        regions = _shine(self.scene, lamps, self.regions, points, _near_cluster, stream)
        further = self.response.pictures @ (regions @ self.response.mixing.T)[..., None]
        return np.asarray((first + further[..., 0]) * np.float32(unit))

    def _land(self, beams: DeviceBeams, scale: Jit, seed: Jit) -> tuple[Points, FloatArray]:
        """Where rays land in the interior, with the flux that leaves there; and its importance."""
        scouts = np.full(_TILES_ACROSS**2, _SCOUTS_PER_TILE)
        scouted = self._importance(self._through_tiles(beams, scouts, scale, scramble(seed + 1)))
        of_tile = np.array(scouted).reshape(_TILES_ACROSS, _TILES_ACROSS, -1).max(axis=2)
        from scipy.ndimage import maximum_filter  # here, as open scenes need not wait for it

        promise = maximum_filter(of_tile, size=3).ravel()
        rays = _FEWEST_PER_TILE + _AIMED_RAYS * promise / (promise.sum() or 1)
        parts = [self._kept(self._through_tiles(beams, rays.astype(np.intp), scale, ~seed))]
        if self.targets:
            launch = self.targets.launch(beams, _SPECULAR_RAYS, seed)
            landing = launch.followed(self.scene)
            parts.append(self._kept(Landing(landing.hit, landing.weight * scale, None, None)))
        position, normal, weight, importance = map(np.concatenate, zip(*parts, strict=True))
        return Points(position, normal, weight), importance

    def _through_tiles(self, beams: DeviceBeams, rays: IntArray, scale: Jit, seed: Jit) -> Landing:
        """The first hits of so many rays through each tile, weighted by flux times `scale`."""
        tile = to_uints(np.repeat(np.arange(len(rays)), rays))
        ranges = to_uints(np.stack([np.cumsum(rays) - rays, rays], axis=1))
        first, count = dr.gather(mi.Vector2u, ranges, tile)
        index, stream = dr.arange(mi.UInt32, dr.width(tile)) - first, scramble(seed) + tile
        across, down, pick = (lattice(index, axis, stream) for axis in range(3))
        row, column = mi.Float(tile // _TILES_ACROSS), mi.Float(tile % _TILES_ACROSS)
        uniform = mi.Point3f((column + across) / _TILES_ACROSS, (row + down) / _TILES_ACROSS, pick)
        *centre, radius = self.response.interior.sphere.tolist()
        ray, flux, unblocked = ray_to_sphere(self.scene, beams, mi.Point3f(centre), radius, uniform)
        hit = self.scene.ray_intersect(ray, mi.RayFlags.All, coherent=True, active=unblocked)
        return Landing(hit, flux * scale / (mi.Float(count) * len(rays)), None, None)

    def _importance(self, landing: Landing) -> Jit:
        position, normal, flux = surface_point(landing)
        return self.interior.importance(position, normal, dr.max(flux) > 0)

    def _kept(self, landing: Landing) -> tuple[FloatArray, ...]:
        hit = landing.hit
        (position, _, flux), importance = surface_point(landing), self._importance(landing)
        # A surface takes light in by its shading normal, but is seen by its true one.
        arriving = dr.dot(hit.n, hit.to_world(hit.wi))
        normal = mi.Vector3f(dr.mulsign(hit.n, arriving))
        flux *= dr.abs(hit.wi.z) / dr.maximum(dr.abs(arriving), 1e-4)
        dr.eval(position, normal, flux, importance)
        kept = np.flatnonzero(np.array(importance))
        rows = (np.array(vectors)[:, kept].T for vectors in (position, normal, flux))
        return *rows, np.array(importance)[kept]


def _as_lamps(landings: Points, importance: FloatArray, sphere: FloatArray, seed: int) -> _Lamps:
    """A fixed number of the landings, each of like importance, with neighbours together."""
    count = _CLUSTERS * _LAMPS_PER_CLUSTER
    order = np.argsort(_morton_code((landings.position - sphere[:3]) / (2 * sphere[3]) + 0.5))
    strength = (landings.weight.sum(axis=1, dtype=np.float64) * importance)[order]
    running = np.cumsum(strength)
    steps = (np.arange(count) + np.random.default_rng(seed).random()) * (running[-1] / count)
    drawn = np.minimum(np.searchsorted(running, steps), len(order) - 1)
    lamps = landings[order[drawn]]
    flux = lamps.weight * (running[-1] / count / strength[drawn])[:, None]

    places = lamps.position.reshape(_CLUSTERS, -1, 3)
    centres = places.mean(axis=1)
    radii = np.linalg.norm(places - centres[:, None], axis=2).max(axis=1)
    # The beams' flux is 1, so a flux is an area.
    area = _LAMP_SPREAD * flux.sum() / len(np.unique(drawn))
    return _Lamps(
        to_floats(Points(lamps.position, lamps.normal, flux).packed()),
        to_floats(np.column_stack([centres, radii])),
        dr.opaque(mi.Float, float(area)),
    )


def _morton_code(places: FloatArray) -> IntArray:
    """Along a curve through the unit cube that keeps neighbours together."""
    whole = np.clip(places * 2**_MORTON_BITS, 0, 2**_MORTON_BITS - 1).astype(np.intp)
    spread = sum((np.arange(2**_MORTON_BITS) >> bit & 1) << 3 * bit for bit in range(_MORTON_BITS))
    return np.asarray(np.take(spread, whole) @ np.array([1, 2, 4]))


def _each_cluster(lamps: _Lamps, position: Jit, index: Jit, uniform: Jit) -> tuple[Jit, Jit]:
    """The cluster of sample `index`, where there are as many samples; and its chance."""
    return index, 1 / _CLUSTERS


def _near_cluster(lamps: _Lamps, position: Jit, index: Jit, uniform: Jit) -> tuple[Jit, Jit]:
    """A cluster drawn by its nearness, and its chance."""

    def consider(
        cluster: Jit, total: Jit, uniform: Jit, best: Jit, best_weight: Jit
    ) -> tuple[Jit, ...]:
        *centre, radius = dr.gather(mi.Vector4f, lamps.clusters, cluster)
        weight = 1 / (dr.squared_norm(position - mi.Point3f(*centre)) + radius**2 + lamps.area)
        share = weight / (total + weight)
        taken = uniform < share
        uniform = dr.select(taken, uniform / share, (uniform - share) / (1 - share))
        best, best_weight = dr.select(taken, cluster, best), dr.select(taken, weight, best_weight)
        return cluster + 1, total + weight, uniform, best, best_weight

    start = mi.UInt32(0), mi.Float(0), mi.Float(uniform), mi.UInt32(0), mi.Float(1)
    _, total, _, best, weight = dr.while_loop(start, lambda n, *_: n < _CLUSTERS, consider)
    return best, weight / total


def _shine(
    scene: Jit,
    lamps: _Lamps,
    receivers: DeviceReceivers,
    samples: int,
    choose: Callable[[_Lamps, Jit, Jit, Jit], tuple[Jit, Jit]],
    seed: Jit,
) -> FloatArray:
    """Radiance under the lamps, (3, receivers).

    Each sample sums the cluster that `choose` gives it as if unshadowed, and casts a ray at one
    lamp of it, drawn by its share in that sum.
    """
    lane = dr.arange(mi.UInt32, receivers.count * samples)
    # Neighbouring lanes take neighbouring receivers, so that their rays cohere.
    index, receiver = lane // receivers.count, lane % receivers.count
    stream = scramble(seed) + receiver
    across, down, shift = (lattice(index, axis, stream) for axis in (1, 2, 3))
    position, normal, albedo = receivers.point(receiver, index, across, down)
    cluster, likelihood = choose(lamps, position, index, lattice(index, 0, stream))

    *centre, radius = dr.gather(mi.Vector4f, lamps.clusters, cluster)
    nearness = dr.square(_NEAR * radius) / dr.squared_norm(position - mi.Point3f(*centre))
    wanted = dr.minimum(_LAMPS_PER_CLUSTER * dr.square(nearness), _LAMPS_PER_CLUSTER)
    taken = dr.select(dr.max(albedo) > 0, dr.maximum(mi.UInt32(wanted), _FEWEST_LAMPS), 0)
    stride = _LAMPS_PER_CLUSTER / mi.Float(dr.maximum(taken, 1))

    def add_lamp(number: Jit, total: Jit, aim: Jit, colour: Jit) -> tuple[Jit, ...]:
        within = dr.minimum(mi.UInt32((mi.Float(number) + shift) * stride), _LAMPS_PER_CLUSTER - 1)
        place, facing, flux = unpacked(lamps.packed, cluster * _LAMPS_PER_CLUSTER + within)
        way = place - position
        squared = dr.maximum(dr.squared_norm(way), 1e-30)
        cosines = dr.maximum(dr.dot(normal, way), 0) * dr.maximum(-dr.dot(facing, way), 0) / squared
        irradiance = flux * cosines / (dr.pi * squared + lamps.area)
        total = total + dr.sum(irradiance)
        chance = mi.Float(scramble(scramble(stream + (index << 20)) + number) >> 8) * 2.0**-24
        replaces = chance * total < dr.sum(irradiance)
        return number + 1, total, dr.select(replaces, way, aim), colour + irradiance

    start = mi.UInt32(0), mi.Float(0), mi.Vector3f(0, 1, 0), mi.Color3f(0)
    _, total, aim, irradiance = dr.while_loop(start, lambda number, *_: number < taken, add_lamp)
    ray = mi.Ray3f(position, dr.normalize(aim))
    ray.maxt = dr.norm(aim)
    lit = (total > 0) & ~is_blocked(scene, ray, total > 0)
    radiance = dr.select(lit, albedo * irradiance * stride / (likelihood * samples * dr.pi), 0)
    return np.asarray(np.array(radiance).reshape(3, samples, -1).sum(axis=1))
