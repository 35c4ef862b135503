"""The formats that OpenImageIO decodes: Radiance, PFM, TIFF, PNG and JPEG."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO
from numpy.typing import NDArray

from iblrender.base.color import srgb_decode
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, as_rgb, check_pixel_count

_FORMAT_NAMES = {
    ".hdr": "hdr",
    ".pic": "hdr",
    ".pfm": "pnm",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
}
# The axes to reverse for each EXIF orientation that does not swap rows with columns.
_FLIPS = {1: (), 2: (1,), 3: (0, 1), 4: (0,)}


def read(path: Path, damage: str = "truncated or damaged") -> Decoded:
    """Decode a file. `damage` is the cause to name when its pixels cannot be decoded."""
    config = OpenImageIO.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1  # Alpha must not dim the colours.
    file = OpenImageIO.ImageInput.open(str(path), config)
    if file is None:
        detail = _first_line(OpenImageIO.geterror())
        raise InputError(f"{path}: damaged, or not a {path.suffix} file ({detail}).")
    try:
        if file.format_name() != _FORMAT_NAMES[path.suffix.lower()]:
            raise InputError(
                f"{path}: misnamed: it holds {file.format_name()} data. Correct its suffix."
            )
        spec = file.spec()
        check_pixel_count(path, spec.width * spec.height * spec.depth)
        flips = _FLIPS.get(spec.get_int_attribute("Orientation", 1))
        if flips is None:
            raise InputError(f"{path}: is stored on its side. Save it again upright.")
        pixels = file.read_image(0, 0, 0, 3 if spec.nchannels >= 3 else 1, spec.format)
        if pixels is None or file.has_error:  # A truncated JPEG comes back, filled with grey.
            raise InputError(f"{path}: {damage} ({_first_line(file.geterror())}).")
    finally:
        file.close()
    pixels = np.flip(pixels, flips)
    if pixels.dtype in (np.uint8, np.uint16):
        return _from_srgb(path, pixels)
    return Decoded(as_rgb(pixels, path, copy=False))


def write(path: Path, pixels: NDArray[Any], metadata: Mapping[str, str]) -> None:
    pixels = np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == np.uint8 else np.float32)
    height, width, channels = np.atleast_3d(pixels).shape
    spec = OpenImageIO.ImageSpec(width, height, channels, pixels.dtype.name.removesuffix("32"))
    spec["oiio:UnassociatedAlpha"] = 1
    file = OpenImageIO.ImageOutput.create(path.name)
    if not (file.open(str(path), spec) and file.write_image(pixels) and file.close()):
        raise OSError(_first_line(file.geterror()))


def _from_srgb(path: Path, codes: NDArray[Any]) -> Decoded:
    bits = 8 * codes.itemsize
    linear = srgb_decode(np.linspace(0.0, 1.0, 2**bits)).astype(np.float32)
    note = f"{bits}-bit image, decoded as sRGB: it stops at 1, so it can hold no real sun"
    return Decoded(as_rgb(linear[codes], path, copy=False), (note,))


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0].rstrip(". ")
