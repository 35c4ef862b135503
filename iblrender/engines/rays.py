"""Well-spread samples, camera rays, and paths through mirrors and glass."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.intersection import first_hit, of_bsdf
from iblrender.engines.materials import is_lambertian, is_specular, specular_shapes
from iblrender.engines.native import Jit, dr, mi

# A rank-1 lattice whose every aligned run of 2^3 to 2^18 points is itself a good lattice. From a
# component-by-component search on the P2 criterion.
_GENERATORS = (1, 159307, 202937, 22431, 156591, 154605)

# Glass splits a ray into a strong branch and weak ones that chance would rarely take. A ray of
# class 0 or 1 first reflects at that event; one of class 2 refracts at both. Chance decides after.
BRANCHES = (0, 1, 2)
_FORCED_EVENTS = 2
MAX_SPECULAR_EVENTS = 24  # only grazing rays inside glass last longer, with no light left
_ALIGNMENT = 64  # bytes


def lattice(index: Jit, dimension: int, stream: Jit) -> Jit:
    """Coordinate in [0, 1) of a lattice point. Each stream is shifted at random."""
    shift = scramble(stream * len(_GENERATORS) + dimension)
    return mi.Float((dr.brev(index) * _GENERATORS[dimension] + shift) >> 8) * 2.0**-24


def scramble(bits: Jit) -> Jit:
    """A 32-bit hash: the finaliser of MurmurHash3."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


def uniform(bits: Jit) -> Jit:
    """A random number in [0, 1) for each pattern of bits."""
    return mi.Float(scramble(bits) >> 8) * 2.0**-24


def opaque_uint(value: int) -> Jit:
    """A number that can change without the kernel being compiled again."""
    return dr.opaque(mi.UInt32, int(value) % 2**32)


def to_floats(array: FloatArray) -> Jit:
    return mi.Float(_aligned(array, np.float32))


def to_halves(array: FloatArray) -> Jit:
    return mi.Float16(_aligned(array, np.float16))


def to_uints(array: IntArray) -> Jit:
    return mi.UInt32(_aligned(array, np.uint32))


def to_keys(array: IntArray) -> Jit:
    return mi.UInt64(_aligned(array, np.uint64))


def _aligned(array: np.ndarray, kind: type[np.number]) -> np.ndarray:
    """A flat copy that starts on a cache line.

    LLVM uses NumPy's memory in place, and compiles another, slower kernel for each array that
    happens not to be aligned.
    """
    size = array.size * np.dtype(kind).itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    flat = memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(kind)
    flat.reshape(array.shape)[...] = array
    return flat


def to_rows(vectors: Jit) -> FloatArray:
    """A Dr.Jit array of n vectors as an (n, 3) NumPy array."""
    return np.array(dr.ravel(vectors)).reshape(-1, len(vectors))


def camera_ray(scene: Jit, pixel: Jit, index: Jit, stream: Jit) -> Jit:
    """The ray through lattice point `index` of a pixel."""
    return ray_through(scene, pixel, lattice(index, 0, stream), lattice(index, 1, stream))


def ray_through(scene: Jit, pixel: Jit, across: Jit, down: Jit) -> Jit:
    """The camera ray through a place in a pixel; `across` and `down` run from 0 to 1."""
    sensor = scene.sensors()[0]
    width, height = sensor.film().size()
    place = mi.Point2f(
        (mi.Float(pixel % width) + across) / width, (mi.Float(pixel // width) + down) / height
    )
    # Only a thin lens reads the last argument, and any well-spread point serves it.
    lens = mi.Point2f(across * 7919, down * 6151)
    return sensor.sample_ray(0.0, 0.5, place, lens - dr.floor(lens))[0]


def shading_correction(hit: Jit, outgoing: Jit) -> Jit:
    """What a ray of light must gain at a shading normal to agree with a camera ray (Veach 1997)."""
    arriving, leaving = (dr.abs_dot(hit.n, hit.to_world(way)) for way in (hit.wi, outgoing))
    divisor = arriving * dr.abs(outgoing.z)
    return dr.select(divisor > 0, dr.abs(hit.wi.z) * leaving / divisor, 0)


@dataclass(frozen=True)
class Landing:
    """Where a ray ends: on a surface that is not specular, or in the sky."""

    hit: Jit
    weight: Jit
    """RGB: what mirrors and glass let through on the way."""
    events: Jit
    """How many times it was mirrored or refracted."""
    first_hit: Jit
    """Before any specular event."""

    @property
    def escaped(self) -> Jit:
        return ~self.hit.is_valid()

    @property
    def sky_direction(self) -> Jit:
        return -self.hit.wi

    def lambertian(self) -> tuple[Jit, Jit]:
        """The shading normal on the ray's side, and the albedo (0 for any other material)."""
        bsdf, hit = self.hit.bsdf(), self.hit
        flags = bsdf.flags()
        front = hit.wi.z > 0
        reflects = front | ((flags & int(mi.BSDFFlags.BackSide)) != 0)
        albedo = bsdf.eval_diffuse_reflectance(hit)
        normal = dr.select(front, hit.sh_frame.n, -hit.sh_frame.n)
        return mi.Vector3f(normal), dr.select(reflects & is_lambertian(flags), albedo, 0)


def follow(
    scene: Jit,
    ray: Jit,
    choice: Jit,
    branch: Jit = None,
    from_light: bool = False,
    active: Jit = True,
) -> Landing:
    """Trace a ray on through plain mirrors and glass.

    One uniform number, `choice`, makes all of its Fresnel choices, so that they stay stratified.
    With a `branch` class the first choices are forced; the three classes sum to the whole.
    """
    hit = first_hit(scene, ray, active, coherent=True)
    first, weight, events = mi.SurfaceInteraction3f(hit), mi.Color3f(1), mi.UInt32(0)
    if specular_shapes(scene):
        mode = mi.TransportMode.Importance if from_light else mi.TransportMode.Radiance
        context = mi.BSDFContext(mode)

        def goes_on(hit: Jit, weight: Jit, events: Jit, choice: Jit) -> Jit:
            alive = (events < MAX_SPECULAR_EVENTS) & (dr.max(weight) > 0)
            flags = of_bsdf(scene, hit, lambda bsdf: mi.UInt32(bsdf.flags()))
            return alive & hit.is_valid() & is_specular(flags)

        def scatter(hit: Jit, weight: Jit, events: Jit, choice: Jit) -> tuple[Jit, ...]:
            forced = mi.Bool(False)
            must_reflect = mi.Bool(False)
            if branch is not None:
                forced = (events <= branch) & (events < _FORCED_EVENTS)
                must_reflect = events == branch
            # A dielectric reflects where the number is at most its Fresnel reflectance.
            number = dr.select(forced, dr.select(must_reflect, 0.0, 1.0), choice)
            sample, factor = of_bsdf(
                scene, hit, lambda bsdf: bsdf.sample(context, hit, number, mi.Point2f(0.5))
            )
            reflected = mi.has_flag(sample.sampled_type, mi.BSDFFlags.Reflection)
            factor *= dr.select(forced, dr.select(reflected == must_reflect, sample.pdf, 0), 1)
            if from_light:
                factor *= shading_correction(hit, sample.wo)
            stretched = dr.select(reflected, choice / sample.pdf, 1 - (1 - choice) / sample.pdf)
            choice = dr.select(forced, choice, dr.clip(stretched, 0, 1))
            onward = first_hit(scene, hit.spawn_ray(hit.to_world(sample.wo)))
            return onward, weight * factor, events + 1, choice

        state = (hit, weight, events, mi.Float(choice))
        hit, weight, events, _ = dr.while_loop(state, goes_on, scatter)
    counted = mi.Bool(active)
    if branch is not None:
        # A ray that ends before its forced reflection belongs to the last class alone.
        counted &= (branch == _FORCED_EVENTS) | (events > branch)
    return Landing(hit, dr.select(counted, weight, 0), events, first)
