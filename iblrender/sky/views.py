"""What the VIEW= line of a Radiance picture says about its projection."""

import math
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.images.decoded import View
from iblrender.sky.guessing import HOW_TO_NAME

_FISHEYES = ("a", "h", "s")
# By the letter of a view's lens and its angle in degrees.
_PROJECTIONS = {("a", 180): "skyangular", ("s", 180): "stereographic", ("a", 360): "angular"}
# The most by which an angle may be off. It moves a sun on the horizon by half as much.
_ROUNDING_DEG = 0.2


def projection_of_view(path: Path, view: View, named: str | None) -> str:
    """The view's projection, if it has one. `named` is the one that the user gave."""
    states = f"{path}: its header says VIEW= {view.text}"
    if view.lens not in _FISHEYES:
        # Programs that merge photographs write a perspective view, whatever the lens.
        if named:
            return named
        raise InputError(f"{states}, which shows no whole sky. If that is wrong, {HOW_TO_NAME}.")
    fitting = (
        projection
        for (lens, angle_deg), projection in _PROJECTIONS.items()
        if lens == view.lens and all(abs(a - angle_deg) <= _ROUNDING_DEG for a in view.angles_deg)
    )
    projection = next(fitting, None)
    if projection is None:
        raise InputError(
            f"{states}, a fisheye that cannot be read here. "
            "Make it -vta -vh 180 -vv 180, as Radiance's pinterp can."
        )
    if named and named != projection:
        raise InputError(f"{states}, which is {projection} and not {named}.")
    if not named and (projection == "angular" or not _looks_up(view)):
        raise InputError(
            f"{states}, which is no 180° view of the zenith, Radiance's +Z. "
            f"If it is laid out as {projection} all the same, {HOW_TO_NAME}."
        )
    return projection


def turn_of_view_deg(view: View) -> float:
    """The turn that takes an upward fisheye's north, Radiance's +Y, to the top of its picture."""
    if view.lens not in _FISHEYES or not _looks_up(view):
        return 0.0
    east, north, _ = view.up
    return math.degrees(math.atan2(east, north))


def _looks_up(view: View) -> bool:
    x, y, z = view.direction
    return z > 0 and math.degrees(math.atan2(math.hypot(x, y), z)) <= _ROUNDING_DEG
