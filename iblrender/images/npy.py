"""NumPy's .npy files."""

import math
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, as_rgb, check_pixel_count


def read(path: Path) -> Decoded:
    check_pixel_count(path, pixel_count(path))
    return Decoded(as_rgb(_mapped(path), path, copy=True))


def pixel_count(path: Path) -> int:
    shape = _mapped(path).shape
    return math.prod(shape[: max(2, len(shape) - 1)])


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    np.save(path, pixels.astype(np.float32, copy=False))


def _mapped(path: Path) -> FloatArray:
    try:
        # Mapping reads only the header, and never unpickles.
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError, OverflowError) as error:
        raise InputError(f"{path}: truncated, or not a .npy array of floats ({error}).") from error
