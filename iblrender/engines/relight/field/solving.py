"""The light at a scene's surfels under one sky."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.engines.aiming import DeviceBeams, Targets
from iblrender.engines.intersection import is_blocked
from iblrender.engines.loading import Description
from iblrender.engines.materials import is_lambertian, materials_of, specular_shapes
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    lattice,
    opaque_uint,
    scramble,
    to_floats,
)
from iblrender.engines.relight.field.density import Density, Grids, summed_landings
from iblrender.engines.relight.field.highlights import Highlights
from iblrender.engines.relight.field.interpolation import POINTS_PER_SURFEL, DeviceSurfels, Field
from iblrender.engines.relight.field.photons import land_photons
from iblrender.engines.relight.field.sources import ALL_CELLS, Tiers, gloss_sky, smooth_radiance
from iblrender.engines.relight.field.traced import Gloss, TracedField
from iblrender.engines.relight.links import DeviceLinks
from iblrender.engines.survey import survey
from iblrender.lighting.beams import BEAM_COUNT, Beams
from iblrender.lighting.light import Light
from iblrender.lighting.peaks import Peaks

# If the peaks gave all the light.
_PHOTONS_PER_PIXEL, _PHOTONS_OFF_GLOSS, _PHOTON_RANGE = 6, 1.5, (2**18, 2**23)
_COARSEST_CELLS = 24  # across the picture
_FINEST_CELL_PIXELS = 1.0
_FINE_LEVELS = 3  # are looked up at full size; the others are no sharper than the surfels
_FEWEST_COARSE_LEVELS = 2


@dataclass(frozen=True, eq=False)
class Solution:
    matte: Field
    """Irradiance over π, but for the strong peaks in plain sight and `caustics`. The fourth
    value is positive near those."""
    gloss: Field | None
    gloss_in_pixels: FloatArray | float
    """In its stead, in a small picture: (3, pixels). Otherwise 0."""
    caustics: Density | None
    fine_levels: range
    """Those of `caustics` that `matte` leaves out."""


class Solver:
    def __init__(self, scene: Jit, description: Description, traced: TracedField) -> None:
        self.scene, self.count, self.bounces = scene, len(traced.surfels), int(traced.bounces)
        self.surfels, self.open_sky = (
            DeviceSurfels(traced.surfels),
            traced.open_sky.astype(np.float32),
        )
        self.links = DeviceLinks(traced.links) if len(traced.links.pixel) else None
        self.positions, self.normals = (
            mi.Vector3f(*(to_floats(traced.points[..., at + axis]) for axis in range(3)))
            for at in (0, 3)
        )
        self.gloss = traced.gloss and _Gloss(scene, traced.gloss, description.pixels)

        depth = description.max_depth
        self.tiers = Tiers(self.count, depth)
        self.most_events = MAX_SPECULAR_EVENTS if depth < 0 else depth - 2
        shiny = [
            (shape, bsdfs)
            for shape, bsdfs in materials_of(scene)
            if not all(is_lambertian(bsdf.flags()) for bsdf in bsdfs)
        ]
        self.targets = Targets(scene, shiny) if shiny else None
        self.photons, self.grids = _plan_photons(scene, description, traced.sphere)
        coarse = max(self.grids.levels - _FINE_LEVELS, _FEWEST_COARSE_LEVELS)
        self.fine_levels = range(coarse, self.grids.levels)

    def solve(
        self, light: Light, strong: Peaks, beams: Beams, on_device: DeviceBeams, seed: int
    ) -> Solution:
        """`beams` are those of the `strong` peaks."""
        caustics = self._caustics(light, seed)
        direct, coarse, smeared, has_fine = self._peaks_at_surfels(on_device, caustics, seed)
        cells = smooth_radiance(light, strong)
        from_sky = self.open_sky @ cells
        # Photons bring all peaks, the weak ones too, off mirrors, glass and gloss.
        no_peaks = smooth_radiance(light, light.peaks)
        grids = gloss_sky(light, strong, beams) if self.gloss else cells[:0]
        sources, tiers = self.tiers.table(grids)
        bounced: FloatArray = np.zeros_like(from_sky)
        glow = from_sky + direct
        for _ in range(self.bounces):
            tiers[1:] = tiers[:-1]
            tiers[0, : len(cells)], tiers[0, ALL_CELLS:] = no_peaks, glow
            bounced = _applied(self.links, sources, self.count)
            # A focus is smeared before it bounces: the few rays that found it would make blotches.
            glow = from_sky + direct + smeared + bounced
        matte = Field(self.surfels, np.column_stack([from_sky + bounced + coarse, has_fine]))
        if not self.gloss:
            return Solution(matte, None, 0, caustics, self.fine_levels)
        gloss, in_pixels = self.gloss.lit(sources, light, beams, on_device, seed)
        return Solution(matte, gloss, in_pixels, caustics, self.fine_levels)

    def _caustics(self, light: Light, seed: int) -> Density | None:
        if not self.targets:
            return None
        beams = light.beams_from(seed) if light.peaks else dark_beams()
        share = float(luminance(beams.flux).sum()) / light.illumination
        count = max(self.photons * math.sqrt(share), 1)
        on_device = DeviceBeams.of(beams)
        landed = land_photons(self.targets, on_device, count, self.most_events, opaque_uint(seed))
        return Density(self.grids, *summed_landings(self.grids, *landed))

    def _peaks_at_surfels(
        self, beams: DeviceBeams, caustics: Density | None, seed: int
    ) -> list[FloatArray]:
        """Irradiance over π, (surfels, 3): in plain sight, of the coarse caustics, and of all
        caustics smeared. Then the share of each surfel that lies near fine ones."""
        lane = dr.arange(mi.UInt32, self.count * POINTS_PER_SURFEL)
        stream = scramble(opaque_uint(seed)) + lane // POINTS_PER_SURFEL
        direction, flux = beams.at(mi.UInt32(lattice(lane, 0, stream) * beams.count))
        cosine = dr.dot(self.normals, direction)
        faces = (cosine > 0) & (dr.max(flux) > 0)
        ray = mi.Ray3f(mi.Point3f(self.positions), direction)
        lit = faces & ~is_blocked(self.scene, ray, faces)
        columns = [*dr.select(lit, flux * cosine * beams.count, 0)]
        if caustics:
            levels = range(self.fine_levels.start)
            coarse, has_fine, smeared = caustics.irradiance(ray.o, self.normals, levels, True)
            columns += [*coarse, *smeared, dr.select(has_fine, 1.0, 0.0)]
        dr.eval(columns)
        means = np.zeros((self.count, 10), np.float32)
        weights = np.full(POINTS_PER_SURFEL, 1 / (np.pi * POINTS_PER_SURFEL), np.float32)
        for number, column in enumerate(columns):
            means[:, number] = np.asarray(column).reshape(self.count, -1) @ weights
        return np.split(means, [3, 6, 9], axis=1)


class _Gloss:
    def __init__(self, scene: Jit, traced: Gloss, pixels: int) -> None:
        self.surfels = traced.surfels and DeviceSurfels(traced.surfels)
        self.pixels, self.picture = traced.pixels, pixels
        self.count = len(traced.surfels or traced.pixels)
        self.links = DeviceLinks(traced.links) if len(traced.links.pixel) else None
        self.highlights = traced.arrivals and Highlights(scene, traced.arrivals, self.count)

    def lit(
        self, sources: FloatArray, light: Light, beams: Beams, on_device: DeviceBeams, seed: int
    ) -> tuple[Field | None, FloatArray | float]:
        """As `Solution.gloss` and `Solution.gloss_in_pixels`."""
        values = _applied(self.links, sources, self.count)
        if self.highlights:
            mirrored = self.highlights.radiance(beams, on_device, light.illumination, seed)
            # Few of a surfel's rays find a highlight, which two rough surfaces have blurred anyway.
            values += self.surfels.surfels.widened(mirrored) if self.surfels else mirrored
        if self.surfels:
            return Field(self.surfels, np.pad(values, ((0, 0), (0, 1)))), 0
        picture = np.zeros((3, self.picture), np.float32)
        picture[:, self.pixels] = values.T
        return None, picture


def dark_beams() -> Beams:
    """For a sky with no peaks, which then needs no kernels of its own."""
    directions = np.tile(np.array([0, 1, 0], np.float32), (BEAM_COUNT, 1))
    return Beams(directions, np.zeros_like(directions), np.zeros(BEAM_COUNT, np.intp))


def _applied(links: DeviceLinks | None, sources: FloatArray, count: int) -> FloatArray:
    """What the links bring to each surfel, (surfels, 3). `sources` is (sources, 4)."""
    if links is None:
        return np.zeros((count, 3), np.float32)
    table, sums = to_floats(sources), dr.zeros(mi.Float64, 3 * count)
    links.add(sums, lambda source: mi.Color3f(dr.gather(mi.Vector4f, table, source).xyz))
    return np.asarray(sums).reshape(3, -1).T.astype(np.float32)


def _plan_photons(scene: Jit, description: Description, sphere: FloatArray) -> tuple[float, Grids]:
    """Their number, and where they land. Gloss alone throws no sharp caustics, so it needs fewer,
    and a larger picture's go to making its light smooth."""
    is_sharp = bool(specular_shapes(scene))
    wanted = (_PHOTONS_PER_PIXEL if is_sharp else _PHOTONS_OFF_GLOSS) * description.pixels
    photons = float(np.clip(wanted, *_PHOTON_RANGE))
    coarsest_pixels = max(description.width, description.height) / _COARSEST_CELLS
    levels = 1 + round(math.log2(coarsest_pixels / _FINEST_CELL_PIXELS))
    return photons, Grids(
        tuple(sphere[:3].tolist()),
        survey(scene).typical_width * coarsest_pixels,
        max(levels, _FEWEST_COARSE_LEVELS + 2),
        1 if is_sharp else photons / _PHOTON_RANGE[0],
    )
