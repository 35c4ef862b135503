"""Files written by hand or by other libraries read to the values that went in."""

import struct

import numpy as np
import OpenEXR
import OpenImageIO
import pytest
import tifffile
from PIL import Image

from iblrender.base.color import XYZ_FROM_RGB, srgb_encode
from iblrender.base.errors import InputError
from iblrender.images import HDR_SUFFIXES, decode_image, read_image, write_image

# Exact in half floats.
PICTURE = (np.random.default_rng(0).integers(1, 1024, (16, 32, 3)) / 8).astype(np.float32)
# The IEC 61966-2-1 matrix, as published.
SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def planes(picture, prefix=""):
    return {prefix + name: picture[..., i].copy() for i, name in enumerate("RGB")}


@pytest.fixture
def exr(tmp_path):
    def write(channels, **header):
        OpenEXR.File(header, channels).write(str(tmp_path / "a.exr"))
        return tmp_path / "a.exr"

    return write


def flat_radiance(path, header="", resolution="-Y 2 +X 1"):
    """Two RGBE pixels, 1 then 2."""
    text = f"#?RADIANCE\n{header}FORMAT=32-bit_rle_rgbe\n\n{resolution}\n"
    path.write_bytes(text.encode() + bytes([128, 128, 128, 129, 128, 128, 128, 130]))
    return path


@pytest.mark.parametrize("compression", ["NO", "RLE", "ZIP", "ZIPS", "PIZ", "PXR24"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_exr_compressions_and_types(exr, compression, dtype):
    method = getattr(OpenEXR, f"{compression}_COMPRESSION")
    assert np.array_equal(
        read_image(exr(planes(PICTURE.astype(dtype)), compression=method)), PICTURE
    )


def test_tiled_exr_with_alpha_and_depth(exr):
    tiles = OpenEXR.TileDescription()
    tiles.xSize = tiles.ySize = 8
    extra = {"A": np.zeros((16, 32), np.float16), "Z": np.ones((16, 32), np.float32)}
    path = exr(planes(PICTURE) | extra, type=OpenEXR.tiledimage, tiles=tiles)
    assert np.array_equal(read_image(path), PICTURE)


def test_grey_exr(exr):
    assert np.array_equal(read_image(exr({"Y": PICTURE[..., 0].copy()})), PICTURE[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("wanted", "other"), [("", "albedo."), ("View.Combined.", "View.AO."), ("sky.", None)]
)
def test_the_main_layer_is_read(exr, wanted, other):
    channels = planes(PICTURE, wanted) | (planes(2 * PICTURE, other) if other else {})
    channels |= {f"normal.{axis}": np.ones((16, 32), np.float32) for axis in "XYZ"}
    assert np.array_equal(read_image(exr(channels)), PICTURE)


def test_layers_are_not_guessed_between(exr):
    with pytest.raises(InputError, match=r"several colour layers \(left, right\)"):
        read_image(exr(planes(PICTURE, "left.") | planes(PICTURE, "right.")))
    with pytest.raises(InputError, match="no RGB or Y channels, only Z"):
        read_image(exr({"Z": PICTURE[..., 0].copy()}))


def test_colour_is_found_in_a_later_part(tmp_path):
    depth = OpenEXR.Part({}, {"Z": PICTURE[..., 0].copy()}, "depth")
    OpenEXR.File([depth, OpenEXR.Part({}, planes(PICTURE), "sky")]).write(str(tmp_path / "a.exr"))
    assert np.array_equal(read_image(tmp_path / "a.exr"), PICTURE)


def window(*corners):
    return tuple(np.array(corners, np.int32).reshape(2, 2))


def test_a_data_window_keeps_its_place(exr):
    windows = {"dataWindow": window(3, 2, 34, 17), "displayWindow": window(-1, 0, 38, 19)}
    expected = np.pad(PICTURE, ((2, 2), (4, 4), (0, 0)))
    assert np.array_equal(read_image(exr(planes(PICTURE), **windows)), expected)


def test_xyz_is_converted_without_adaptation(exr):
    xyz = (PICTURE @ SRGB_TO_XYZ.T).astype(np.float32)
    path = exr(planes(xyz), chromaticities=(1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3))
    assert read_image(path) == pytest.approx(PICTURE, abs=0.03)
    assert np.abs(XYZ_FROM_RGB - SRGB_TO_XYZ).max() < 1e-4


def test_acescg_is_converted_by_the_published_matrix(exr):
    to_bt709 = np.array(
        [[1.70505, -0.62179, -0.08326], [-0.13026, 1.1408, -0.01055], [-0.024, -0.12897, 1.15297]]
    )
    ap1 = (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767)
    read = read_image(exr(planes(PICTURE), chromaticities=ap1))
    assert read == pytest.approx(PICTURE @ to_bt709.T, abs=0.005)


def test_radiance_exposures_multiply_and_are_divided_out(tmp_path):
    header = "EXPOSURE=2\nold.hdr:\n\tEXPOSURE=100\nEXPOSURE= 4e0\n"
    image = decode_image(flat_radiance(tmp_path / "a.hdr", header))
    assert image.pixels[:, 0, 0].tolist() == [1 / 8, 2 / 8]
    assert "EXPOSURE of 8" in image.notes[0]


def test_radiance_rows_from_the_bottom_up(tmp_path):
    path = flat_radiance(tmp_path / "a.hdr", resolution="+Y 2 +X 1")
    assert read_image(path)[:, 0, 0].tolist() == [2, 1]


@pytest.mark.parametrize(("order", "scale"), [("<", -1), (">", 1)])
def test_pfm_rows_run_from_the_bottom_up(tmp_path, order, scale):
    path = tmp_path / "a.pfm"
    path.write_bytes(b"PF\n32 16\n%d.0\n" % scale + PICTURE[::-1].astype(order + "f4").tobytes())
    assert np.array_equal(read_image(path), PICTURE)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_tiff_is_not_dimmed_by_its_alpha(tmp_path, dtype):
    rgba = np.dstack([PICTURE, np.full((16, 32), 0.5)]).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", extrasamples=["unassalpha"])
    assert np.array_equal(read_image(tmp_path / "a.tif"), PICTURE)


@pytest.mark.parametrize(
    ("name", "codes", "linear", "bits"),
    [
        ("a.png", np.full((8, 8, 4), 128, np.uint8), 0.2158605, 8),
        ("a.png", np.full((8, 8, 2), 128, np.uint8), 0.2158605, 8),
        ("a.png", np.full((8, 8), 32768, np.uint16), 0.2140482, 16),
        ("a.JPG", np.full((8, 8, 3), 128, np.uint8), 0.2158605, 8),
    ],
)
def test_integer_images_are_srgb_with_a_note(tmp_path, name, codes, linear, bits):
    Image.fromarray(codes).save(tmp_path / name)
    image = decode_image(tmp_path / name)
    assert image.pixels == pytest.approx(np.full((8, 8, 3), linear), rel=1e-5)
    assert f"{bits}-bit" in image.notes[0]
    assert srgb_encode(np.array(linear)) == pytest.approx(codes.max() / (2**bits - 1), rel=1e-5)


@pytest.mark.parametrize("suffix", HDR_SUFFIXES)
def test_what_is_written_reads_back_under_any_name(tmp_path, suffix):
    path = tmp_path / "new" / f"hdr_[a, b] 空 é%d{suffix.upper()}"
    write_image(path, (PICTURE * 1e4)[:, ::-1])
    # RGBE keeps 8 bits of a pixel's largest channel.
    tolerance = PICTURE.max(axis=-1, keepdims=True) / 255 if suffix == ".hdr" else 1e-4
    assert (np.abs(read_image(path)[:, ::-1] / 1e4 - PICTURE) <= tolerance).all()
    assert list(path.parent.iterdir()) == [path]


def test_a_radiance_file_that_is_read_in_blocks_is_the_same(tmp_path, monkeypatch):
    path = tmp_path / "a.hdr"
    write_image(path, PICTURE)
    whole = read_image(path)
    for rows in 1, 5:
        monkeypatch.setattr("iblrender.images.oiio._BLOCK_PIXELS", rows * 32)
        assert np.array_equal(read_image(path), whole)


def test_other_libraries_read_what_is_written(tmp_path):
    write_image(tmp_path / "a.exr", PICTURE.astype(np.float64), {"engine": "path"})
    file = OpenImageIO.ImageInput.open(str(tmp_path / "a.exr"))
    assert (file.spec().format, file.spec()["engine"]) == ("float", "path")
    assert np.array_equal(file.read_image(), PICTURE)
    write_image(tmp_path / "a.png", PICTURE.astype(np.uint8))
    assert np.array_equal(Image.open(tmp_path / "a.png"), PICTURE.astype(np.uint8))


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "taken.exr").mkdir()
    for name, cause in [("taken.exr", "cannot be written"), ("a.gif", "Use"), ("a.png", "uint8")]:
        with pytest.raises(InputError, match=cause):
            write_image(tmp_path / name, PICTURE)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken.exr"]


@pytest.mark.parametrize("suffix", [*HDR_SUFFIXES, ".png", ".jpg"])
@pytest.mark.parametrize("fault", ["missing", "empty", "header", "half", "tail", "text", "other"])
def test_a_bad_file_is_one_line_and_no_noise(tmp_path, capfd, suffix, fault):
    path, other = tmp_path / f"a{suffix}", tmp_path / ("b.hdr" if suffix == ".exr" else "b.exr")
    write_image(other, PICTURE)
    if suffix in HDR_SUFFIXES:
        write_image(path, PICTURE)
    else:
        Image.fromarray(np.tile(PICTURE, (4, 4, 1)).astype(np.uint8)).save(path)
    whole = path.read_bytes()
    path.unlink()
    contents = {"empty": b"", "header": whole[:30], "half": whole[: len(whole) // 2]}
    contents |= {
        "tail": whole[:-40],
        "text": b"<html>Not found</html>",
        "other": other.read_bytes(),
    }
    if fault != "missing":
        path.write_bytes(contents[fault])
    with pytest.raises(InputError, match=r"No such|empty|truncated|damaged|misnamed") as error:
        read_image(path)
    assert str(error.value).startswith(f"{path}: ")
    assert "\n" not in str(error.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("parts", [1, 2])
def test_an_exr_cut_anywhere_in_its_pixels_is_refused_quietly(tmp_path, capfd, tiled, parts):
    tiles = OpenEXR.TileDescription()
    tiles.xSize = tiles.ySize = 8
    header = {"type": OpenEXR.tiledimage, "tiles": tiles} if tiled else {}
    header["compression"] = OpenEXR.ZIPS_COMPRESSION
    path = tmp_path / "a.exr"
    names = ["rgb", "other"][:parts]
    OpenEXR.File([OpenEXR.Part(dict(header), planes(PICTURE), n) for n in names]).write(str(path))
    assert np.array_equal(read_image(path), PICTURE)
    whole = path.read_bytes()
    for length in range(len(whole) - 1, len(whole) // 2, -17):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            read_image(path)
    assert capfd.readouterr() == ("", "")


def test_a_huge_claim_is_refused_from_the_header(tmp_path, exr):
    wide = exr(planes(PICTURE), displayWindow=window(0, 0, 39999, 19999))
    tall = tmp_path / "tall.exr"
    small, huge = (struct.pack("<4i", 0, 0, *corner) for corner in [(31, 15), (39999, 19999)])
    tall.write_bytes(wide.read_bytes().replace(small, huge))
    for path in wide, tall, flat_radiance(tmp_path / "a.hdr", resolution="-Y 20000 +X 40000"):
        with pytest.raises(InputError, match="header claims"):
            read_image(path)


def test_npy_never_unpickles(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="array of floats"):
        read_image(tmp_path / "a.npy")
