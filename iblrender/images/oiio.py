"""Decoding and encoding by OpenImageIO. PFM files need nothing more than this."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO
from numpy.typing import NDArray

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, as_rgb, check_pixel_count, upright

DAMAGED = "truncated or damaged"
# The binding copies what it decodes. By blocks, a large panorama is never in memory twice.
_BLOCK_PIXELS = 2**19


def read(path: Path) -> Decoded:
    with opened(path, "pnm") as file:
        return Decoded(as_rgb(stored_values(path, file), path, copy=False))


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    pixels = np.ascontiguousarray(pixels, np.float32)
    height, width, channels = np.atleast_3d(pixels).shape
    spec = OpenImageIO.ImageSpec(width, height, channels, "float")
    spec["oiio:UnassociatedAlpha"] = 1
    file = OpenImageIO.ImageOutput.create(path.name)
    if not (file.open(str(path), spec) and file.write_image(pixels) and file.close()):
        raise OSError(_first_line(file.geterror()))


@contextmanager
def opened(path: Path, format_name: str | None) -> Iterator[Any]:
    """An ImageInput of a size within the limit, and of that format if one is named."""
    config = OpenImageIO.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1  # Alpha must not dim the colours.
    file = OpenImageIO.ImageInput.open(str(path), config)
    if file is None:
        detail = _first_line(OpenImageIO.geterror())
        raise InputError(f"{path}: damaged, or not a {path.suffix} file ({detail}).")
    try:
        if format_name not in (None, file.format_name()):
            raise InputError(
                f"{path}: misnamed: it holds {file.format_name()} data. Correct its suffix."
            )
        check_pixel_count(path, file.spec().image_pixels())
        yield file
    finally:
        file.close()


def stored_values(path: Path, file: Any, damage: str = DAMAGED) -> NDArray[Any]:
    """The grey or RGB channels in the file's own type, shape (H, W, 1 or 3), top row first."""
    spec = file.spec()
    values = read_channels(path, file, 3 if spec.nchannels >= 3 else 1, damage)
    return upright(path, values, spec.get_int_attribute("Orientation", 1))


def read_channels(path: Path, file: Any, count: int, damage: str = DAMAGED) -> NDArray[Any]:
    """The first channels. `damage` is the cause to name if they cannot be decoded."""
    spec = file.spec()

    def checked(values: NDArray[Any] | None) -> NDArray[Any]:
        if values is None or file.has_error:
            raise InputError(f"{path}: {damage} ({_first_line(file.geterror())}).")
        return values

    rows = max(1, _BLOCK_PIXELS // spec.width)
    # Some TIFFs cannot be read by rows, and the largest panoramas come as Radiance files.
    if file.format_name() != "hdr" or rows >= spec.height:
        return checked(file.read_image(0, 0, 0, count, spec.format))
    image = np.empty((spec.height, spec.width, count), np.float32)
    for top in range(0, spec.height, rows):
        end = min(top + rows, spec.height)
        image[top:end] = checked(file.read_scanlines(0, 0, top, end, 0, 0, count, "float"))
    return image


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0].rstrip(". ")
