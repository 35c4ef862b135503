"""A traced scene as plain matrices, for use outside Mitsuba."""

import math
from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import RendererError
from iblrender.engines.layout import LayoutTracer
from iblrender.engines.loading import describe
from iblrender.engines.relight.tracing.traced import traced_scene
from iblrender.engines.variants import choose_variant, find_problem, using
from iblrender.lighting.beams import cell_beams
from iblrender.lighting.cell_grid import cell_count
from iblrender.rendered import Layout
from iblrender.scene import find_scene


@dataclass(frozen=True, eq=False)
class LinearMap:
    """For a sky that is taken as smooth, a channel is `coefficients @ fluxes @ basis * tint`."""

    basis: FloatArray
    """(rank, pixels)."""
    coefficients: FloatArray
    """(3, rank, cells)."""
    tint: FloatArray
    """(3, pixels)."""
    ground_cosines: FloatArray
    """The irradiance of open ground per unit flux of each cell."""
    layout: Layout

    def of_object(self) -> "LinearMap":
        """The map to the object's pixels in every other row and column: its shading is smooth."""
        rows, columns = np.indices(self.layout.on_object.shape)
        chosen = (self.layout.on_object & (rows % 2 == 0) & (columns % 2 == 0)).ravel()
        return replace(self, basis=self.basis[:, chosen], tint=self.tint[:, chosen])

    def of_ground(self) -> "LinearMap":
        """The map to `rank` values whose squares sum to the ground's mean (radiance / albedo)².

        They cost a hundredth as much as its pixels.
        """
        ground = (self.layout.on_ground & self.layout.scored).ravel()
        # The ground is grey, so one channel speaks for all.
        scale = self.tint[0, ground] / self.layout.albedo.reshape(-1, 3)[ground, 0]
        triangle = np.asarray(np.linalg.qr((self.basis[:, ground] * scale).T, "r"))
        basis = triangle.T / math.sqrt(len(scale))
        return replace(self, basis=basis, tint=np.ones((3, len(triangle))))


def traced_map(scene: str) -> LinearMap:
    """The map of a built-in diffuse scene, with the whole sky taken as its smooth part."""
    variant = choose_variant("auto")
    if variant == "scalar":
        raise RendererError(f"{scene}: cannot be traced, as {find_problem('llvm')}.")
    with using(variant):
        description = describe(find_scene(scene), None)
        matrix = traced_scene(description).response.matrix
    layout = LayoutTracer(description, variant).layout
    cells = cell_count(whole_sphere=False)
    beams = cell_beams(8, cells)
    cosines = (beams.directions[:, 1] * beams.flux[:, 0]).reshape(cells, -1).sum(axis=1)
    return LinearMap(matrix.basis(), matrix.coefficients[..., :cells], matrix.tint, cosines, layout)
