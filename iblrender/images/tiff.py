"""TIFF files. tifffile reads the tags, most of which OpenImageIO does not pass on."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from iblrender.base.color import BT709_CHROMATICITIES
from iblrender.base.errors import InputError
from iblrender.images import oiio
from iblrender.images.decoded import Decoded, as_rgb, upright
from iblrender.images.encoding import (
    LINEAR,
    SRGB,
    Encoding,
    convert_to_bt709,
    decode_codes,
    icc_encoding,
)

write = oiio.write

_COLOUR_MODELS = ("MINISBLACK", "RGB", "PALETTE", "YCBCR")
_REFUSED_MODELS = {"LOGLUV": "LogLuv", "LOGL": "LogL", "SEPARATED": "CMYK", "CFA": "camera raw"}
_FLOAT_BITS = (16, 32, 64)


def read(path: Path) -> Decoded:
    with oiio.opened(path, "tiff") as file, _tags_of(path) as tiff:
        page = tiff.pages.first
        _require_plain_samples(path, page)
        if pages := sum(not (other.is_reduced or other.is_mask) for other in tiff.pages[1:]):
            raise InputError(
                f"{path}: holds {pages + 1} pages, as a channel-first array or a stack of images "
                "does. Save the sky as one RGB page."
            )
        is_float = page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP
        encoding = _encoding(path, page, is_float)
        # OpenImageIO returns unset memory for some layouts of 64-bit floats.
        values = (
            _doubles(path, page) if page.bitspersample == 64 else oiio.stored_values(path, file)
        )
    if not is_float:
        return decode_codes(path, values, encoding)
    pixels = as_rgb(values, path, copy=False)
    return Decoded(pixels, convert_to_bt709(path, pixels, encoding.chromaticities))


def _tags_of(path: Path) -> Any:
    try:
        return tifffile.TiffFile(path)
    except ValueError as error:
        raise InputError(f"{path}: {oiio.DAMAGED} ({error}).") from error


def _require_plain_samples(path: Path, page: Any) -> None:
    model = getattr(page.photometric, "name", str(page.photometric))
    kind, bits = tifffile.SAMPLEFORMAT(page.sampleformat).name, page.bitspersample
    if model not in _COLOUR_MODELS:
        what = f"its encoding is {_REFUSED_MODELS.get(model, model)}"
    elif not ((kind == "IEEEFP" and bits in _FLOAT_BITS) or (kind == "UINT" and bits in range(17))):
        what = f"its sample format is {bits}-bit {kind}"
    elif "TransferFunction" in page.tags:
        what = "it has a TransferFunction tag"
    else:
        return
    raise InputError(f"{path}: {what}, which is not decoded here. Save it as float RGB.")


def _encoding(path: Path, page: Any, is_float: bool) -> Encoding:
    if icc := page.tags.valueof("InterColorProfile"):
        encoding = icc_encoding(path, icc)
        # Some programs mean such a profile's curve, and others only its primaries.
        if is_float and encoding.curve is not LINEAR:
            raise InputError(
                f"{path}: holds floats under an ICC profile with the {encoding.curve.name} curve, "
                "so they may not be linear. Save it with a linear profile or none, or as EXR."
            )
        return encoding
    chromaticities = list(BT709_CHROMATICITIES)
    for tag, place in ("PrimaryChromaticities", slice(6)), ("WhitePoint", slice(6, 8)):
        if fractions := page.tags.valueof(tag):
            with np.errstate(all="ignore"):
                chromaticities[place] = np.divide(fractions[::2], fractions[1::2]).tolist()
    return Encoding(LINEAR if is_float else SRGB, chromaticities)


def _doubles(path: Path, page: Any) -> NDArray[Any]:
    try:
        values = page.asarray().reshape(page.shaped)
    except Exception as error:  # Each codec raises an error of its own.
        raise InputError(
            f"{path}: its 64-bit floats are {oiio.DAMAGED}, or need another codec ({error})."
        ) from error
    # The axes are separate samples, depth, rows, columns and interleaved samples.
    values = np.moveaxis(values[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    colours = values[..., : 3 if values.shape[2] >= 3 else 1]
    return upright(path, colours, int(page.tags.valueof("Orientation", 1)))
