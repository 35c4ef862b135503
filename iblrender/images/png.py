"""PNG files, decoded by the colour tags that they carry."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile

from iblrender.base.color import BT709_CHROMATICITIES
from iblrender.base.errors import InputError
from iblrender.images import oiio
from iblrender.images.decoded import Decoded, upright
from iblrender.images.encoding import (
    LINEAR,
    SRGB,
    Encoding,
    decode_codes,
    gamma_curve,
    icc_encoding,
)

# The code points of ITU-T H.273 that a cICP chunk holds.
_CICP_PRIMARIES = {
    1: BT709_CHROMATICITIES,
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290),
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.3127, 0.3290),
}
_CICP_CURVES = {4: gamma_curve(2.2), 8: LINEAR, 13: SRGB}
_CICP_REFUSED_CURVES = {1: "BT.709 video", 16: "PQ", 18: "HLG"}
# Programs write a gamma of 1/2.2 to mean sRGB, and round it in several ways.
_SRGB_GAMMA, _GAMMA_ROUNDING = 1 / 2.2, 0.006


def read(path: Path) -> Decoded:
    # Pillow checks the file first, as libpng would print its complaints. It then has no further
    # part, because it drops the low byte of 16-bit colour.
    try:
        with PngImageFile(path) as image:
            tags = dict(image.info)
            image.verify()
    except (OSError, SyntaxError, ValueError, IndexError) as error:
        raise InputError(f"{path}: misnamed, truncated or damaged ({error}).") from error
    with oiio.opened(path, "png") as file:
        spec = file.spec()
        encoding = _encoding(path, tags, spec.getattribute("CICP"))
        codes = oiio.read_channels(path, file, spec.nchannels)
    codes = upright(path, codes, spec.get_int_attribute("Orientation", 1))
    decoded = decode_codes(path, codes[..., : 3 if spec.nchannels >= 3 else 1], encoding)
    alpha = codes[..., -1]
    # An alpha of only 0 and full is a mask, as round a fisheye.
    if spec.alpha_channel < 0 or not np.any((alpha > 0) & (alpha < np.iinfo(alpha.dtype).max)):
        return decoded
    note = "its alpha is ignored, but may encode HDR, as RGBE and RGBM do: if so, decode it first"
    return Decoded(decoded.pixels, (*decoded.notes, note))


def write(path: Path, pixels: NDArray[np.uint8], metadata: Mapping[str, str]) -> None:
    import imageio.v3 as imageio

    imageio.imwrite(path, pixels, plugin="pillow")


def _encoding(path: Path, tags: Mapping[Any, Any], cicp: tuple[int, ...] | None) -> Encoding:
    """The tags count in the order that the PNG standard gives: cICP, iCCP, sRGB, then the rest."""
    if cicp:
        primaries, curve, _, full_range = cicp
        if primaries in _CICP_PRIMARIES and curve in _CICP_CURVES and full_range:
            return Encoding(_CICP_CURVES[curve], _CICP_PRIMARIES[primaries])
        name = _CICP_REFUSED_CURVES.get(curve, "an unusual")
        raise InputError(
            f"{path}: its cICP tag, {cicp}, states {name} encoding, which is not decoded here. "
            "Save it as linear EXR."
        )
    if "icc_profile" in tags:
        return icc_encoding(path, tags["icc_profile"] or b"")
    if "srgb" in tags:
        return Encoding()
    gamma = tags.get("gamma") or _SRGB_GAMMA
    is_srgb = abs(gamma - _SRGB_GAMMA) < _GAMMA_ROUNDING
    white_first = tags.get("chromaticity")
    return Encoding(
        SRGB if is_srgb else gamma_curve(1 / gamma),
        (*white_first[2:], *white_first[:2]) if white_first else BT709_CHROMATICITIES,
    )
