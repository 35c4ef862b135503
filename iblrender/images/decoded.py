"""What every reader returns, and the rules on pixels that files and arrays share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError

# 6 GiB as float32 RGB. A 32k panorama just fits; a larger claim is most likely a damaged header.
MAX_PIXELS = 2**29
# The axes to reverse for each EXIF orientation that does not swap rows with columns. 0 is unset.
_FLIPS = {0: (), 1: (), 2: (1,), 3: (0, 1), 4: (0,)}


@dataclass(frozen=True)
class View:
    """The camera in a Radiance header's VIEW= lines, in Radiance's frame, where +Z is up."""

    text: str
    lens: str
    """The letter after -vt: v is a perspective view, and a, h and s are fisheyes."""
    angles_deg: tuple[float, ...]
    """Across and down."""
    direction: tuple[float, ...]
    up: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Decoded:
    """A file's linear BT.709 pixels, as `as_rgb` gives them, and what came with them."""

    pixels: FloatArray
    notes: tuple[str, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    view: View | None = None
    is_envmap_cube: bool = False
    """Whether an EXR's `envmap` attribute says that it holds the faces of a cube."""


def upright(path: Path, values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of an image with its EXIF orientation applied."""
    if orientation not in _FLIPS:
        raise InputError(f"{path}: is stored on its side. Save it again upright.")
    return np.flip(values, _FLIPS[orientation])


def check_pixel_count(path: Path, count: int) -> None:
    """Refuse a header's claim before anything is allocated for it."""
    if count > MAX_PIXELS:
        raise InputError(
            f"{path}: its header claims {count:,} pixels, over the limit of {MAX_PIXELS:,}. "
            "It is damaged, or needs reducing first."
        )


def as_rgb(array: ArrayLike, name: str | Path, *, copy: bool) -> FloatArray:
    """Grey, RGB or RGBA floats as C-contiguous (H, W, 3) float32. Alpha is dropped.

    The six faces of a cube stay (6, N, N, 3).
    Without `copy`, the result may be the very array that was given.
    """
    try:
        pixels = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name}: cannot be taken as a NumPy array: {error}") from error
    if pixels.dtype.kind != "f":
        raise InputError(
            f"{name}: holds {pixels.dtype} values, not floats. Pass linear radiance as floats."
        )
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    is_cube = pixels.ndim == 4 and shape[0] == 6 and shape[1] == shape[2]
    if not (pixels.ndim == 3 or is_cube) or pixels.shape[-1] not in (1, 3, 4) or pixels.size == 0:
        if pixels.ndim == 3 and pixels.size and shape[0] in (1, 3, 4):
            raise InputError(
                f"{name}: shape {shape} is channel-first. "
                "Put the channels last, with np.moveaxis(array, 0, -1)."
            )
        raise InputError(
            f"{name}: shape {shape} is not one H×W, H×W×3 or H×W×4 image, or 6×N×N×3 cube faces."
        )
    if pixels.shape[-1] == 1:
        pixels, copy = np.broadcast_to(pixels, (*pixels.shape[:-1], 3)), True
    # What overflows float32 becomes inf, which is reported where it matters.
    with np.errstate(over="ignore"):
        return np.array(pixels[..., :3], np.float32, order="C", copy=copy or None)
