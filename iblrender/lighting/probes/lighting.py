"""The luminous directions that all probes of one sky share."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.lighting.beams import Beams
from iblrender.lighting.sampling import draw
from iblrender.sky.projections import dome_solid_angles

_SMOOTH_COUNT = 4096  # puts 140 directions behind the ball under a uniform sky


@dataclass(frozen=True, eq=False)
class ProbeLighting:
    directions: FloatArray
    flux: FloatArray
    """Shares of `illumination`, so that no reading depends on exposure."""
    illumination: float
    peaks: slice
    """Which of the directions stand for the peaks."""
    smooth_luminance: FloatArray


def probe_lighting(smooth: FloatArray, beams: Beams, seed: int) -> ProbeLighting:
    """`smooth` is the luminance of the dome without its peaks, which `beams` stand for."""
    directions, flux = [beams.directions], [luminance(beams.flux)]
    if smooth.any():
        texel_flux = smooth * dome_solid_angles(*smooth.shape).astype(np.float32)
        drawn = draw(texel_flux.ravel(), None, smooth.shape, _SMOOTH_COUNT, seed)
        directions.append(drawn.directions)
        flux.append(drawn.flux)
    illumination = float(sum(part.sum(dtype=np.float64) for part in flux))
    shares = (np.concatenate(flux) / illumination).astype(np.float32)
    peaks = slice(len(beams.cell))
    return ProbeLighting(np.concatenate(directions), shares, illumination, peaks, smooth)
