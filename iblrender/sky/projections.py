"""The seven ways to lay directions out in an image. The frame and the names are skylibs'.

Image coordinates u (rightwards) and v (downwards) run from 0 to 1. Directions are unit
vectors, shape (..., 3), with +Y up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.errors import InputError
from iblrender.sky.mappings import cube, cylinder, disc


@dataclass(frozen=True)
class Projection:
    """Two direction functions, a mask and exact solid angles."""

    name: str
    aspect: tuple[int, int]
    """Height to width."""
    hemisphere: bool
    """Whether it holds only what lies above the horizon."""
    sky_share: float
    """The share of the image's area that shows what lies above the horizon."""
    directions: Callable[[FloatArray, FloatArray], FloatArray]
    """From u and v to directions."""
    coordinates: Callable[[FloatArray], tuple[FloatArray, FloatArray]]
    """From directions to u and v."""
    mask: Callable[[FloatArray, FloatArray], BoolArray]
    """Whether u and v lie inside. A texel is inside if its centre is."""
    solid_angles: Callable[[int, int], FloatArray]
    """From height and width to each texel's solid angle (sr), 0 outside. Broadcasts to (H, W)."""
    texel_at: Callable[[FloatArray, FloatArray, int, int], tuple[IntArray, IntArray]]
    """From u, v, height and width to the row and column of the inside texel that covers them."""
    cylindrical: bool = False
    """Whether rows are circles of latitude. Such a map may have any aspect."""
    upside_down: Callable[[FloatArray], FloatArray] = np.flipud
    """From an image to the same with its top and bottom swapped. It may be a view."""

    @property
    def is_disc(self) -> bool:
        return self.aspect == (1, 1)

    def width_for(self, height: int) -> int:
        return height * self.aspect[1] // self.aspect[0]

    def has_aspect(self, height: int, width: int) -> bool:
        return height * self.aspect[1] == width * self.aspect[0]


def _cylindrical(name: str, *, hemisphere: bool) -> Projection:
    span = np.pi / 2 if hemisphere else np.pi
    return Projection(
        name,
        aspect=(1, 4) if hemisphere else (1, 2),
        hemisphere=hemisphere,
        sky_share=1.0 if hemisphere else 0.5,
        directions=partial(cylinder.directions, span),
        coordinates=partial(cylinder.coordinates, span),
        mask=cylinder.mask,
        solid_angles=partial(cylinder.solid_angles, span),
        texel_at=cylinder.texel_at,
        cylindrical=True,
    )


def _azimuthal(name: str, lens: disc.Lens) -> Projection:
    return Projection(
        name,
        aspect=(1, 1),
        hemisphere=lens.looks_up,
        sky_share=np.pi / 4 if lens.looks_up else np.pi / 8,
        directions=partial(disc.directions, lens),
        coordinates=partial(disc.coordinates, lens),
        mask=disc.mask,
        solid_angles=partial(disc.solid_angles, lens),
        texel_at=disc.texel_at,
    )


PROJECTIONS = {
    projection.name: projection
    for projection in (
        _cylindrical("latlong", hemisphere=False),
        _cylindrical("skylatlong", hemisphere=True),
        _azimuthal("angular", disc.ANGULAR),
        _azimuthal("skyangular", disc.SKYANGULAR),
        _azimuthal("sphere", disc.MIRROR_BALL),
        Projection(
            "cube",
            aspect=(4, 3),
            hemisphere=False,
            sky_share=0.25,
            directions=cube.directions,
            coordinates=cube.coordinates,
            mask=cube.mask,
            solid_angles=cube.solid_angles,
            texel_at=cylinder.texel_at,
            upside_down=cube.upside_down,
        ),
        _azimuthal("stereographic", disc.STEREOGRAPHIC),
    )
}


def projection_named(projection: str, name: str) -> Projection:
    """Look a projection up. `name` is the file or sky to blame if there is none."""
    if projection not in PROJECTIONS:
        raise InputError(
            f"{name}: unknown projection {projection!r}. Choose from {', '.join(PROJECTIONS)}."
        )
    return PROJECTIONS[projection]


def dome_solid_angles(rows: int, cols: int) -> FloatArray:
    """Solid angle (sr) of one texel in each row of a skylatlong grid, shape (rows, 1).

    >>> bool(np.isclose(16 * dome_solid_angles(4, 16).sum(), 2 * np.pi))
    True
    """
    return PROJECTIONS["skylatlong"].solid_angles(rows, cols)


def dome_directions(u: ArrayLike, v: ArrayLike) -> FloatArray:
    """The directions, shape (..., 3), at skylatlong coordinates that broadcast together.

    >>> dome_directions(0.75, 1.0).round(6) + 0.0
    array([1., 0., 0.])
    """
    return PROJECTIONS["skylatlong"].directions(np.asarray(u), np.asarray(v))


def projections_shaped(height: int, width: int) -> list[str]:
    return [name for name, layout in PROJECTIONS.items() if layout.has_aspect(height, width)]


def default_projection(height: int, width: int, name: str) -> str:
    """By shape alone, for tensors: latlong, unless that is the shape of another projection."""
    shaped = projections_shaped(height, width)
    if len(shaped) > 1:
        raise InputError(
            f"{name}: a square does not tell the projection. "
            f"Give projection=, one of: {', '.join(shaped)}, latlong."
        )
    return shaped[0] if shaped else "latlong"
