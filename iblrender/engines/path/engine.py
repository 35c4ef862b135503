"""Path-trace a scene under one sky, in two independent halves."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.base.progress import track
from iblrender.engines.bins import KeyTable, camera_key, choose_bin_sizes
from iblrender.engines.caustics import Deposit, DeviceBeams, LightTracer
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.loading import Description, load
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.path.integrator import caustic_free_integrator
from iblrender.engines.rays import (
    BRANCHES,
    camera_ray,
    follow,
    lattice,
    opaque_uint,
    scramble,
    specular_shapes,
    to_floats,
    to_rows,
)
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.engines.variants import llvm_remedy
from iblrender.lighting.light import Light

_SAMPLES_PER_PASS = 2**24  # a few seconds on a CPU: Ctrl-C waits for the pass to end
_SCALAR_BLOCK_SIZE = 32  # fixed, or the noise would change with the number of threads
_PHOTONS_PER_SAMPLE = 0.5  # leaves the caustic about as noisy as the rest of the picture
_MOST_PHOTONS_PER_PASS = 2**21
_CAUSTIC_BOUNCES = 3  # each keeps about a tenth of the last one's light in an open scene
_SHARP_SHARE = 0.02  # of the illumination: peaks above it make specks that stock paths cannot mend


@dataclass(frozen=True, eq=False)
class Traced:
    image: FloatArray
    half_difference: FloatArray
    untrusted: str | None


class PathEngine:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.scene = load(description, emitter())
        self.has_specular = bool(specular_shapes(self.scene))
        self.light_tracer = None
        self.is_scalar = not dr.is_jit_v(mi.Float)
        # The emitter's last row is shaped to keep its energy, which shows as a line on the horizon.
        self.draws_sky = not (self.is_scalar or description.scene.built_in or description.hides_sky)
        stock = {
            "type": "path",
            "max_depth": description.max_depth,
            "hide_emitters": self.draws_sky or description.hides_sky,
        }
        if self.is_scalar:
            stock["block_size"] = _SCALAR_BLOCK_SIZE
        elif self.has_specular:
            self.light_tracer = LightTracer(self.scene, choose_bin_sizes(self.scene))
        self.stock = mi.load_dict(stock)

    def render(self, light: Light, spp: int, seed: int) -> Traced:
        if self.is_scalar:
            self.scene = load(self.description, emitter(light.dome, light.whole_sphere))
        else:
            set_sky(self.scene, light.dome, light.whole_sphere)
        backdrop = DeviceDome(light.dome, light.whole_sphere) if self.draws_sky else None
        tracer = self.light_tracer if light.peaks else None
        integrator = self.stock
        if tracer:
            smooth = DeviceDome(light.peaks.removed_from(light.dome), light.whole_sphere)
            integrator = caustic_free_integrator(smooth, self.description.max_depth)

        pass_spp, passes = self._plan(spp)
        seeds = np.random.SeedSequence(seed).generate_state(passes).tolist()
        halves = np.zeros((2, self.description.height, self.description.width, 3))
        for number in track(range(passes), f"Rendering {self.description.scene.name}"):
            image = mi.render(self.scene, integrator=integrator, spp=pass_spp, seed=seeds[number])
            halves[number % 2] += np.array(image)
            if tracer:
                halves[number % 2] += self._light_trace(tracer, light, pass_spp, seeds[number])
            if backdrop:
                halves[number % 2] += self._seen_directly(backdrop, pass_spp, seeds[number])
        first, second = (halves / passes).astype(np.float32)
        return Traced(first + second, first - second, self._distrust(light))

    def _plan(self, spp: int) -> tuple[int, int]:
        """Samples per pass, a power of four for the sampler, and an even number of passes."""
        most = max(4, min(spp // 2, _SAMPLES_PER_PASS // self.description.pixels))
        pass_spp = 4 ** ((most.bit_length() - 1) // 2)
        return pass_spp, 2 * math.ceil(spp / (2 * pass_spp))

    def _distrust(self, light: Light) -> str | None:
        if not self.has_specular or self.light_tracer:
            return None
        if luminance(light.peaks.flux).sum() < _SHARP_SHARE * light.illumination:
            return None
        return f"the scalar variant cannot converge on a sharp sun through glass; {llvm_remedy()}"

    def _seen_directly(self, backdrop: DeviceDome, spp: int, seed: int) -> FloatArray:
        lane = dr.arange(mi.UInt32, spp * self.description.pixels)
        pixel = lane // spp
        ray = camera_ray(self.scene, pixel, lane % spp, scramble(opaque_uint(seed)) + pixel)
        seen = backdrop.radiance(ray.d, ~self.scene.ray_test(ray, coherent=True))
        dr.eval(seen)
        sums = np.stack([dr.block_sum(channel, spp) for channel in seen], axis=1)
        return np.asarray(sums.reshape(self.description.height, -1, 3) / spp)

    def _light_trace(self, tracer: LightTracer, light: Light, spp: int, seed: int) -> FloatArray:
        samples = spp * self.description.pixels
        photons = min(samples * _PHOTONS_PER_SAMPLE, _MOST_PHOTONS_PER_PASS)
        beams, stream = DeviceBeams(light.beams_from(seed)), opaque_uint(seed)
        depth = self.description.max_depth
        # The shortest caustic path has four segments.
        bounces = _CAUSTIC_BOUNCES if depth < 0 else min(_CAUSTIC_BOUNCES, max(0, depth - 4))
        deposits = [tracer.glints(beams), *tracer.caustics(beams, photons, stream, bounces)]
        table, values = _sum_by_bin(deposits)

        lane = dr.arange(mi.UInt32, samples)
        pixel, index = lane // spp, lane % spp
        image = np.zeros((self.description.pixels, 3), np.float32)
        for branch in BRANCHES:
            pixel_stream = scramble(stream + 1) + pixel
            ray = camera_ray(self.scene, pixel, index, pixel_stream)
            landing = follow(self.scene, ray, lattice(index, 2, pixel_stream), opaque_uint(branch))
            key, response = camera_key(landing, tracer.sizes)
            place, found = table.find(key)
            total = dr.zeros(mi.Float64, image.size)
            dr.scatter_add(
                total, mi.Vector3d(response * dr.gather(mi.Color3f, values, place)), pixel, found
            )
            image += np.array(total).reshape(-1, 3) / spp
        return image.reshape(self.description.height, -1, 3)


def _sum_by_bin(deposits: list[Deposit]) -> tuple[KeyTable, Jit]:
    for deposit in deposits:
        dr.eval(deposit.key, deposit.value)
    keys = np.concatenate([np.array(deposit.key) for deposit in deposits])
    values = np.concatenate([to_rows(deposit.value) for deposit in deposits])
    carries_light = values.any(axis=1)
    bins, place = np.unique(keys[carries_light], return_inverse=True)
    table = KeyTable(bins)
    sums = [np.bincount(place, channel, table.count) for channel in values[carries_light].T]
    return table, to_floats(np.stack(sums, axis=1))
