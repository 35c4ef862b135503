"""What there is to know about one sky, and its signs of trouble."""

import math
from dataclasses import dataclass

from iblrender.base.color import luminance
from iblrender.sky.model import Sky
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.sun import SUN_SHARE, brightest_cap


@dataclass(frozen=True)
class Inspection:
    """Figures for what lies above the horizon. One without meaning is None, with its reason."""

    name: str
    height: int
    width: int
    projection: str
    ev: float | None
    illumination: float
    irradiance: float
    irradiance_rgb: tuple[float, ...]
    brightest_cap_share: float
    sun_direction: tuple[float, ...] | None
    sun_elevation_deg: float | None
    sun_azimuth_deg: float | None
    """Clockwise from −Z, seen from above, from 0 to 360."""
    undefined: dict[str, str]
    notes: tuple[str, ...]


def inspect_sky(sky: Sky) -> Inspection:
    cap = brightest_cap(sky)
    u, v = map(float, PROJECTIONS["skylatlong"].coordinates(cap.direction))
    undefined = {}
    if math.isnan(sky.ev):
        undefined["ev"] = "the sky is constant"
    if not cap.is_sun:
        undefined["sun"] = (
            f"the brightest cap holds {cap.share:.1%} of the illumination, under {SUN_SHARE:.0%}"
        )
    return Inspection(
        name=sky.name,
        height=sky.grid.height,
        width=sky.grid.width,
        projection=sky.projection,
        ev=None if "ev" in undefined else sky.ev,
        illumination=sky.illumination,
        irradiance=float(luminance(sky.irradiance_rgb)),
        irradiance_rgb=tuple(sky.irradiance_rgb.tolist()),
        brightest_cap_share=cap.share,
        sun_direction=tuple(cap.direction.tolist()) if cap.is_sun else None,
        sun_elevation_deg=90 * (1 - v) if cap.is_sun else None,
        sun_azimuth_deg=(360 * u + 180) % 360 if cap.is_sun else None,
        undefined=undefined,
        notes=(*sky.notes, *signs_of_trouble(sky)),
    )


def signs_of_trouble(sky: Sky) -> tuple[str, ...]:
    """Hints, in the texels themselves, that the sky has lost its brightest light."""
    signs = []
    if sky.peak <= 1 and not math.isnan(sky.ev):
        signs.append("LDR range: no value is above 1, as if tone-mapped, clipped or normalised")
    if sky.is_clipped_at_half_max:
        signs.append("clipped at 65,504, the largest half float: keep the sky in float32")
    elif sky.has_plateau:
        signs.append(f"plateau: {sky.plateau_texels:,} texels sit flat at the peak, as if clipped")
    return tuple(signs)
