"""Rays from the peaks of a sky, aimed at the shapes that mirror, refract or let light through."""

import math
from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.intersection import is_blocked
from iblrender.engines.materials import (
    has_delta,
    is_glossy,
    is_specular,
    lobes_by_side,
    specular_shapes,
)
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    Landing,
    follow,
    lattice,
    opaque_uint,
    scramble,
    to_floats,
    to_uints,
)
from iblrender.engines.survey import survey
from iblrender.lighting.beams import Beams

# Each target's rays come in equal blocks of one branch class. In glass the refracted class carries
# five sixths of the light, but the others spread theirs far more thinly.
_GLASS_BLOCKS = (0, 1, 2, 2, 2, 2)
_BLOCKS_PER_TARGET = len(_GLASS_BLOCKS)
_MIRROR_BLOCKS, _UNSPLIT_BLOCKS = (0,) * _BLOCKS_PER_TARGET, (2,) * _BLOCKS_PER_TARGET
_FEWEST_BLOCK_BITS = 8
_MOST_SHAPES = 256  # more are aimed at all together, or each would get too few rays
# A shape this many times as large as the view is aimed at in shells round the view, each this many
# times as large as the last, so that the part in the picture gets its share of the rays.
_SHELL_GROWTH = 5


@dataclass(eq=False)
class DeviceBeams:
    count: int
    directions: Jit
    flux: Jit

    @staticmethod
    def of(beams: Beams) -> "DeviceBeams":
        return DeviceBeams(len(beams.cell), to_floats(beams.directions), to_floats(beams.flux))

    def at(self, index: Jit) -> tuple[Jit, Jit]:
        direction = dr.gather(mi.Vector3f, self.directions, index)
        return direction, dr.gather(mi.Color3f, self.flux, index)


@dataclass(frozen=True)
class Launch:
    """Rays of light on their way to the targets."""

    ray: Jit
    flux: Jit
    """RGB. It counts only where the first hit is `on_target`."""
    unblocked: Jit
    branch: Jit
    choice: Jit
    """A stratified uniform number, for the choice between reflection and refraction."""
    shape: Jit
    """The target, or null for any shape."""
    centre: Jit
    shell: Jit
    """The least and the greatest distance from `centre` of a hit on the target."""

    def on_target(self, hit: Jit) -> Jit:
        """Every first hit on a specular shape is on exactly one target."""
        nothing = dr.zeros(mi.ShapePtr)
        owner = dr.select(hit.instance == nothing, hit.shape, hit.instance)
        distance = dr.norm(hit.p - self.centre)
        in_shell = (distance > self.shell.x) & (distance <= self.shell.y)
        return in_shell & ((owner == self.shape) | (self.shape == nothing))

    def followed(self, scene: Jit) -> Landing:
        """Through plain mirrors and glass. Its weight is the RGB flux that lands."""
        landing = follow(
            scene, self.ray, self.choice, self.branch, from_light=True, active=self.unblocked
        )
        counts = self.on_target(landing.first_hit) & (landing.events > 0) & ~landing.escaped
        return replace(landing, weight=dr.select(counts, self.flux * landing.weight, 0))


@dataclass(frozen=True)
class _Target:
    shape: Jit
    sphere: FloatArray
    """Centre and radius."""
    shell: tuple[float, float]
    branches: tuple[int, ...]


class Targets:
    """Some shapes of a scene with their BSDFs, by default the specular ones. There must be some."""

    def __init__(self, scene: Jit, shapes: list[tuple[Jit, list[Jit]]] | None = None) -> None:
        self.scene = scene
        targets = _find_targets(scene, shapes or specular_shapes(scene))
        self.count = len(targets)
        self.area = float(sum(np.pi * target.sphere[3] ** 2 for target in targets))
        """The area that the rays must cover."""
        self.even_area = self.count * float(max(np.pi * each.sphere[3] ** 2 for each in targets))
        """That area, were every target as large as the largest."""
        self._spheres = to_floats(np.array([target.sphere for target in targets]))
        self._shells = to_floats(np.array([target.shell for target in targets]))
        blocks = [
            (branch, target.branches[:place].count(branch), target.branches.count(branch), number)
            for number, target in enumerate(targets)
            for place, branch in enumerate(target.branches)
        ]
        self._blocks = to_uints(np.array(blocks))
        self._shapes = dr.zeros(mi.ShapePtr, self.count)
        for number, target in enumerate(targets):
            if target.shape is not None:
                dr.scatter(self._shapes, mi.ShapePtr(target.shape), mi.UInt32(number))
        dr.eval(self._shapes)

    def launched(self, rays: float) -> int:
        """How many rays `launch` sends when asked for so many."""
        return self.count * _BLOCKS_PER_TARGET << self._block_bits(rays)

    def _block_bits(self, rays: float) -> int:
        return max(_FEWEST_BLOCK_BITS, round(math.log2(rays / (self.count * _BLOCKS_PER_TARGET))))

    def launch(self, beams: DeviceBeams, rays: float, seed: Jit) -> Launch:
        """About so many rays, which together carry the beams' light to every target."""
        lane = dr.arange(mi.UInt32, self.launched(rays))
        block_bits = opaque_uint(self._block_bits(rays))
        branch, block, blocks, target = dr.gather(mi.Vector4u, self._blocks, lane >> block_bits)
        index = (block << block_bits) + (lane - (lane >> block_bits << block_bits))
        stream = scramble(seed) + target * _BLOCKS_PER_TARGET + branch

        sphere = dr.gather(mi.Vector4f, self._spheres, target)
        centre = mi.Point3f(sphere.x, sphere.y, sphere.z)
        uniform = mi.Point3f(*(lattice(index, axis, stream) for axis in range(3)))
        ray, flux, unblocked = ray_to_sphere(self.scene, beams, centre, sphere.w, uniform)
        return Launch(
            ray,
            flux / mi.Float(blocks << block_bits),
            unblocked,
            branch,
            lattice(index, 3, stream),
            dr.gather(mi.ShapePtr, self._shapes, target),
            centre,
            dr.gather(mi.Vector2f, self._shells, target),
        )


def ray_to_sphere(
    scene: Jit, beams: DeviceBeams, centre: Jit, radius: Jit, uniform: Jit
) -> tuple[Jit, Jit, Jit]:
    """A ray from a beam into a sphere, its flux were it the only one, and whether it gets there.

    Of the three uniform numbers, two place the ray and the last picks the beam.
    """
    direction, flux = beams.at(mi.UInt32(uniform.z * beams.count))
    # It starts on a disc that faces the beam and covers the sphere.
    square = mi.Point2f(uniform.x, uniform.y)
    disc = mi.warp.square_to_uniform_disk_concentric(square) * radius
    across = dr.normalize(mi.Vector3f(direction.z + 1e-9, 0, -direction.x))
    offset = across * disc.x + dr.cross(direction, across) * disc.y
    origin = centre + offset + direction * radius * 1.01
    # Tested apart: a ray that started beyond every occluder would lose its aim to rounding.
    unblocked = ~is_blocked(scene, mi.Ray3f(origin, direction))
    return mi.Ray3f(origin, -direction), flux * (beams.count * dr.pi * dr.square(radius)), unblocked


def _find_targets(scene: Jit, shapes: list[tuple[Jit, list[Jit]]]) -> list[_Target]:
    shapes = sorted(shapes, key=lambda s: (*s[0].bbox().min, *s[0].bbox().max))
    wholes = [(shape, bounding_sphere(shape), _branches(bsdfs)) for shape, bsdfs in shapes]
    if len(wholes) > _MOST_SHAPES:
        spheres = np.array([sphere for _, sphere, _ in wholes])
        centre = (spheres[:, :3].min(axis=0) + spheres[:, :3].max(axis=0)) / 2
        radius = np.max(np.linalg.norm(spheres[:, :3] - centre, axis=1) + spheres[:, 3])
        bsdfs = [bsdf for _, of_shape in shapes for bsdf in of_shape]
        wholes = [(None, np.append(centre, radius), _branches(bsdfs))]

    view, targets = _view_sphere(scene), []
    for shape, sphere, branches in wholes:
        if sphere[3] <= _SHELL_GROWTH * view[3]:
            targets.append(_Target(shape, sphere, (-1.0, np.inf), branches))
            continue
        farthest = np.linalg.norm(sphere[:3] - view[:3]) + sphere[3]
        inner, outer = -1.0, float(view[3])
        while inner < farthest:
            targets.append(_Target(shape, np.append(view[:3], outer), (inner, outer), branches))
            inner, outer = outer, outer * _SHELL_GROWTH
    return targets


def _branches(bsdfs: list[Jit]) -> tuple[int, ...]:
    """The branch class of each block: only purely specular materials split a ray."""
    shiny = [bsdf for bsdf in bsdfs if has_delta(bsdf.flags()) or is_glossy(bsdf.flags())]
    splits = [is_specular(bsdf.flags()) for bsdf in shiny]
    if not any(splits):
        return _UNSPLIT_BLOCKS
    most_lobes = max(len(side) for bsdf in shiny for side in lobes_by_side(bsdf))
    return _MIRROR_BLOCKS if all(splits) and most_lobes == 1 else _GLASS_BLOCKS


def bounding_sphere(shape: Jit) -> FloatArray:
    """Its centre and radius."""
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


def _view_sphere(scene: Jit) -> FloatArray:
    """Centre and radius of the nearer three quarters of what the camera sees, and a margin."""
    points = survey(scene).points
    if not len(points):
        return np.array([0, 0, 0, np.inf])
    centre = np.median(points, axis=0)
    radius = 1.5 * np.quantile(np.linalg.norm(points - centre, axis=1), 0.75)
    return np.append(centre, radius or np.inf)
