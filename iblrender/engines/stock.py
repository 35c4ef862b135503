"""Mitsuba's own path tracer under an `envmap`, with none of iblrender's light transport."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from iblrender.base.color import luminance
from iblrender.engines.envmap import emitter, lit_by
from iblrender.engines.halves import Traced, in_halves
from iblrender.engines.loading import Description, load
from iblrender.engines.materials import specular_shapes
from iblrender.engines.native import dr, mi
from iblrender.lighting.light import Light

_SCALAR_BLOCK_SIZE = 32  # fixed, or the noise would change with the number of threads
# Behind glass only chance finds a peak. It does so often enough if the peak is no brighter than
# all of the sky's light would be in this solid angle (sr), that of a disc 10° across.
_FINDABLE_SOLID_ANGLE = 0.024
_SHARP_SHARE = 0.02  # of the illumination: so much in brighter peaks makes specks


class StockTracer:
    def __init__(self, description: Description, sampler: str) -> None:
        self.description, self.sampler = description, sampler
        self.scene = load(description, emitter(), sampler=sampler)
        self.has_specular = bool(specular_shapes(self.scene))
        self.is_scalar = not dr.is_jit_v(mi.Float)
        integrator = {
            "type": "path",
            "max_depth": description.max_depth,
            "hide_emitters": description.hides_sky,
        }
        if self.is_scalar:
            integrator["block_size"] = _SCALAR_BLOCK_SIZE
        self.integrator = mi.load_dict(integrator)

    def render(self, light: Light, spp: int, seed: int) -> Traced:
        def render_pass(spp: int, seed: int) -> np.ndarray:
            return np.array(mi.render(self.scene, integrator=self.integrator, spp=spp, seed=seed))

        with self._lit_by(light):
            traced = in_halves(render_pass, self.description, spp, seed)
        if self.has_specular and has_sharp_peaks(light):
            cause = "stock Mitsuba cannot converge on a sharp sun through glass or mirrors"
            return replace(traced, untrusted=cause)
        return traced

    def _lit_by(self, light: Light) -> AbstractContextManager[None]:
        if not self.is_scalar:
            return lit_by(self.scene, light.dome, light.whole_sphere)
        self.scene = load(
            self.description, emitter(light.dome, light.whole_sphere), sampler=self.sampler
        )
        return nullcontext()


def has_sharp_peaks(light: Light) -> bool:
    """Whether a camera path would too seldom find a good part of a sky's light by chance."""
    radiance = light.luminance.ravel()[light.peaks.places]
    sharp = radiance * _FINDABLE_SOLID_ANGLE > light.illumination
    return bool(luminance(light.peaks.flux[sharp]).sum() >= _SHARP_SHARE * light.illumination)
