"""Radiance RGBE pictures: what OpenImageIO leaves to its caller."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.images import oiio
from iblrender.images.decoded import Decoded, as_rgb

# Headers log every command that made the picture, and still stay far below this.
_HEADER_BYTES = 2**16
_MANTISSA_BITS = 8
# Keeps the encoder's own arithmetic from landing just under a whole mantissa.
_NUDGE = 1 + 2**-12


def read(path: Path) -> Decoded:
    with path.open("rb") as stream:
        header, _, body = stream.read(_HEADER_BYTES).partition(b"\n\n")
    if re.match(rb"[-+][XY] +\d", body) and b"FORMAT=" not in header:
        raise InputError(
            f"{path}: has no FORMAT line, as in Radiance's earliest form. "
            "Save it again with a current program."
        )
    pixels = oiio.read(path, "truncated, or in Radiance's run-length form from before 1991").pixels
    exposure = _exposure(path, header)
    if exposure == 1:
        return Decoded(pixels)
    pixels /= exposure
    return Decoded(pixels, (f"divided by its header's EXPOSURE of {exposure:g}",))


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    # The encoder rounds down, which would take up to 0.8% from a sun. Round to nearest first.
    rounded = as_rgb(pixels, path, copy=True)
    for row in rounded:
        # A mantissa that rounds up to 256 takes the next exponent.
        exponent = np.frexp(row.max(axis=-1, keepdims=True) * (256 / 255.5))[1]
        shift = _MANTISSA_BITS - exponent
        row[:] = np.ldexp(np.rint(np.ldexp(row, shift)), -shift) * _NUDGE
    oiio.write(path, rounded, metadata)


def _exposure(path: Path, header: bytes) -> float:
    """The product of the EXPOSURE lines. Indented ones describe other files, and do not count."""
    try:
        exposure = math.prod(map(float, re.findall(rb"^EXPOSURE=(.*)", header, re.MULTILINE)))
    except ValueError:
        exposure = math.nan
    if not 0 < exposure < math.inf:
        raise InputError(f"{path}: the EXPOSURE in its header is not a positive number.")
    return exposure
