"""Choose a format by suffix, and turn the file system's failures into one clear line."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.base.files import replacing
from iblrender.images.decoded import Decoded

# The module that has `read` and `write` for each suffix.
_MODULES = {
    ".exr": "exr",
    ".hdr": "radiance",
    ".pic": "radiance",
    ".pfm": "oiio",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".npy": "npy",
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
}
READABLE_SUFFIXES = tuple(_MODULES)
HDR_SUFFIXES = (".exr", ".hdr", ".pfm", ".tif", ".tiff", ".npy")
_LFS_POINTER = b"version https://git-lfs"


def read_image(path: str | os.PathLike[str]) -> FloatArray:
    """A file's linear BT.709 pixels, (H, W, 3) float32. NaN, inf and negatives are kept."""
    return decode_image(path).pixels


def decode_image(path: str | os.PathLike[str]) -> Decoded:
    """As `read_image`, with the header's strings and notes on how the file was read."""
    path = Path(path)
    try:
        with path.open("rb") as stream:
            start = stream.read(len(_LFS_POINTER))
        if not start:
            raise InputError(f"{path}: the file is empty.")
        if start == _LFS_POINTER:
            raise InputError(f"{path}: is a Git LFS pointer, not the image. Run `git lfs pull`.")
        decoded: Decoded = _format_module(path, "read", READABLE_SUFFIXES).read(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}.") from error
    except MemoryError as error:
        raise InputError(f"{path}: too large for this machine's memory.") from error
    return decoded


def pixel_count(path: Path) -> int:
    """The number of pixels that a file's header claims, or 0 if it cannot be read."""
    from iblrender.images import npy, oiio

    try:
        if _format_module(path, "read", READABLE_SUFFIXES) is npy:
            return npy.pixel_count(path)
        with oiio.opened(path, None) as file:
            return int(file.spec().image_pixels())
    except (InputError, OSError):
        return 0


def write_image(
    path: str | os.PathLike[str], array: NDArray[Any], metadata: Mapping[str, str] | None = None
) -> None:
    """Write floats to an HDR format, or uint8 to .png. Only .exr keeps `metadata`.

    The file appears whole or not at all. Missing folders are made.
    """
    path = Path(path)
    module = require_writable(path)
    if (path.suffix.lower() == ".png") != (array.dtype == "uint8"):
        raise InputError(
            f"{path}: cannot hold {array.dtype} values. "
            f"Use .png for uint8, and {', '.join(HDR_SUFFIXES)} for radiance."
        )
    with replacing(path) as draft:
        module.write(draft, array, metadata or {})


def require_writable(path: Path) -> Any:
    """The module that writes this suffix. Call it early to refuse a name before any long work."""
    return _format_module(path, "write", (*HDR_SUFFIXES, ".png"))


def _format_module(path: Path, verb: str, suffixes: tuple[str, ...]) -> Any:
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        kind = f"{suffix} files" if suffix else "a file with no suffix"
        raise InputError(f"{path}: cannot {verb} {kind}. Use {', '.join(suffixes)}.")
    if str(path).encode(errors="replace").decode() != str(path):
        raise InputError(f"{path}: image libraries need a path in UTF-8. Rename it.")
    return import_module(f"iblrender.images.{_MODULES[suffix]}")
