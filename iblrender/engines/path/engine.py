"""Path-trace a scene under one sky, in two independent halves."""

from dataclasses import replace

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.aiming import Targets
from iblrender.engines.bins import choose_bin_sizes
from iblrender.engines.envmap import lit_by
from iblrender.engines.halves import Traced, in_halves
from iblrender.engines.loading import Description
from iblrender.engines.materials import bends_normals, has_delta, is_specular, materials_of
from iblrender.engines.native import dr, mi
from iblrender.engines.path.gloss import small_glossy_materials
from iblrender.engines.path.integrator import Lighting, branch_integrator
from iblrender.engines.path.photon_map import PhotonMap
from iblrender.engines.path.photons import trace_photons
from iblrender.engines.rays import BRANCHES, camera_ray, opaque_uint, scramble
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.engines.stock import StockTracer, has_sharp_peaks
from iblrender.engines.variants import llvm_remedy
from iblrender.lighting.light import Light

_PHOTONS_PER_SAMPLE = 0.5  # leaves the caustic about as noisy as the rest of the picture
_MOST_PHOTONS_PER_PASS = 2**21


class PathEngine:
    """Stock Mitsuba, but for the sky in the frame and the peaks behind mirrors, glass and gloss."""

    def __init__(self, description: Description, sampler: str) -> None:
        self.description = description
        is_scalar = not dr.is_jit_v(mi.Float)
        # The emitter's last row is shaped to keep its energy, which shows as a line on the horizon.
        self.draws_sky = not (is_scalar or description.hides_sky or description.max_depth == 0)
        hides_sky = description.hides_sky or self.draws_sky
        self.stock = StockTracer(replace(description, hides_sky=hides_sky), sampler)
        self.scene, self.targets = self.stock.scene, None
        self.gloss = [] if is_scalar else small_glossy_materials(self.scene)
        shiny = [
            (shape, bsdfs)
            for shape, bsdfs in materials_of(self.scene)
            if any(has_delta(bsdf.flags()) or bsdf in self.gloss for bsdf in bsdfs)
        ]
        if shiny and not is_scalar:
            self.targets, self.sizes = Targets(self.scene, shiny), choose_bin_sizes(self.scene)
        bsdfs = (bsdf for _, of_shape in shiny for bsdf in of_shape)
        self.stops_photons = any(
            is_specular(bsdf.flags()) and bends_normals(bsdf) for bsdf in bsdfs
        )

    def render(self, light: Light, spp: int, seed: int) -> Traced:
        if self.targets:
            traced = self._with_photons(self.targets, light, spp, seed)
            if self.stops_photons and has_sharp_peaks(light):
                cause = "no path converges on a sharp sun by way of bump-mapped glass or mirrors"
                return replace(traced, untrusted=cause)
            return traced
        traced = self.stock.render(light, spp, seed)
        if traced.untrusted:
            cause = "the scalar variant cannot converge on a sharp sun through glass"
            return replace(traced, untrusted=f"{cause}; {llvm_remedy()}")
        if not self.draws_sky or self.description.scene.plan_view:
            return traced
        sky = self._open_sky(DeviceDome.of(light.dome, light.whole_sphere), spp, seed)
        return Traced(traced.image + sky.image, traced.half_difference + sky.half_difference)

    def _with_photons(self, targets: Targets, light: Light, spp: int, seed: int) -> Traced:
        smooth = DeviceDome.of(light.peaks.removed_from(light.dome), light.whole_sphere)
        backdrop = DeviceDome.of(light.dome, light.whole_sphere) if self.draws_sky else None
        # Bins blur a glint, so they serve only where a camera ray would too seldom find it.
        bins_glints = has_sharp_peaks(light)
        mirrored = DeviceDome.of(
            light.peaks.removed_from(light.dome) if bins_glints else light.dome, light.whole_sphere
        )

        def render_pass(spp: int, seed: int) -> FloatArray:
            count = min(spp * self.description.pixels * _PHOTONS_PER_SAMPLE, _MOST_PHOTONS_PER_PASS)
            beams = light.beams_from(seed)
            photons = trace_photons(targets, self.gloss, beams, self.sizes, count, seed)
            photon_map = PhotonMap(photons, self.sizes, seed)
            lighting = Lighting(
                smooth, backdrop, mirrored, opaque_uint(bins_glints) > 0, photon_map, self.gloss
            )
            integrators = (
                branch_integrator(lighting, self.description.max_depth, branch)
                for branch in BRANCHES
            )
            images = [
                np.array(mi.render(self.scene, integrator=integrator, spp=spp, seed=seed))
                for integrator in integrators
            ]
            return np.asarray(np.sum(images, axis=0))

        with lit_by(self.scene, light.dome, light.whole_sphere):
            return in_halves(render_pass, self.description, spp, seed)

    def _open_sky(self, dome: DeviceDome, spp: int, seed: int) -> Traced:
        """What the camera sees of the sky itself, in a scene whose every surface is opaque."""

        def render_pass(spp: int, seed: int) -> FloatArray:
            lane = dr.arange(mi.UInt32, spp * self.description.pixels)
            pixel = lane // spp
            ray = camera_ray(self.scene, pixel, lane % spp, scramble(opaque_uint(seed)) + pixel)
            seen = dome.radiance(ray.d, ~self.scene.ray_test(ray, coherent=True))
            dr.eval(seen)
            sums = np.stack([dr.block_sum(channel, spp) for channel in seen], axis=1)
            return np.asarray(sums.reshape(self.description.height, -1, 3) / spp)

        return in_halves(render_pass, self.description, spp, seed)
