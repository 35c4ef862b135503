"""Light a traced scene with a sky."""

from collections.abc import Callable, Sequence

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.engines.bins import BinSizes
from iblrender.engines.intersection import few_simple_shapes
from iblrender.engines.loading import Description, load
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.relight.direct import Lights, direct_light
from iblrender.engines.relight.gathering import Caustics, Photons
from iblrender.engines.relight.links import DeviceLinks
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.relight.shadow_rays import ShadowRays
from iblrender.engines.relight.spots import Spots
from iblrender.engines.relight.tracing.traced import traced_scene
from iblrender.engines.replay import replayed
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.lighting.light import Light

# Shadow rays from a pixel on an edge to a light that gives it all its radiance. By day they leave
# an image error of up to 0.25%. Caustics leave more, beside which fewer rays do not show.
_RAYS, _RAYS_BESIDE_CAUSTICS = 416, 180

_Pending = Callable[[], FloatArray]
"""Waits for a part of a picture, (3, pixels)."""


class RelightEngine:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.scene = load(description)
        traced = traced_scene(description)
        self.pixels, self.response = DeviceReceivers(traced.pixels), traced.response
        self.open_sky, self.mirrored_sky, bins = (
            DeviceLinks(links) if len(links.pixel) else None
            for links in (traced.open_sky, traced.mirrored_sky, traced.bins)
        )
        if description.hides_sky:
            self.open_sky = None
        sizes = BinSizes(*traced.bin_sizes.tolist())
        built_in = description.scene.built_in
        self.caustics = bins and Caustics(self.scene, sizes, traced.bin_keys, bins, built_in)
        self.spots = traced.spots and Spots(self.scene, traced.spots, self.pixels)
        self.ambient = self.response.matrix.under_even_sky().sum(axis=0)
        self.shadow_rays = ShadowRays(self.scene, self.pixels)
        self._links: Callable[..., Jit] = self._follow_links
        if not self.caustics or few_simple_shapes(self.scene):  # else photons make virtual calls
            self._links = replayed(self._links, self.caustics, self.open_sky, self.mirrored_sky)

    def render(self, lights: Sequence[Light], seed: int) -> list[FloatArray]:
        """A picture, (height, width, 3), for each light."""
        return [self._picture(light, seed) for light in lights]

    def _picture(self, light: Light, seed: int) -> FloatArray:
        parts = self._start_rays(light, seed)  # their kernels run while NumPy applies the matrix
        image = self.response.matrix.radiance(light.cells)
        for part in parts:
            image += part()
        # Truncating the rank leaves ripples, which in a pitch-black shadow can dip below zero.
        return np.stack(list(np.maximum(image, 0)), axis=-1).reshape(self.description.height, -1, 3)

    def _start_rays(self, light: Light, seed: int) -> list[_Pending]:
        """All that needs rays or the sky's own texels."""
        lights = Lights.of(light.beams_from(seed)) if light.peaks else None
        seen = self._sky_and_caustics(light, lights, seed)
        parts: list[_Pending] = [] if seen is None else [lambda: np.asarray(seen).reshape(3, -1)]
        if not lights:
            return parts
        other = self.ambient * np.float32(light.peaks.smooth_flux)
        if self.spots:
            bounced = self.spots.radiance(lights.beams, lights.flux, seed)
            other += bounced.sum(axis=0)
            parts.append(lambda: bounced)
        rays, states = _RAYS_BESIDE_CAUSTICS if self.caustics else _RAYS, self.response.states
        return [*parts, direct_light(self.shadow_rays, lights, states, other, rays, seed)]

    def _sky_and_caustics(self, light: Light, lights: Lights | None, seed: int) -> Jit:
        if not (self.open_sky or self.mirrored_sky or self.caustics):
            return None
        photons = None
        if self.caustics and lights:
            photons = self.caustics.photons(lights, float(_share_of(lights, light).sum()), seed)
        whole = smooth = None
        if self.open_sky:
            whole = DeviceDome.of(light.dome, light.whole_sphere)
        if self.mirrored_sky:
            smooth = DeviceDome.of(light.peaks.removed_from(light.dome), light.whole_sphere)
        return self._links(photons, whole, smooth)

    def _follow_links(
        self, photons: Photons | None, whole: DeviceDome | None, smooth: DeviceDome | None
    ) -> Jit:
        # In Float64, so that the order of the threads leaves no trace in the sums.
        image = dr.zeros(mi.Float64, 3 * self.description.pixels)
        if self.caustics and photons:
            self.caustics.add(image, photons)
        for links, dome in (self.open_sky, whole), (self.mirrored_sky, smooth):
            if links and dome:
                links.add(image, dome.radiance)
        return image


def _share_of(lights: Lights, light: Light) -> FloatArray:
    return luminance(lights.flux) / light.illumination
