"""OpenEXR files: find the colour among parts and layers, and bring it to BT.709."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from iblrender.base.arrays import FloatArray
from iblrender.base.color import BT709_CHROMATICITIES, bt709_from_primaries, xyz_from_primaries
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, check_pixel_count

_MAGIC = b"\x76\x2f\x31\x01"
# The sets of channels that make a picture, best first.
_CHANNEL_SETS = (("R", "G", "B"), ("RED", "GREEN", "BLUE"), ("Y", "RY", "BY"), ("Y",))
# What renderers call the finished picture among their passes.
_MAIN_LAYERS = ("", "rgb", "rgba", "combined", "beauty")
# Headers round their chromaticities; closer than this to BT.709 is BT.709.
_SAME_CHROMATICITY = 1e-4


@dataclass(frozen=True)
class _Layer:
    part: int
    name: str
    channels: tuple[str, ...]


def read(path: Path) -> Decoded:
    with path.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise InputError(f"{path}: misnamed or damaged: it is not an OpenEXR file.")
    headers = [dict(part.header) for part in _open(path, header_only=True).parts]
    for window in ("dataWindow", "displayWindow"):
        sizes = [_size(header[window]) for header in headers]
        check_pixel_count(path, sum(height * width for height, width in sizes))
    layer, notes = _choose_layer(path, headers)
    header = headers[layer.part]

    file = _open(path, header_only=False)
    if len(file.parts) != len(headers):
        raise InputError(f"{path}: truncated or damaged: its pixels cannot be decoded.")
    channels = file.parts[layer.part].channels
    planes = [channels[name].pixels for name in layer.channels]
    chromaticities = header.get("chromaticities", BT709_CHROMATICITIES)
    try:
        # NaN and inf pass through here, to be judged by where they lie.
        with np.errstate(all="ignore"):
            if layer.channels[-1].upper().endswith("BY"):
                planes = _from_luminance_chroma(planes, chromaticities)
            pixels = _in_display_window(planes, header)
            if not np.allclose(chromaticities, BT709_CHROMATICITIES, 0, _SAME_CHROMATICITY):
                _convert_primaries(pixels, chromaticities)
                notes += ("converted to BT.709 from the primaries in its header",)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: its channels or primaries are unusable ({error}).") from error
    if _size(header["dataWindow"]) != pixels.shape[:2]:
        notes += ("cropped, or padded with black, to its display window",)
    return Decoded(pixels, notes, {k: v for k, v in header.items() if isinstance(v, str)})


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    pixels = np.ascontiguousarray(pixels, np.float32)
    name = "Y" if pixels.ndim == 2 else "RGBA"[: pixels.shape[2]]
    # File names that are not UTF-8 end up in metadata too.
    strings = {key: value.encode(errors="replace").decode() for key, value in metadata.items()}
    header = {**strings, "compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    try:
        OpenEXR.File(header, {name: pixels}).write(str(path))
    except RuntimeError as error:
        raise OSError(str(error)) from error


def _open(path: Path, *, header_only: bool) -> Any:
    try:
        return OpenEXR.File(str(path), separate_channels=True, header_only=header_only)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path}: truncated or damaged: OpenEXR cannot open it.") from error


def _size(window: Any) -> tuple[int, int]:
    (left, top), (right, bottom) = window
    return int(bottom) - int(top) + 1, int(right) - int(left) + 1


def _colour_layers(part: int, header: Mapping[str, Any]) -> list[_Layer]:
    by_layer: dict[str, dict[str, str]] = {}
    for channel in header["channels"]:
        layer, _, role = channel.name.rpartition(".")
        by_layer.setdefault(layer, {})[role.upper()] = channel.name
    found = []
    for layer, names in by_layer.items():
        roles = next((roles for roles in _CHANNEL_SETS if names.keys() >= set(roles)), None)
        # Beside an X, a Y is a coordinate of a vector pass.
        if roles and "X" not in names:
            name = layer or header.get("name", "")
            found.append(_Layer(part, name, tuple(names[role] for role in roles)))
    return found


def _choose_layer(path: Path, headers: list[dict[str, Any]]) -> tuple[_Layer, tuple[str, ...]]:
    layers = [layer for item in enumerate(headers) for layer in _colour_layers(*item)]
    if not layers:
        names = ", ".join(channel.name for header in headers for channel in header["channels"])
        raise InputError(f"{path}: has no RGB or Y channels, only {names}.")
    if len(layers) == 1:
        return layers[0], ()
    main = [layer for layer in layers if layer.name.rpartition(".")[2].lower() in _MAIN_LAYERS]
    main = main or [layer for layer in layers if "." not in layer.channels[0]]
    if not main:
        names = ", ".join(layer.name for layer in layers)
        raise InputError(f"{path}: has several colour layers ({names}). Save the sky's alone.")
    return main[0], (f"has {len(layers)} colour layers: read {main[0].name or 'the main one'}",)


def _from_luminance_chroma(planes: list[FloatArray], chromaticities: Any) -> list[FloatArray]:
    luminance = planes[0].astype(np.float32)
    red, blue = ((_enlarged(chroma, luminance.shape) + 1) * luminance for chroma in planes[1:])
    in_red, in_green, in_blue = xyz_from_primaries(chromaticities)[1].tolist()
    return [red, (luminance - in_red * red - in_blue * blue) / in_green, blue]


def _enlarged(plane: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Interpolate a subsampled plane, whose samples sit on every n-th pixel from the first."""
    from scipy.ndimage import affine_transform

    steps = np.divide(plane.shape, shape)
    plane = plane.astype(np.float32)
    return affine_transform(plane, np.diag(steps), output_shape=shape, order=1, mode="nearest")


def _in_display_window(planes: list[FloatArray], header: Mapping[str, Any]) -> FloatArray:
    pixels = np.zeros((*_size(header["displayWindow"]), 3), np.float32)
    data, display = (np.array(header[key], np.int64) for key in ("dataWindow", "displayWindow"))
    start = np.maximum(data[0], display[0])
    stop = np.maximum(start, np.minimum(data[1], display[1]) + 1)

    def shared_part(image: FloatArray, origin: Any) -> FloatArray:
        (left, top), (right, bottom) = start - origin, stop - origin
        return image[top:bottom, left:right]

    target = shared_part(pixels, display[0])
    for channel in range(3):
        target[..., channel] = shared_part(planes[channel % len(planes)], data[0])
    return pixels


def _convert_primaries(pixels: FloatArray, chromaticities: Any) -> None:
    matrix = bt709_from_primaries(chromaticities).T.astype(np.float32)
    for row in pixels:  # In place, so that a large panorama needs no second copy.
        row[:] = row @ matrix
