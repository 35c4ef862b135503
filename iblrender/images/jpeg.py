"""JPEG files, with or without a gain map. Pillow decodes them, as OpenImageIO cuts a gain off."""

from pathlib import Path

import numpy as np
from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile

from iblrender.base.errors import InputError
from iblrender.images.decoded import Decoded, check_pixel_count, upright
from iblrender.images.encoding import Encoding, decode_codes, icc_encoding
from iblrender.images.gain_map import apply_gain_map, has_gain_map


def read(path: Path) -> Decoded:
    try:
        with JpegImageFile(path) as image:
            check_pixel_count(path, image.width * image.height)
            if image.mode not in ("L", "RGB"):
                raise InputError(f"{path}: its encoding is {image.mode}. Save it as RGB.")
            icc = image.info.get("icc_profile")
            encoding = icc_encoding(path, icc) if icc else Encoding()
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            codes = np.asarray(image)
            decode = apply_gain_map if has_gain_map(path, image) else decode_codes
            decoded = decode(path, codes, encoding)
    except (OSError, SyntaxError) as error:
        raise InputError(f"{path}: misnamed, truncated or damaged ({error}).") from error
    return Decoded(np.ascontiguousarray(upright(path, decoded.pixels, orientation)), decoded.notes)
