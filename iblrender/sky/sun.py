"""Find the sun: the small cap of sky that holds the most flux."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.sky.bands import overlaps, row_edges
from iblrender.sky.model import Sky
from iblrender.sky.projections import PROJECTIONS, dome_directions, dome_solid_angles

CAP_RADIUS_DEG = 2.5
# Of 40 real skies, none had between 4% and 16% of its illumination in its brightest cap.
SUN_SHARE = 0.10

_RADIUS = math.radians(CAP_RADIUS_DEG)
# Caps are tried at most 0.7° apart. A cap's flux barely changes over that near its maximum.
_SEARCH_ROWS, _MIN_SEARCH_COLS = 128, 512
_SEARCH_STEP = math.pi / 2 / _SEARCH_ROWS
_REACH_ROWS = math.ceil(_RADIUS / _SEARCH_STEP)
# Caps within this share of the best are as good, like all those on a clipped plateau.
_TIE = 1e-3
# The cap's outline is followed in this many slices of latitude. Its area is then right to
# well within _TIE, so that slicing breaks no tie.
_SLICES = 48


@dataclass(frozen=True, eq=False)
class Cap:
    """The light in a cap of 2.5° radius."""

    direction: FloatArray
    """Its flux centroid, a unit vector of shape (3,)."""
    flux: float
    """Σ solid angle × Y within it."""
    share: float
    """Its flux over the sky's Integrated Illumination."""

    @property
    def is_sun(self) -> bool:
        return self.share >= SUN_SHARE


def brightest_cap(sky: Sky) -> Cap:
    """The cap with the most flux. Where many tie, the one in the middle of their largest patch."""
    values = sky.dome_luminance
    rows, cols = values.shape
    fluxes = _flux_of_likely_caps(values)
    centre = _middle(fluxes >= (1 - _TIE) * fluxes.max())

    near, covered = solid_angles_in_cap(centre, rows, cols)
    flux = covered * values[near]
    row, col = np.nonzero(flux)
    centroid = flux[row, col] @ dome_directions((col + 0.5) / cols, (near[row] + 0.5) / rows)
    total = float(flux.sum())
    return Cap(centroid / np.linalg.norm(centroid), total, min(total / sky.illumination, 1.0))


def solid_angles_in_cap(centre: FloatArray, rows: int, cols: int) -> tuple[IntArray, FloatArray]:
    """The dome's rows that a cap meets, and the solid angle that it covers of each texel there."""
    u, v = map(float, PROJECTIONS["skylatlong"].coordinates(centre))
    return _covered(u, v, rows, cols)


def _covered(u: float, v: float, rows: int, cols: int) -> tuple[IntArray, FloatArray]:
    centre = v * math.pi / 2
    top, bottom = max(centre - _RADIUS, 0), min(centre + _RADIUS, math.pi / 2)
    # Slices are thinnest where the outline turns fastest. Above them, the cap circles the pole.
    spacing = np.cos(np.linspace(0, math.pi, _SLICES + 1))
    outline = np.interp(spacing, [-1, 1], [abs(centre - _RADIUS), bottom])
    row_zeniths = np.linspace(0, math.pi / 2, rows + 1)
    edges = np.union1d(outline, np.clip(row_zeniths, top, bottom))
    zenith = (edges[1:] + edges[:-1]) / 2
    # The law of cosines gives the azimuth, here in turns, at which a slice leaves the cap.
    cosine = math.cos(_RADIUS) - np.cos(zenith) * math.cos(centre)
    cosine /= np.sin(zenith) * max(math.sin(centre), 1e-12)
    half_width = np.arccos(np.clip(cosine, -1, 1))[:, None] / (2 * math.pi)

    # Only the columns that the cap reaches are worked out, counted on through the seam.
    widest = float(half_width.max())
    columns = np.arange(math.floor((u - widest) * cols), math.ceil((u + widest) * cols) + 1)
    covered_so_far = np.clip(columns / cols - u, -half_width, half_width)
    row = np.searchsorted(row_zeniths, edges[:-1], side="right") - 1
    near = np.arange(row[0], row[-1] + 1)
    band_areas = (row == near[:, None]) * (-2 * math.pi * np.diff(np.cos(edges)))
    covered = np.zeros((len(near), cols))
    np.add.at(covered.T, columns[:-1] % cols, np.diff(band_areas @ covered_so_far).T)
    return near, covered


def _flux_of_likely_caps(values: FloatArray) -> FloatArray:
    """Relative flux of the cap round each texel of a search grid; 0 in rows far from the best."""
    areas, brightest = _cap_row_areas(), values.max(axis=1)
    scale = brightest.max()
    # No cap holds more than it would if each of its rows were at its brightest throughout.
    at_most = _row_means(len(values)) @ (brightest / scale)
    bounds = np.sum(sliding_window_view(at_most, areas.shape[1]) * areas, axis=1)
    first = int(bounds.argmax())
    reached = _flux_of_caps(values, scale, first, first + 1).max()
    (likely,) = np.nonzero(bounds >= (1 - 2 * _TIE) * reached)
    start, stop = int(likely[0]), int(likely[-1]) + 1
    found = _flux_of_caps(values, scale, start, stop)
    fluxes = np.zeros((_SEARCH_ROWS, found.shape[1]), np.float32)
    fluxes[start:stop] = found
    return fluxes


def _flux_of_caps(values: FloatArray, scale: float, start: int, stop: int) -> FloatArray:
    """The flux of the caps in some rows of the search grid, over `scale`.

    Along a row this is a circular convolution, so the seam is no special place, and turning
    the sky by whole columns only shifts the result.
    """
    means = _row_means(len(values))[start : stop + 2 * _REACH_ROWS]
    used = np.flatnonzero(means.any(axis=0))
    band = slice(used[0], used[-1] + 1)
    padded = means[:, band] @ (values[band] / scale)
    if values.shape[1] < _MIN_SEARCH_COLS:
        padded = np.repeat(padded, math.ceil(_MIN_SEARCH_COLS / values.shape[1]), axis=1)

    cols = padded.shape[1]
    # The caps' spectra are real, so both parts of the sky's are scaled alike.
    spectra = np.fft.rfft(padded).view(np.float32)
    summed = [
        np.einsum("kf,kf->f", spectra[at : at + 2 * _REACH_ROWS + 1], _cap_spectra(row, cols))
        for at, row in enumerate(range(start, stop))
    ]
    return np.fft.irfft(np.array(summed).view(np.complex64), cols)


@lru_cache(8)
def _row_means(rows: int) -> FloatArray:
    """The matrix from a dome's rows to the search grid's, with empty rows beyond each end."""
    into, out_of, length = overlaps(
        row_edges(rows, hemisphere=True), row_edges(_SEARCH_ROWS, hemisphere=True)
    )
    means = np.zeros((_SEARCH_ROWS + 2 * _REACH_ROWS, rows), np.float32)
    means[into + _REACH_ROWS, out_of] = length / np.bincount(into, length)[into]
    return means


@cache
def _cap_row_areas() -> FloatArray:
    """Solid angle of each search row's cap in the rows within its reach, (search rows, reach)."""
    return np.array([_cap_rows(row, 1)[:, 0] for row in range(_SEARCH_ROWS)])


@lru_cache(4 * _SEARCH_ROWS)
def _cap_spectra(row: int, cols: int) -> FloatArray:
    """Spectra of a cap's rows, each value twice: (rows in reach, 2 × frequencies)."""
    return np.repeat(np.fft.rfft(_cap_rows(row, cols)).real.astype(np.float32), 2, axis=1)


def _cap_rows(row: int, cols: int) -> FloatArray:
    """What the cap round a search row's first texel covers, (rows in reach, cols)."""
    near, covered = _covered(0.5 / cols, (row + 0.5) / _SEARCH_ROWS, _SEARCH_ROWS, cols)
    rows = np.zeros((2 * _REACH_ROWS + 1, cols))
    rows[near - row + _REACH_ROWS] = covered
    return rows


def _middle(tied: BoolArray) -> FloatArray:
    """The direction in the middle of the largest patch of tied caps."""
    middle, cosines, _ = _centroid(tied)
    if cosines.min() > math.cos(_RADIUS) and cosines.max() > math.cos(_SEARCH_STEP):
        return middle
    middle, cosines, directions = _centroid(_largest_patch(tied))
    # The centroid of a ring or a crescent lies off it.
    return middle if cosines.max() > math.cos(_SEARCH_STEP) else directions[cosines.argmax()]


def _centroid(patch: BoolArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A patch's middle, the cosine from there to each of its texels, and their directions."""
    rows, cols = patch.shape
    row, col = np.divmod(np.flatnonzero(patch), cols)
    directions = dome_directions((col + 0.5) / cols, (row + 0.5) / rows)
    middle = dome_solid_angles(rows, cols)[row, 0] @ directions
    middle /= np.linalg.norm(middle)
    return middle, directions @ middle, directions


def _largest_patch(tied: BoolArray) -> BoolArray:
    from scipy.ndimage import label

    # Labelling does not wrap, so cut the sky where the cut splits least.
    cut = int(tied.sum(axis=0).argmin())
    labels, _ = label(np.roll(tied, -cut, axis=1), np.ones((3, 3)))
    labels = np.roll(labels, cut, axis=1)
    areas = np.bincount(labels.ravel(), (tied * dome_solid_angles(*tied.shape)).ravel())
    largest: BoolArray = labels == areas.argmax()
    return largest
