"""Which exposures a sky's light comes from."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from iblrender.figures.sheet import Sheet
from iblrender.figures.style import COLOURS, styled
from iblrender.sky import Sky
from iblrender.sky.projections import dome_solid_angles
from iblrender.sky.sun import CAP_RADIUS_DEG, brightest_cap, solid_angles_in_cap

_FAINTEST_SHARE = 1e-3  # of the light lies left of the plot, and is counted in its first bar


def dynamic_range(sky: Sky, *, width: str = "column") -> Figure:
    """The share of the illumination in each stop of luminance, with the sun's part marked."""
    values, cap = sky.dome_luminance.astype(np.float64), brightest_cap(sky)
    stops = np.floor(np.log2(np.maximum(values, values.max() * 2.0**-60))).astype(int)
    lowest = stops.min()
    flux = np.bincount(
        (stops - lowest).ravel(), (values * dome_solid_angles(*values.shape)).ravel()
    )
    sun = np.zeros_like(flux)
    if cap.is_sun:
        rows, covered = solid_angles_in_cap(cap.direction, *values.shape)
        sun = np.bincount(
            (stops[rows] - lowest).ravel(), (values[rows] * covered).ravel(), len(flux)
        )
    first = int(np.searchsorted(np.cumsum(flux), _FAINTEST_SHARE * flux.sum()))
    shares, sun_shares = (
        100 * np.diff(np.cumsum(f)[first:], prepend=0) / flux.sum() for f in (flux, sun)
    )
    edges = lowest + first + np.arange(len(shares) + 1)

    with styled():
        sheet = Sheet(width)
        axes = sheet.plot(32, 34, sheet.width - 38, 110)
        bars = {"x": edges[:-1] + 0.5, "width": 0.9}
        axes.bar(height=shares - sun_shares, color=COLOURS[0], label="Sky", **bars)
        if cap.is_sun:
            label = f"Sun (within {CAP_RADIUS_DEG}°): {cap.share:.0%} of the light"
            axes.bar(
                height=sun_shares, bottom=shares - sun_shares, color=COLOURS[4], label=label, **bars
            )
        axes.plot(
            edges, [0, *np.cumsum(shares)], color="black", label="All the light below this EV"
        )
        axes.set(xlim=(edges[0] - 0.5, edges[-1] + 0.5), ylim=(0, 103))
        axes.set(xlabel="Luminance, log₂ Y (EV)", ylabel="Share of illumination (%)")
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            frameon=False,
            borderaxespad=0,
            labelspacing=0.2,
        )
        return sheet.finish(170)
