"""Light a traced scene with a sky."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.engines.bins import BinSizes
from iblrender.engines.loading import Description, load
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.relight.direct import DirectLight, Lights
from iblrender.engines.relight.gathering import Caustics
from iblrender.engines.relight.links import DeviceLinks
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.relight.tracing.traced import traced_scene
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.lighting.light import Light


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
        self.caustics = Caustics(self.scene, sizes, traced.bin_keys, bins) if bins else None

    def render(self, light: Light, seed: int) -> FloatArray:
        lights = Lights.of(light.beams_from(seed)) if light.peaks else None
        # Its kernels run while NumPy applies the matrix.
        seen = self._sky_and_caustics(light, lights, seed)
        image = self.response.radiance(light.cells)
        if seen is not None:
            image += np.array(seen).reshape(3, -1)
        if lights:
            states = self.response.states[lights.cell]
            image = DirectLight(self.scene, self.pixels, lights, states, seed).added_to(image)
        # Truncating the rank leaves ripples, which in a pitch-black shadow can dip below zero.
        return np.stack(list(np.maximum(image, 0)), axis=-1).reshape(self.description.height, -1, 3)

    def _sky_and_caustics(self, light: Light, lights: Lights | None, seed: int) -> Jit:
        if not (self.open_sky or self.mirrored_sky or self.caustics):
            return None
        image = dr.zeros(mi.Float64, 3 * self.description.pixels)
        if self.caustics and lights:
            self.caustics.add(image, lights, float(_share_of(lights, light).sum()), seed)
        if self.open_sky:
            self.open_sky.add(image, DeviceDome(light.dome, light.whole_sphere).radiance)
        if self.mirrored_sky:
            self.mirrored_sky.add(
                image, DeviceDome(light.peaks.removed_from(light.dome), light.whole_sphere).radiance
            )
        dr.eval(image)
        return image


def _share_of(lights: Lights, light: Light) -> FloatArray:
    return luminance(lights.flux) / light.illumination
