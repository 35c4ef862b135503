"""Readings that a picture cannot give, taken by probes that block no light.

Both objects are balls, so their rays are solved in closed form. That serves every variant.
"""

from dataclasses import dataclass
from functools import cached_property

from iblrender.base.arrays import FloatArray
from iblrender.base.blas import one_blas_thread
from iblrender.lighting.beams import Beams
from iblrender.lighting.peaks import Peaks
from iblrender.lighting.probes.glass import read_glass
from iblrender.lighting.probes.lighting import ProbeLighting, probe_lighting
from iblrender.lighting.probes.shadow import read_shadow
from iblrender.rendered import GlassReading, ShadowReading


@dataclass(frozen=True, eq=False)
class Probes:
    """The readings under one draw of a sky's directions. Each is taken on first use."""

    luminance: FloatArray
    peaks: Peaks
    beams: Beams
    seed: int

    @cached_property
    def lighting(self) -> ProbeLighting:
        return probe_lighting(self.peaks.removed_from(self.luminance), self.beams, self.seed)

    @cached_property
    def shadow(self) -> ShadowReading:
        with one_blas_thread():
            return read_shadow(self.lighting)

    @cached_property
    def glass(self) -> GlassReading:
        with one_blas_thread():
            return read_glass(self.lighting, self.shadow.light_direction)
