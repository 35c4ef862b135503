"""Light tracing from the peaks of a sky through mirrors and glass: caustics and glints.

A camera path almost never finds a half-degree sun through glass. A ray from the sun always does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.bins import BinSizes, sky_bin, surface_key
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    Landing,
    follow,
    lattice,
    opaque_uint,
    scramble,
    specular_shapes,
    to_floats,
    to_uints,
)
from iblrender.lighting.beams import Beams

# Each shape's rays come in equal blocks of one branch class. In glass the refracted class carries
# five sixths of the light, but the others spread theirs far more thinly.
_GLASS_BLOCKS = (0, 1, 2, 2, 2, 2)
_BLOCKS_PER_SHAPE = len(_GLASS_BLOCKS)
_MIRROR_BLOCKS = (0,) * _BLOCKS_PER_SHAPE
_FEWEST_BLOCK_BITS = 8


@dataclass(frozen=True)
class Deposit:
    """Flux to add to bins, over the square of their size."""

    key: Jit
    value: Jit
    wide_key: Jit = None
    """Of the wide bin round the same place, on a surface."""


class DeviceBeams:
    def __init__(self, beams: Beams) -> None:
        self.count = len(beams.cell)
        self.directions = to_floats(beams.directions)
        self.flux = to_floats(beams.flux)

    def at(self, index: Jit) -> tuple[Jit, Jit]:
        direction = dr.gather(mi.Vector3f, self.directions, index)
        return direction, dr.gather(mi.Color3f, self.flux, index)


class LightTracer:
    def __init__(self, scene: Jit, sizes: BinSizes) -> None:
        self.scene, self.sizes = scene, sizes
        self.shapes = specular_shapes(scene)
        spheres = np.array([_bounding_sphere(shape) for shape in self.shapes])
        self.aperture_bins = float(np.pi * np.sum(spheres[:, 3] ** 2) / sizes.surface**2)
        """The area that rays must cover, in bins."""
        self._spheres = to_floats(spheres)
        blocks = [
            (classes[i], classes[:i].count(classes[i]), classes.count(classes[i]), number)
            for number, classes in enumerate(map(_block_classes, self.shapes))
            for i in range(_BLOCKS_PER_SHAPE)
        ]
        self._blocks = to_uints(np.array(blocks))
        self._targets = dr.zeros(mi.ShapePtr, len(self.shapes))
        for number, shape in enumerate(self.shapes):
            dr.scatter(self._targets, mi.ShapePtr(shape), mi.UInt32(number))
        dr.eval(self._targets)

    def glints(self, beams: DeviceBeams) -> Deposit:
        direction, flux = beams.at(dr.arange(mi.UInt32, beams.count))
        return Deposit(sky_bin(direction, self.sizes.sky), flux / self.sizes.sky**2)

    def caustics(
        self, beams: DeviceBeams, photons: float, seed: Jit, bounces: int = 0
    ) -> Iterator[Deposit]:
        """Where about so many rays land, and then where each further bounce does."""
        blocks = len(self.shapes) * _BLOCKS_PER_SHAPE
        bits = max(_FEWEST_BLOCK_BITS, round(math.log2(photons / blocks)))
        lane, block_bits = dr.arange(mi.UInt32, blocks << bits), opaque_uint(bits)
        landing, flux = self._shoot(beams, lane, block_bits, seed)
        for bounce in range(bounces + 1):
            if bounce:
                landing, flux = self._bounce(landing, flux, lane, scramble(seed + bounce))
            if bounces:
                dr.eval(landing.hit, flux)
            yield self._deposit(landing.hit, flux)

    def _shoot(
        self, beams: DeviceBeams, lane: Jit, block_bits: Jit, seed: Jit
    ) -> tuple[Landing, Jit]:
        branch, block, blocks, shape = dr.gather(mi.Vector4u, self._blocks, lane >> block_bits)
        index = (block << block_bits) + (lane - (lane >> block_bits << block_bits))
        stream = scramble(seed) + shape * _BLOCKS_PER_SHAPE + branch
        direction, flux = beams.at(mi.UInt32(lattice(index, 2, stream) * beams.count))

        # Start on a disc that faces the beam and covers the shape, from beyond every occluder.
        sphere = dr.gather(mi.Vector4f, self._spheres, shape)
        square = mi.Point2f(lattice(index, 0, stream), lattice(index, 1, stream))
        disc = mi.warp.square_to_uniform_disk_concentric(square) * sphere.w
        across = dr.normalize(mi.Vector3f(direction.z + 1e-9, 0, -direction.x))
        offset = across * disc.x + dr.cross(direction, across) * disc.y
        centre = mi.Point3f(sphere.x, sphere.y, sphere.z)
        origin = centre + offset + direction * sphere.w * 1.01
        # Tested apart: a ray that started so far away would lose its aim to rounding.
        unblocked = ~self.scene.ray_test(mi.Ray3f(origin, direction), coherent=True)
        ray = mi.Ray3f(origin, -direction)

        choice = lattice(index, 3, stream)
        landing = follow(self.scene, ray, choice, branch, from_light=True, active=unblocked)
        on_target = landing.first_shape == dr.gather(mi.ShapePtr, self._targets, shape)
        share = beams.count * dr.pi * dr.square(sphere.w) / mi.Float(blocks << block_bits)
        return landing, dr.select(on_target & ~landing.escaped, flux * share * landing.weight, 0)

    def _bounce(self, landing: Landing, flux: Jit, lane: Jit, stream: Jit) -> tuple[Landing, Jit]:
        hit, alive = landing.hit, dr.max(flux) > 0
        lobe, u, v, choice = (lattice(scramble(lane), axis, stream + lane) for axis in range(4))
        context = mi.BSDFContext(mi.TransportMode.Importance)
        sample, factor = hit.bsdf().sample(context, hit, lobe, mi.Point2f(u, v), alive)
        ray = hit.spawn_ray(hit.to_world(sample.wo))
        onward = follow(self.scene, ray, choice, from_light=True, active=alive)
        return onward, dr.select(alive & ~onward.escaped, flux * factor * onward.weight, 0)

    def _deposit(self, hit: Jit, flux: Jit) -> Deposit:
        normal = mi.Vector3f(dr.mulsign(hit.sh_frame.n, hit.wi.z))
        key, in_reach = surface_key(hit.p, normal, self.sizes.surface)
        value = dr.select(in_reach & hit.is_valid(), flux / self.sizes.surface**2, 0)
        return Deposit(key, value, surface_key(hit.p, normal, self.sizes.surface, wide=True)[0])


def _block_classes(shape: Jit) -> tuple[int, ...]:
    refracts = mi.has_flag(shape.bsdf().flags(), mi.BSDFFlags.DeltaTransmission)
    return _GLASS_BLOCKS if refracts else _MIRROR_BLOCKS


def _bounding_sphere(shape: Jit) -> FloatArray:
    box = shape.bbox()
    centre, extents = np.array(box.center()), np.array(box.extents())
    if shape.is_mesh():
        vertices = np.array(shape.vertex_positions_buffer()).reshape(-1, 3)
        radius = np.linalg.norm(vertices - centre, axis=1).max()
    elif shape.shape_type() == int(mi.ShapeType.Sphere):
        radius = extents[0] / 2
    else:
        radius = np.linalg.norm(extents) / 2
    return np.append(centre, radius)
