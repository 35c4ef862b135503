"""Everything, beside the skies, that a set of scores depends on, as it is stored with them."""

from dataclasses import dataclass

import msgspec

from iblrender.scene import SCORED_SCENES
from iblrender.settings import ANALYTIC

GridName = tuple[str, int, int]
"""A projection, a height and a width."""


@dataclass(frozen=True)
class Reading:
    """How the files of one method are read."""

    projection: str | None = None
    default_projection: str | None = None
    """For a file that does not tell its own."""
    rotate_deg: float = 0.0
    mirror: bool = False
    exposure_ev: float = 0.0
    flip: bool = False

    def changes(self) -> str:
        """What it does to a sky, in short.

        >>> Reading(mirror=True, rotate_deg=-90, exposure_ev=2).changes()
        '+mirror-90deg+2EV'
        """
        amounts = {"deg": self.rotate_deg, "EV": self.exposure_ev}
        swaps = "+flip" * self.flip + "+mirror" * self.mirror
        return swaps + "".join(f"{x:+g}{unit}" for unit, x in amounts.items() if x)


class SceneSetup(msgspec.Struct, frozen=True):
    name: str
    digest: str
    width: int
    height: int
    engine: str
    self_check_error: float | None = None
    """The image error that `relight` measured against stock Mitsuba, in a user's scene."""


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    protocol_name: str = "iblrender"
    protocol_version: int
    extension: str | None = None
    """The name and version of a user's protocol that adds to it."""
    own_preparation: bool = False
    """Whether a user's function prepared the skies."""
    iblrender: str
    mitsuba: str
    scenes: tuple[SceneSetup, ...]
    lighting_scenes: tuple[str, ...] | None = None
    """The scenes that `lighting.rms_ev` holds, where it is measured."""
    engine: str
    variant: str
    resolution: int | None
    seed: int
    spp: int | None
    whole_sphere: bool = False
    stored_reference: bool = False
    """Whether the ground truth was given as renders, and not as maps."""
    match_resolution: bool
    match_exposure: bool
    unpaired: bool
    common_grid: GridName | None
    """The grid that all skies are reduced to; unpaired, the one that EV is taken on."""
    backbones: dict[str, str] | None
    readings: dict[str, Reading] = {}

    @property
    def grid_text(self) -> str:
        return "{}-{}x{}".format(*self.common_grid) if self.common_grid else ""

    @property
    def changes(self) -> dict[str, str]:
        """What is done to each method's skies as they are read, if anything."""
        return {label: text for label, how in self.readings.items() if (text := how.changes())}

    def protocol_string(self, on_common_skies: bool) -> str:
        """What to quote in a paper, such as `iblrender-2/relight/128`."""
        names = f"{self.protocol_name}-{self.protocol_version}", self.extension
        parts = ["+".join(filter(None, names))]
        if self.unpaired:
            parts += ["unpaired", self.grid_text]
        elif self.scenes and self.engine != ANALYTIC:
            sides = sorted({max(scene.width, scene.height) for scene in self.scenes})
            parts += [self.engine, "+".join(map(str, sides))]
        if self.lighting_scenes and set(self.lighting_scenes) != set(SCORED_SCENES):
            parts.append("scenes-" + "+".join(sorted(self.lighting_scenes)))
        grid = "" if self.unpaired else f"-{self.grid_text}"
        options = {
            "whole-sphere": self.whole_sphere,
            "stored-reference": self.stored_reference,
            f"match-resolution{grid}": self.match_resolution,
            "match-exposure": self.match_exposure,
            "common-skies": on_common_skies,
        }
        parts += [option for option, chosen in options.items() if chosen]
        parts += [label + text for label, text in self.changes.items()]
        return "/".join(filter(None, parts))
