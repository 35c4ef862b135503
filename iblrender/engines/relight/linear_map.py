"""A traced scene as plain matrices, for use outside Mitsuba."""

from dataclasses import dataclass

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
    """Channel c of the picture is tint[:, c] × (basis @ coefficients[c] @ the cells' fluxes)."""

    basis: FloatArray
    coefficients: FloatArray
    tint: FloatArray
    ground_cosines: FloatArray
    """The irradiance of open ground per unit flux of each cell."""
    layout: Layout


def traced_map(scene: str) -> LinearMap:
    """Of a built-in diffuse scene, with the whole sky taken as its smooth part."""
    variant = choose_variant("auto")
    if variant == "scalar":
        raise RendererError(f"{scene}: cannot be traced, as {find_problem('llvm')}.")
    with using(variant):
        description = describe(find_scene(scene), None)
        response = traced_scene(description).response
    layout = LayoutTracer(description, variant).layout
    cells = cell_count(whole_sphere=False)
    beams = cell_beams(8, cells)
    cosines = (beams.directions[:, 1] * beams.flux[:, 0]).reshape(cells, -1).sum(axis=1)
    basis = response.basis.swapaxes(1, 2).reshape(-1, response.coefficients.shape[1])
    basis = basis[: description.pixels]
    return LinearMap(basis, response.coefficients[..., :cells], response.tint.T, cosines, layout)
