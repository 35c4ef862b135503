"""The luminous directions that all probes of one sky share."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.lighting.beams import Beams
from iblrender.lighting.sampling import draw
from iblrender.sky.projections import dome_solid_angles

_SMOOTH_COUNT = 4096  # puts 140 directions behind the ball under a uniform sky
_BANDS = 2  # of elevation, within which the directions are listed round the compass


@dataclass(frozen=True, eq=False)
class ProbeLighting:
    directions: FloatArray
    """Unit vectors, (directions, 3). Neighbours in the list are close in the sky."""
    flux: FloatArray
    """Shares of `illumination`, so that no reading depends on exposure."""
    illumination: float
    peaks: slice
    """Which of the directions stand for the peaks."""
    smooth_luminance: FloatArray

    def cosines(self, axis: FloatArray) -> FloatArray:
        return self.directions @ axis.astype(np.float32)

    def received(self, normal: FloatArray) -> FloatArray:
        """The irradiance that each direction gives a probe."""
        return self.flux * np.maximum(self.cosines(normal), 0)


def probe_lighting(smooth: FloatArray, beams: Beams, seed: int) -> ProbeLighting:
    """`smooth` is the luminance of the dome without its peaks, which `beams` stand for."""
    directions, flux = [beams.directions], [luminance(beams.flux)]
    if smooth.max() > 0:
        texel_flux = smooth * dome_solid_angles(*smooth.shape).astype(np.float32)
        drawn = draw(texel_flux.ravel(), None, smooth.shape, _SMOOTH_COUNT, seed)
        # They are drawn from the zenith down.
        order = np.argsort(np.arange(_SMOOTH_COUNT) // (_SMOOTH_COUNT // _BANDS) + drawn.u)
        directions.append(drawn.directions.take(order, axis=0))
        flux.append(drawn.flux[order])
    illumination = float(sum(part.sum(dtype=np.float64) for part in flux))
    shares = (np.concatenate(flux) / illumination).astype(np.float32)
    # Column by column in memory, which makes products with them several times as fast.
    by_column = np.asfortranarray(np.concatenate(directions))
    return ProbeLighting(by_column, shares, illumination, slice(len(beams.cell)), smooth)
