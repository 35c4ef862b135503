"""Image files in and out. The suffix chooses the format, and its library loads on first use."""

from iblrender.images.animation import write_animation
from iblrender.images.decoded import Decoded
from iblrender.images.files import (
    HDR_SUFFIXES,
    READABLE_SUFFIXES,
    decode_image,
    pixel_count,
    read_image,
    require_writable,
    write_image,
)

__all__ = [
    "HDR_SUFFIXES",
    "READABLE_SUFFIXES",
    "Decoded",
    "decode_image",
    "pixel_count",
    "read_image",
    "require_writable",
    "write_animation",
    "write_image",
]
