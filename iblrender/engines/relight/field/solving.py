"""The light at a scene's surfels under one sky."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.engines.aiming import DeviceBeams, Targets
from iblrender.engines.intersection import is_blocked
from iblrender.engines.loading import Description
from iblrender.engines.materials import is_lambertian, materials_of
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    lattice,
    opaque_uint,
    scramble,
    to_floats,
)
from iblrender.engines.relight.field.density import Density, Grids, sorted_landings
from iblrender.engines.relight.field.interpolation import POINTS_PER_SURFEL, DeviceSurfels, Field
from iblrender.engines.relight.field.photons import land_photons
from iblrender.engines.relight.field.sources import FIRST_SURFEL, sky_sources
from iblrender.engines.relight.field.traced import TracedField
from iblrender.engines.relight.links import DeviceLinks
from iblrender.engines.survey import survey
from iblrender.lighting.beams import Beams
from iblrender.lighting.light import Light

_PHOTONS_PER_PIXEL, _PHOTON_RANGE = 3, (2**17, 2**22)  # if the peaks gave all the light
_COARSEST_CELLS = 24  # across the picture
_FINEST_CELL_PIXELS = 1.0
_FINE_LEVELS = 3  # are looked up at full size; the others are no sharper than the surfels
_FEWEST_COARSE_LEVELS = 2


@dataclass(frozen=True, eq=False)
class Solution:
    matte: Field
    """Irradiance over π, but for the peaks in plain sight and `caustics`. The fourth value is
    positive near those."""
    gloss: Field | None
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
        self.gloss = None
        if traced.gloss and len(traced.gloss.links.pixel):
            self.gloss = DeviceSurfels(traced.gloss.surfels), DeviceLinks(traced.gloss.links)

        depth = description.max_depth
        self.most_events = MAX_SPECULAR_EVENTS if depth < 0 else depth - 2
        shiny = [
            (shape, bsdfs)
            for shape, bsdfs in materials_of(scene)
            if not all(is_lambertian(bsdf.flags()) for bsdf in bsdfs)
        ]
        self.targets = Targets(scene, shiny) if shiny else None
        self.grids = _choose_grids(scene, description, traced.sphere)
        coarse = max(self.grids.levels - _FINE_LEVELS, _FEWEST_COARSE_LEVELS)
        self.fine_levels = range(coarse, self.grids.levels)

    def solve(self, light: Light, beams: Beams, on_device: DeviceBeams, seed: int) -> Solution:
        caustics = self._caustics(light, beams, on_device, seed)
        direct, coarse, smeared, has_fine = self._peaks_at_surfels(on_device, caustics, seed)
        sources = np.zeros((FIRST_SURFEL + self.count, 4), np.float32)
        sources[:FIRST_SURFEL, :3] = sky_sources(light, beams, for_gloss=bool(self.gloss))

        from_sky = self.open_sky @ np.ascontiguousarray(sources[: self.open_sky.shape[1], :3])
        bounced = np.zeros_like(from_sky)
        # A focus is smeared before it bounces: the few rays that found it would make blotches.
        first = from_sky + direct + smeared
        for _ in range(self.bounces):
            sources[FIRST_SURFEL:, :3] = first + bounced
            bounced = _applied(self.links, sources, self.count)
        matte = Field(self.surfels, np.column_stack([from_sky + bounced + coarse, has_fine]))
        gloss = None
        if self.gloss:
            surfels, links = self.gloss
            values = _applied(links, sources, len(surfels.surfels))
            gloss = Field(surfels, np.pad(values, ((0, 0), (0, 1))))
        return Solution(matte, gloss, caustics, self.fine_levels)

    def _caustics(
        self, light: Light, beams: Beams, on_device: DeviceBeams, seed: int
    ) -> Density | None:
        if not self.targets:
            return None
        share = float(luminance(beams.flux).sum()) / light.illumination
        count = max(self.grids.photons * math.sqrt(share), 1)
        landed = land_photons(self.targets, on_device, count, self.most_events, opaque_uint(seed))
        return Density(self.grids, *sorted_landings(self.grids, *landed))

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


def _applied(links: DeviceLinks | None, sources: FloatArray, count: int) -> FloatArray:
    """What the links bring to each surfel, (surfels, 3). `sources` is (sources, 4)."""
    if links is None:
        return np.zeros((count, 3), np.float32)
    table, sums = to_floats(sources), dr.zeros(mi.Float64, 3 * count)
    links.add(sums, lambda source: mi.Color3f(dr.gather(mi.Vector4f, table, source).xyz))
    return np.asarray(sums).reshape(3, -1).T.astype(np.float32)


def _choose_grids(scene: Jit, description: Description, sphere: FloatArray) -> Grids:
    side = max(description.width, description.height)
    coarsest_pixels = side / _COARSEST_CELLS
    levels = 1 + round(math.log2(coarsest_pixels / _FINEST_CELL_PIXELS))
    pixel = survey(scene).typical_width
    centre = tuple(sphere[:3].tolist())
    photons = float(np.clip(_PHOTONS_PER_PIXEL * description.pixels, *_PHOTON_RANGE))
    return Grids(centre, pixel * coarsest_pixels, max(levels, _FEWEST_COARSE_LEVELS + 2), photons)
