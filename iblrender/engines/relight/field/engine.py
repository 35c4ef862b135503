"""Light a scene's surfels with a sky, and draw its picture from them."""

from collections.abc import Sequence

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.color import luminance
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.loading import Description, load
from iblrender.engines.materials import is_specular
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import BRANCHES, opaque_uint, ray_through, to_floats
from iblrender.engines.relight.field.refinement import grown, roughness, samples_for
from iblrender.engines.relight.field.shading import Lighting, Shader
from iblrender.engines.relight.field.solving import Solver, dark_beams
from iblrender.engines.relight.field.sources import ALL_CELLS
from iblrender.engines.relight.field.traced import traced_field
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.lighting.beams import Beams, draw_beams
from iblrender.lighting.cell_grid import CELL_COLUMNS
from iblrender.lighting.light import Light
from iblrender.lighting.peaks import Peaks

_FIRST_SAMPLES, _REFINEMENTS = 2, 2
_RUN = 4  # divides the number of rays of every refined pixel
# The most further camera rays: for each pixel, and for the picture, as a small one is all edges.
_RAYS_PER_PIXEL, _RAYS_PER_PICTURE = 4, 2**21
_SHADOW_RAYS, _SHADOW_RAYS_PER_RADIAN = (2, 16), 60  # of the peaks' spread, by their share
_FEWEST_GLINT_RAYS, _GLINT_SAMPLES = 2**18, (16, 1024)  # for a picture, and for a pixel
# A cell's peaks are strong if they hold this share of the illumination, or of all the peaks' flux.
_STRONG_SHARES = 0.05, 0.15
_SHARP_PEAK = 0.05  # of the peaks' flux, in one cell


class FieldEngine:
    def __init__(self, description: Description) -> None:
        self.description = description
        scene, traced = load(description), traced_field(description)
        self.solver = Solver(scene, description, traced)
        self.shader = Shader(scene, description, traced.sphere)
        self.first_pixels = _first_pixels(scene, description)
        self.budget = _RAYS_PER_PIXEL * description.pixels + _RAYS_PER_PICTURE

    def render(self, lights: Sequence[Light], seed: int) -> list[FloatArray]:
        """A picture, (height, width, 3), for each light."""
        return [self._picture(self._lighting(light, seed)) for light in lights]

    def _lighting(self, light: Light, seed: int) -> Lighting:
        strong = _strong_peaks(light)
        beams = draw_beams(strong, seed) if strong else dark_beams()
        on_device = DeviceBeams.of(beams)
        moment = beams.flux.T @ beams.directions
        flux = np.bincount(light.peaks.cells, light.peaks.flux.sum(axis=1), ALL_CELLS)
        near_sharp = _around(flux > _SHARP_PEAK * flux.sum())
        return Lighting(
            self.solver.solve(light, strong, beams, on_device, seed),
            DeviceDome.of(light.dome, light.whole_sphere),
            on_device,
            opaque_uint(_shadow_rays(light, beams)),
            [mi.Vector3f(*(dr.opaque(mi.Float, x) for x in row)) for row in moment.tolist()],
            to_floats(near_sharp.astype(np.float32)),
            opaque_uint(seed),
        )

    def _picture(self, lighting: Lighting) -> FloatArray:
        """The sum of one layer for each branch class, each with as many rays as it needs."""
        pixels = self.description.pixels
        shape = len(BRANCHES), self.description.height, self.description.width
        layers, glints = np.zeros((3, *shape), np.float32), np.zeros(shape, bool)

        def draw(chosen: IntArray, samples: IntArray, run: int) -> None:
            shaded = self.shader.shade(lighting, chosen, samples, run)
            layers.reshape(3, -1)[:, chosen] = shaded.radiance
            glints.reshape(-1)[chosen] = shaded.glints

        draw(self.first_pixels, np.full(len(self.first_pixels), _FIRST_SAMPLES), _FIRST_SAMPLES)
        known = np.broadcast_to(lighting.solution.gloss_in_pixels, (3, pixels)).reshape(
            3, *shape[1:]
        )
        picture, errors = layers.sum(axis=1) + known, np.zeros(shape, np.float32)
        for branch in BRANCHES if len(self.first_pixels) > pixels else BRANCHES[-1:]:
            errors[branch] = roughness(layers[:, branch], picture)
        samples = samples_for(errors, _FIRST_SAMPLES, self.budget)
        drawn, glint_rays = np.zeros_like(samples), max(pixels, _FEWEST_GLINT_RAYS)
        # The sun in a mirror may be far smaller than a pixel, and show only among the further rays.
        for _ in range(_REFINEMENTS):
            glinting = np.flatnonzero([grown(layer) for layer in glints])
            each = np.clip(glint_rays / max(len(glinting), 1), *_GLINT_SAMPLES)
            samples[glinting] = np.maximum(samples[glinting], 2 ** int(np.log2(each)))
            if len(refined := np.flatnonzero(samples > drawn)):
                draw(refined, samples[refined], _RUN)
            drawn = samples.copy()
        return np.ascontiguousarray(np.maximum(layers.sum(axis=1) + known, 0).transpose(1, 2, 0))


def _first_pixels(scene: Jit, description: Description) -> IntArray:
    """The pixels drawn first: all in the last layer, and in the others the specular ones."""
    pixel = dr.arange(mi.UInt32, description.pixels)
    hit = scene.ray_intersect(ray_through(scene, pixel, 0.5, 0.5))
    splits = grown(np.array(is_specular(hit.bsdf().flags())).reshape(description.height, -1))
    return np.flatnonzero([*[splits] * (len(BRANCHES) - 1), np.ones_like(splits)])


def _shadow_rays(light: Light, beams: Beams) -> int:
    """Few for a lone sun, and more for a wide one or for the lamps of a city."""
    if not beams.flux.any():
        return 0
    flux = luminance(beams.flux).astype(np.float64)
    closeness = np.linalg.norm(flux @ beams.directions) / flux.sum()
    spread = np.sqrt(2 * max(1 - closeness, 0)) * flux.sum() / light.illumination
    fewest, most = _SHADOW_RAYS
    return min(fewest + int(_SHADOW_RAYS_PER_RADIAN * spread), most)


def _strong_peaks(light: Light) -> Peaks:
    """Those that get shadow rays. So few rays would make grain of a city's many lamps."""
    flux = np.bincount(light.peaks.cells, luminance(light.peaks.flux), ALL_CELLS)
    least = np.multiply(_STRONG_SHARES, [light.illumination, flux.sum()]).min()
    return light.peaks[_around(flux > least)[light.peaks.cells]]


def _around(cells: BoolArray) -> BoolArray:
    """With the cells that border on them."""
    rows = np.pad(cells.reshape(-1, CELL_COLUMNS), ((0, 0), (1, 1)), mode="wrap")
    return grown(rows)[:, 1:-1].ravel()
