"""UltraHDR and ISO 21496-1 JPEGs: an 8-bit picture, then a JPEG of the gains that restore HDR."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from iblrender.base.arrays import FloatArray
from iblrender.base.color import BT709_CHROMATICITIES, bt709_from_primaries
from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, check_pixel_count
from iblrender.images.encoding import (
    Encoding,
    apply_matrix,
    convert_to_bt709,
    icc_encoding,
    linear_values,
)

_XMP_NAMESPACE = "http://ns.adobe.com/hdr-gain-map/1.0/"
_ISO_SEGMENT = b"urn:iso:std:iso:ts:21496:-1\0"
_APPLE_NAMESPACE = b"http://ns.apple.com/HDRGainMap/"
_START_OF_IMAGE = b"\xff\xd8\xff"
# In the order of the fields of _Terms. GainMapMax has no default.
_XMP_DEFAULTS = {
    "GainMapMin": "0",
    "GainMapMax": "",
    "Gamma": "1",
    "OffsetSDR": "0.015625",
    "OffsetHDR": "0.015625",
}
_ISO_THREE_CHANNELS, _ISO_IN_BASE_PRIMARIES, _ISO_ONE_DENOMINATOR = 0x80, 0x40, 0x08


@dataclass(frozen=True)
class _Terms:
    """Each array has one value, or one for each of red, green and blue."""

    least_ev: FloatArray
    most_ev: FloatArray
    gamma: FloatArray
    base_offset: FloatArray
    hdr_offset: FloatArray
    base_is_hdr: bool
    in_base_primaries: bool


def has_gain_map(path: Path, image: JpegImageFile) -> bool:
    """Whether the first picture's segments announce one."""
    announcements = _XMP_NAMESPACE.encode(), _ISO_SEGMENT
    if any(mark in segment for _, segment in image.applist for mark in announcements):
        return True
    if "mpoffset" in image.info and _APPLE_NAMESPACE in path.read_bytes():
        raise InputError(f"{path}: holds Apple's own kind of gain map. Save it as linear EXR.")
    return False


def apply_gain_map(path: Path, codes: NDArray[np.uint8], encoding: Encoding) -> Decoded:
    """The first picture's codes at the full gain, which no display's headroom limits."""
    gain_map, terms = _find_gain_map(path)
    if terms.base_is_hdr:
        raise InputError(f"{path}: its gain map leads from HDR to SDR. Save it as linear EXR.")
    check_pixel_count(path, gain_map.width * gain_map.height)
    pixels, primaries = linear_values(path, codes, encoding.curve), encoding.chromaticities
    if not terms.in_base_primaries:
        icc = gain_map.info.get("icc_profile")
        wanted = icc_encoding(path, icc).chromaticities if icc else BT709_CHROMATICITIES
        apply_matrix(pixels, np.linalg.solve(*map(bt709_from_primaries, (wanted, primaries))))
        primaries = wanted

    size = pixels.shape[1], pixels.shape[0]
    for channel, plane in enumerate(gain_map.convert("RGB").split()):
        least, most, gamma, base_offset, hdr_offset = (
            float(term[channel % len(term)])
            for term in (
                terms.least_ev,
                terms.most_ev,
                terms.gamma,
                terms.base_offset,
                terms.hdr_offset,
            )
        )
        recovery = np.asarray(plane.convert("F").resize(size, Image.Resampling.BILINEAR)) / 255
        gain = np.exp2(least + (most - least) * recovery ** (1 / gamma))
        # Rounding to 8 bits takes black a little under the offset.
        pixels[..., channel] = np.maximum(
            (pixels[..., channel] + base_offset) * gain - hdr_offset, 0
        )
    note = f"its gain map, of up to {terms.most_ev.max():.3g} EV, was applied in full"
    return Decoded(pixels, (note, *convert_to_bt709(path, pixels, primaries)))


def _find_gain_map(path: Path) -> tuple[JpegImageFile, _Terms]:
    """The last of the file's pictures that carries a gain map's terms.

    Compressed data never holds the marker that starts a picture, so no index is needed.
    """
    contents = path.read_bytes()
    start = len(contents)
    while (start := contents.rfind(_START_OF_IMAGE, 1, start)) > 0:
        try:
            picture = JpegImageFile(io.BytesIO(contents[start:]))
        except (OSError, SyntaxError):
            continue  # The same bytes, by chance, in a header or in an appended video.
        try:
            terms = _iso_terms(picture) or _xmp_terms(picture)
        except (ValueError, struct.error, ElementTree.ParseError) as error:
            raise InputError(f"{path}: the terms of its gain map are damaged ({error}).") from error
        if terms:
            return picture, terms
    raise InputError(
        f"{path}: announces a gain map that it does not hold, so its bright light is lost. "
        "Use the file as it was before it was edited or cut short."
    )


def _iso_terms(picture: JpegImageFile) -> _Terms | None:
    segment = next((data for _, data in picture.applist if data.startswith(_ISO_SEGMENT)), None)
    if segment is None:
        return None
    version, _, flags = struct.unpack_from(">HHB", segment, len(_ISO_SEGMENT))
    if version:
        raise ValueError(f"version {version} is unknown")
    channels = 3 if flags & _ISO_THREE_CHANNELS else 1
    # Two headrooms, then five terms for each channel, of which all but gamma have a sign.
    numerator_types, offset = "II" + "iiIii" * channels, len(_ISO_SEGMENT) + 5
    if flags & _ISO_ONE_DENOMINATOR:
        numbers = struct.unpack_from(f">I{numerator_types}", segment, offset)
        numerators, denominators = numbers[1:], numbers[:1]
    else:
        numbers = struct.unpack_from(f">{'I'.join(numerator_types)}I", segment, offset)
        numerators, denominators = numbers[::2], numbers[1::2]
    if not all(denominators):
        raise ValueError("a denominator is 0")
    values = np.divide(numerators, denominators)
    by_term = list(values[2:].reshape(channels, 5).T)
    return _checked(by_term, bool(values[0] > values[1]), bool(flags & _ISO_IN_BASE_PRIMARIES))


def _xmp_terms(picture: JpegImageFile) -> _Terms | None:
    packet = picture.info.get("xmp", b"").strip(b"\0 \n")
    if _XMP_NAMESPACE.encode() not in packet:
        return None
    # A term is an attribute, an element, or an element that lists one value for each channel.
    found: dict[str, str] = {}
    for element in ElementTree.fromstring(packet).iter():
        found |= {**element.attrib, element.tag: " ".join(element.itertext())}

    def text(term: str, default: str) -> str:
        return found.get(f"{{{_XMP_NAMESPACE}}}{term}", default)

    by_term = [np.array(text(*item).split(), float) for item in _XMP_DEFAULTS.items()]
    return _checked(by_term, text("BaseRenditionIsHDR", "").strip().lower() == "true", True)


def _checked(by_term: list[FloatArray], base_is_hdr: bool, in_base_primaries: bool) -> _Terms:
    least, most, gamma, base_offset, hdr_offset = by_term
    if any(len(term) not in (1, 3) or not np.isfinite(term).all() for term in by_term):
        raise ValueError("one is missing, or is not one or three numbers")
    if gamma.min() <= 0:
        raise ValueError("its gamma is not positive")
    return _Terms(least, most, gamma, base_offset, hdr_offset, base_is_hdr, in_base_primaries)
