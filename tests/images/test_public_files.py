"""The formats' own public test files, against Mitsuba's and tifffile's readers."""

import mitsuba
import numpy as np
import OpenImageIO
import pytest
import tifffile

from iblrender.base.errors import InputError
from iblrender.images import read_image

REFUSED = {
    "old-rle.hdr": "before 1991",
    "pinebark_no_magic.hdr": "no FORMAT line",
    "v_gradient_no_format.hdr": "no FORMAT line",
}
EXPOSURES = {"pinterp_exposure.hdr": 1.272428}
CHECKED_APART = {"XYZ.exr", "Rec709_YC.exr", "blender_city_dwab.exr", "t05.exr", "t07.exr"}
CHECKED_APART |= {"dielectric_padded_resolution.hdr"}


def rgb(pixels):
    pixels = np.atleast_3d(np.array(pixels, np.float32))
    return pixels[..., :3] if pixels.shape[2] > 1 else pixels[..., [0, 0, 0]]


def test_every_file_reads_as_in_another_program_or_is_refused_by_cause(data):
    paths = [path for path in (data / "formats").glob("*/*") if path.name not in CHECKED_APART]
    assert len(paths) >= 20
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(InputError, match=REFUSED[path.name]):
                read_image(path)
        elif path.name == "predictor-3-rgb-f32.tif":
            # tifffile cannot undo its predictor unaided; Pillow and Mitsuba cannot read it at all.
            assert np.array_equal(read_image(path), OpenImageIO.ImageBuf(str(path)).get_pixels())
        else:
            other = tifffile.imread if path.suffix == ".tiff" else mitsuba.Bitmap
            expected = rgb(other(str(path))) / EXPOSURES.get(path.name, 1)
            np.testing.assert_allclose(read_image(path), expected, rtol=1e-6, err_msg=path.name)


def test_rec709_xyz_and_luminance_chroma_are_one_picture(data):
    plain, xyz, chroma = (
        read_image(data / "formats/exr" / name)
        for name in ("Rec709.exr", "XYZ.exr", "Rec709_YC.exr")
    )
    assert np.abs(xyz - plain).mean() < 1e-3 * plain.mean()
    assert chroma.mean(axis=(0, 1)) == pytest.approx(plain.mean(axis=(0, 1)), rel=0.005)
    # Chroma is stored at half size, so hold the pixels to the error of another decoder.
    theirs = rgb(mitsuba.Bitmap(str(data / "formats/exr/Rec709_YC.exr")))
    assert np.abs(chroma - plain).mean() <= np.abs(theirs - plain).mean()


def test_blenders_d50_tag_describes_plain_bt709(data):
    path = data / "formats/exr/blender_city_dwab.exr"
    stored = OpenImageIO.ImageBuf(str(path)).get_pixels()
    assert np.abs(read_image(path) - stored).mean() < 1e-3 * stored.mean()


def test_radiances_own_primaries_are_converted_as_radiance_does(data):
    # The means that `ra_xyze -r -p` with BT.709's primaries, then `pvalue -o`, give. They pass
    # through RGBE again, and so hold to half a step of its mantissa.
    read = read_image(data / "formats/hdr/dielectric_padded_resolution.hdr")
    assert read.mean(axis=(0, 1)) == pytest.approx([0.0818, 0.0505, 0.0337], abs=0.0818 / 256)


def test_display_windows_crop_and_pad(data):
    cropped, padded = (read_image(data / f"formats/exr/t0{n}.exr") for n in (5, 7))
    stored = [rgb(mitsuba.Bitmap(str(data / f"formats/exr/t0{n}.exr"))) for n in (5, 7)]
    assert np.array_equal(cropped, stored[0][20:280, 30:370])
    assert np.array_equal(padded, np.pad(stored[1], ((40, 31), (40, 41), (0, 0))))
