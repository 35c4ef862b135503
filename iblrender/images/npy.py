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
    try:
        # Mapping reads only the header, and never unpickles.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError, OverflowError) as error:
        raise InputError(f"{path}: truncated, or not a .npy array of floats ({error}).") from error
    check_pixel_count(path, math.prod(mapped.shape[:2]))
    return Decoded(as_rgb(mapped, path, copy=True))


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    np.save(path, pixels.astype(np.float32, copy=False))
