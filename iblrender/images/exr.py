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
from iblrender.images import oiio
from iblrender.images.decoded import Decoded, as_rgb, check_pixel_count
from iblrender.images.encoding import convert_to_bt709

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

    sampling = {(c.xSampling, c.ySampling) for each in headers for c in each["channels"]}
    stored = (
        _decode(path, layer) if sampling == {(1, 1)} else _decode_subsampled(path, layer, header)
    )
    if layer.channels[-1].upper().endswith("BY"):
        stored = _from_luminance_chroma(path, stored, chromaticities)
    pixels = as_rgb(stored, path, copy=False)
    if not np.array_equal(header["dataWindow"], header["displayWindow"]):
        pixels = _in_display_window(pixels, header)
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


def _decode(path: Path, layer: _Layer) -> FloatArray:
    """The layer's channels in its data window, shape (H, W, channels).

    OpenImageIO decodes straight into one float array, and unlike OpenEXR's own binding it does
    not print when a file is damaged.
    """
    with oiio.opened(path, "openexr") as file:
        spec = file.spec(layer.part, 0)
        if not file.seek_subimage(layer.part, 0) or spec.deep:
            raise InputError(f"{path}: holds deep or damaged data. Save it as a flat image.")
        indices = [spec.channelnames.index(name) for name in layer.channels]
        if any(spec.channelformat(index) == "uint" for index in indices):
            raise InputError(f"{path}: its channels hold integers. Save it as half or float.")
        span = range(min(indices), max(indices) + 1)
        values = oiio.read_channels(path, file, span, "float")
    return values if indices == list(span) else values[..., np.subtract(indices, span.start)]


def _decode_subsampled(path: Path, layer: _Layer, header: Mapping[str, Any]) -> FloatArray:
    """As `_decode`, for luminance and chroma at two sizes, which OpenImageIO cannot read."""
    parts = _open(path, header_only=False).parts
    if len(parts) <= layer.part:
        raise InputError(f"{path}: truncated or damaged: its pixels cannot be decoded.")
    planes = (parts[layer.part].channels[name].pixels for name in layer.channels)
    return np.stack([_enlarged(plane, _size(header["dataWindow"])) for plane in planes], axis=-1)


def _from_luminance_chroma(
    path: Path, stored: FloatArray, chromaticities: Sequence[float]
) -> FloatArray:
    luminance, red_ratio, blue_ratio = np.moveaxis(stored, -1, 0)
    with np.errstate(all="ignore"):
        try:
            in_red, in_green, in_blue = xyz_from_primaries(chromaticities)[1].tolist()
        except ValueError as error:
            raise InputError(f"{path}: its primaries are unusable ({error}).") from error
        red, blue = (red_ratio + 1) * luminance, (blue_ratio + 1) * luminance
        green = (luminance - in_red * red - in_blue * blue) / in_green
    return np.stack([red, green, blue], axis=-1)


def _enlarged(plane: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    """Interpolate a subsampled plane, whose samples sit on every n-th pixel from the first."""
    from scipy.ndimage import affine_transform

    plane = plane.astype(np.float32)
    if plane.shape == shape:
        return plane
    steps = np.divide(plane.shape, shape)
    return affine_transform(plane, np.diag(steps), output_shape=shape, order=1, mode="nearest")


def _in_display_window(stored: FloatArray, header: Mapping[str, Any]) -> FloatArray:
    pixels = np.zeros((*_size(header["displayWindow"]), 3), np.float32)
    data, display = (np.array(header[key], np.int64) for key in ("dataWindow", "displayWindow"))
    start = np.maximum(data[0], display[0])
    stop = np.maximum(start, np.minimum(data[1], display[1]) + 1)

    def shared_part(image: FloatArray, origin: Any) -> FloatArray:
        (left, top), (right, bottom) = start - origin, stop - origin
        return image[top:bottom, left:right]

    shared_part(pixels, display[0])[:] = shared_part(stored, data[0])
    return pixels
