"""OpenEXR files: find the colour among parts and layers, and bring it to BT.709."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from iblrender.base.arrays import FloatArray
from iblrender.base.color import BT709_CHROMATICITIES, xyz_from_primaries
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, check_pixel_count
from iblrender.images.encoding import convert_to_bt709
from iblrender.images.exr_chunks import is_cut_short

_MAGIC = b"\x76\x2f\x31\x01"
# The sets of channels that make a picture, best first.
_CHANNEL_SETS = (("R", "G", "B"), ("RED", "GREEN", "BLUE"), ("Y", "RY", "BY"), ("Y",))
# What renderers call the finished picture among their passes.
_MAIN_LAYERS = ("", "rgb", "rgba", "combined", "beauty")
# Values of `colorInteropID` that state no colour space.
_NO_COLOUR_SPACE = ("", "unknown", "data")
_CIE_XYZ = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)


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
    # A file of several parts may state its colour space in the first alone.
    chromaticities = _chromaticities(path, {**headers[0], **header})

    planes = _planes(path, layer, headers)
    if layer.channels[-1].upper().endswith("BY"):
        planes = _from_luminance_chroma(path, planes, chromaticities)
    pixels = _in_display_window(planes, header)
    if not np.array_equal(header["dataWindow"], header["displayWindow"]):
        notes += ("cropped, or padded with black, to its display window",)
    return Decoded(
        pixels,
        notes + convert_to_bt709(path, pixels, chromaticities),
        {key: value for key, value in header.items() if isinstance(value, str)},
        is_envmap_cube=header.get("envmap") == OpenEXR.ENVMAP_CUBE,
    )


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


def _chromaticities(path: Path, header: Mapping[str, Any]) -> Sequence[float]:
    """By the colour space's name if it has one, which programs keep up to date more often."""
    name = str(header.get("colorInteropID", ""))
    if name in _NO_COLOUR_SPACE:
        stated: Sequence[float] = header.get("chromaticities", BT709_CHROMATICITIES)
        return stated
    # Linear light for a display has the same primaries as that of a scene.
    scene_name = name.replace("_display", "_scene")
    if scene_name == "lin_ciexyzd65_scene":
        return _CIE_XYZ
    named: Sequence[float] | None = OpenEXR.colorInteropIDToChromaticities(scene_name)
    if named is None:
        raise InputError(
            f"{path}: its colorInteropID is {name}, which is not a linear colour space known here. "
            "Save it as linear Rec.709 (lin_rec709_scene)."
        )
    return named


def _planes(path: Path, layer: _Layer, headers: list[dict[str, Any]]) -> list[FloatArray]:
    """The layer's channels, each as half or float, and each of the data window's size."""
    kinds = [header.get("type") for header in headers]
    if {OpenEXR.deepscanline, OpenEXR.deeptile} & set(kinds):
        raise InputError(f"{path}: holds deep data. Save it as a flat image.")
    with path.open("rb") as stream:
        if is_cut_short(stream, [kind == OpenEXR.tiledimage for kind in kinds]):
            raise InputError(f"{path}: truncated: it ends before its last pixels.")
    parts = _open(path, header_only=False).parts
    if len(parts) != len(headers):
        raise InputError(f"{path}: damaged: its pixels cannot be decoded.")
    planes = [parts[layer.part].channels[name].pixels for name in layer.channels]
    if any(plane.dtype.kind != "f" for plane in planes):
        raise InputError(f"{path}: its channels hold integers. Save it as half or float.")
    return [_enlarged(plane, _size(headers[layer.part]["dataWindow"])) for plane in planes]


def _from_luminance_chroma(
    path: Path, planes: list[FloatArray], chromaticities: Sequence[float]
) -> list[FloatArray]:
    luminance = planes[0].astype(np.float32)
    # NaN and inf pass through here, to be judged by where they lie.
    with np.errstate(all="ignore"):
        try:
            in_red, in_green, in_blue = xyz_from_primaries(chromaticities)[1].tolist()
        except ValueError as error:
            raise InputError(f"{path}: its primaries are unusable ({error}).") from error
        red, blue = ((chroma.astype(np.float32) + 1) * luminance for chroma in planes[1:])
        return [red, (luminance - in_red * red - in_blue * blue) / in_green, blue]


def _enlarged(plane: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Interpolate a subsampled plane, whose samples sit on every n-th pixel from the first."""
    if plane.shape == shape:
        return plane
    from scipy.ndimage import affine_transform

    plane = plane.astype(np.float32)
    steps = np.divide(plane.shape, shape)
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
