"""How stored values stand for light: a tone curve and a set of primaries."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from iblrender.base.arrays import FloatArray
from iblrender.base.color import BT709_CHROMATICITIES, bt709_from_primaries, shown, srgb_decode
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, as_rgb

# Files round their primaries. A conversion that is this close to doing nothing is left out.
_SAME_PRIMARIES = 2e-3
# A profile has a curve if it maps every grey to within this many 8-bit codes of that curve's.
_SAME_CURVE_CODES = 1


@dataclass(frozen=True)
class Curve:
    name: str
    to_linear: Callable[[FloatArray], FloatArray]
    """From code values, 0 to 1."""


SRGB = Curve("sRGB", srgb_decode)
LINEAR = Curve("linear", lambda codes: codes)


def gamma_curve(gamma: float) -> Curve:
    return Curve(f"gamma {gamma:.3g}", lambda codes: codes**gamma)


@dataclass(frozen=True)
class Encoding:
    curve: Curve = SRGB
    chromaticities: Sequence[float] = BT709_CHROMATICITIES
    """The x and y of red, green, blue and white in turn."""


def linear_values(path: Path, codes: NDArray[Any], curve: Curve) -> FloatArray:
    """Unsigned 8-bit or 16-bit codes as (H, W, 3) float32, still in their own primaries."""
    table = curve.to_linear(np.linspace(0.0, 1.0, 2 ** (8 * codes.itemsize))).astype(np.float32)
    return as_rgb(table[codes], path, copy=False)


def decode_codes(path: Path, codes: NDArray[Any], encoding: Encoding) -> Decoded:
    """Unsigned 8-bit or 16-bit codes as light."""
    pixels = linear_values(path, codes, encoding.curve)
    note = (
        f"{8 * codes.itemsize}-bit image, decoded as {encoding.curve.name}: "
        "it stops at 1, so it can hold no real sun"
    )
    return Decoded(pixels, (note, *convert_to_bt709(path, pixels, encoding.chromaticities)))


def convert_to_bt709(
    path: Path, pixels: FloatArray, chromaticities: Sequence[float]
) -> tuple[str, ...]:
    """Convert (H, W, 3) linear RGB in place. Returns a note if that changed it."""
    if chromaticities is BT709_CHROMATICITIES:
        return ()
    # NaN and inf pass through here, to be judged by where they lie.
    with np.errstate(all="ignore"):
        try:
            matrix = bt709_from_primaries(chromaticities)
        except ValueError:
            matrix = np.array(np.nan)
        if not np.isfinite(matrix).all():
            raise InputError(f"{path}: its primaries, {tuple(chromaticities)}, are unusable.")
        if np.abs(matrix - np.eye(3)).max() < _SAME_PRIMARIES:
            return ()
        apply_matrix(pixels, matrix)
    return ("converted to BT.709 from the primaries that it states",)


def apply_matrix(pixels: FloatArray, matrix: FloatArray) -> None:
    """Multiply each pixel by a 3×3 matrix, in place: a large panorama needs no second copy."""
    transposed = matrix.T.astype(np.float32)
    for row in pixels:
        row[:] = row @ transposed


def icc_encoding(path: Path, icc: bytes) -> Encoding:
    """What an ICC profile says, if it is a set of primaries under one of the usual curves."""
    from PIL import Image, ImageCms

    greys = np.arange(256, dtype=np.uint8)[None]
    try:
        wrapped = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        profile = wrapped.profile
        is_grey = profile.xcolor_space.strip() == "GRAY"
        ramp = Image.fromarray(greys).convert("L" if is_grey else "RGB")
        srgb = ImageCms.createProfile("sRGB")
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        unoptimised = ImageCms.Flags.NOOPTIMIZE  # The fast path rounds the darks to 8 bits.
        seen = ImageCms.profileToProfile(ramp, wrapped, srgb, intent, "RGB", flags=unoptimised)
    except (OSError, ImageCms.PyCMSError) as error:
        raise InputError(
            f"{path}: its ICC profile is damaged, or not for RGB. Save it as linear EXR."
        ) from error

    def fits(curve: Curve) -> bool:
        expected = shown(curve.to_linear(greys / 255), 1).astype(int)[..., None]
        return bool(np.abs(np.asarray(seen) - expected).max() <= _SAME_CURVE_CODES)

    curve = next(filter(fits, (SRGB, LINEAR, gamma_curve(2.2), gamma_curve(1.8))), None)
    colorants = profile.red_colorant, profile.green_colorant, profile.blue_colorant
    if curve and is_grey:
        return Encoding(curve)
    if not (curve and all(colorants)):
        raise InputError(
            f"{path}: its ICC profile, {profile.profile_description!r}, cannot be decoded here. "
            "Save it as linear EXR."
        )
    # A profile's primaries are adapted to its own white, which is their sum.
    xyz = np.array([colorant[0] for colorant in colorants if colorant])
    xyz = np.vstack([xyz, xyz.sum(axis=0)])
    return Encoding(curve, (xyz[:, :2] / xyz.sum(axis=1, keepdims=True)).ravel().tolist())
