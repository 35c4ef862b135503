"""What a file says about its values is honoured, or refused by name."""

import io
import struct
import sys
import threading

import numpy as np
import OpenEXR
import OpenImageIO
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from iblrender import InputError, read_sky
from iblrender.images import decode_image, pixel_count, read_image, write_animation, write_image

PICTURE = np.random.default_rng(0).uniform(0.1, 900, (16, 32, 3)).astype(np.float32)
# To BT.709, as published by ACES, in ITU-R BT.2407, and for Display P3.
TO_BT709 = {
    "lin_ap1_scene": [
        [1.70505, -0.62179, -0.08326], [-0.13026, 1.1408, -0.01055], [-0.024, -0.12897, 1.15297]
    ],
    "lin_ap0_scene": [
        [2.52169, -1.13413, -0.38756], [-0.27648, 1.37272, -0.09624], [-0.01538, -0.15298, 1.16835]
    ],
    "lin_rec2020_scene": [
        [1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]
    ],
    "lin_p3d65_scene": [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
    "lin_rec709_scene": np.eye(3),
    "unknown": np.eye(3),
}  # fmt: skip
REC2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
SRGB_128 = 0.2158605
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()

pytestmark = pytest.mark.usefixtures("here")


def in_bt709(values, space):
    return pytest.approx(values @ np.transpose(TO_BT709[space]), abs=3e-4 * float(np.max(values)))


@pytest.mark.parametrize("space", TO_BT709)
def test_an_exr_names_its_colour_space(space):
    OpenEXR.File({"colorInteropID": space}, {"RGB": PICTURE}).write("a.exr")
    assert read_image("a.exr") == in_bt709(PICTURE, space)


def test_an_exr_that_is_not_linear_light_is_refused():
    OpenEXR.File({"colorInteropID": "srgb_rec709_display"}, {"RGB": PICTURE}).write("a.exr")
    with pytest.raises(InputError, match="colorInteropID is srgb_rec709_display"):
        read_image("a.exr")
    OpenEXR.File({}, {"RGB": PICTURE.astype(np.uint32)}).write("a.exr")
    with pytest.raises(InputError, match="integers"):
        read_image("a.exr")


def radiance(here, header, form="rgbe"):
    """One pixel, (1, 1.5, 0.5)."""
    text = f"#?RADIANCE\n{header}\nFORMAT=32-bit_rle_{form}\n\n-Y 1 +X 1\n"
    (here / "a.hdr").write_bytes(text.encode() + bytes([128, 192, 64, 129]))
    return read_image("a.hdr")[0, 0]


def test_radiance_variables(here):
    stored = np.array([1, 1.5, 0.5])
    assert radiance(here, "COLORCORR=2 1 0.5\nCOLORCORR=1 3 1").tolist() == [0.5, 0.5, 1]
    unset = "GAMMA=1\nEXPOSURE=0\nPRIMARIES=0 0 0 0 0 0 0 0"
    assert radiance(here, unset).tolist() == stored.tolist()
    primaries = "PRIMARIES= " + " ".join(map(str, REC2020))
    assert radiance(here, primaries) == in_bt709(stored, "lin_rec2020_scene")


@pytest.mark.parametrize(
    ("header", "form", "cause"),
    [
        ("#", "xyze", "XYZE"),
        ("GAMMA=2.2", "rgbe", "GAMMA=2.2"),
        ("EXPOSURE=-1", "rgbe", "EXPOSURE"),
        ("COLORCORR=1 2", "rgbe", "COLORCORR"),
        ("PRIMARIES=1 1 1 1 1 1 1 1", "rgbe", "primaries"),
        ("VIEW= -vta -vh", "rgbe", "VIEW="),
    ],
)
def test_radiance_refusals(here, header, form, cause):
    with pytest.raises(InputError, match=cause):
        radiance(here, header, form)


def profile(gamma, colorants):
    """A version 2 ICC profile of three primaries, in XYZ under D50, and one power curve."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * v) for v in values))

    curve = b"curv\0\0\0\0" + struct.pack(">IHH", 1, round(256 * gamma), 0)
    tags = {b"wtpt": xyz([0.9642, 1, 0.8249])}
    for channel, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {channel + b"XYZ": xyz(colorant), channel + b"TRC": curve}
    table, data, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, value in tags.items():
        table += name + struct.pack(">II", start + len(data), len(value))
        data += value
    header = struct.pack(">I4xI", start + len(data), 0x02100000) + b"mntrRGB XYZ " + bytes(12)
    return (header + b"acsp").ljust(128, b"\0") + table + data


P3_UNDER_D50 = [(0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)]
CODES = np.full((8, 8, 3), (128, 200, 64), np.uint8)


def png(**chunks):
    info = PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    Image.fromarray(CODES).save("a.png", pnginfo=info)
    return read_image("a.png")[0, 0]


def test_png_tags():
    linear = CODES[0, 0] / 255
    assert png(gAMA=struct.pack(">I", 100_000)) == pytest.approx(linear)
    assert png(gAMA=struct.pack(">I", 50_000)) == pytest.approx(linear**2)
    assert png(gAMA=struct.pack(">I", 45_455))[0] == pytest.approx(SRGB_128)
    assert png(gAMA=struct.pack(">I", 100_000), sRGB=b"\0")[0] == pytest.approx(SRGB_128)
    white_first = struct.pack(">8I", *(round(1e5 * x) for x in REC2020[6:] + REC2020[:6]))
    wide = in_bt709(linear, "lin_rec2020_scene")
    assert png(gAMA=struct.pack(">I", 100_000), cHRM=white_first) == wide
    assert png(cICP=bytes([9, 8, 0, 1])) == wide
    for curve, name in (16, "PQ"), (18, "HLG"):
        with pytest.raises(InputError, match=name):
            png(cICP=bytes([9, curve, 0, 1]))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_icc_profiles(name):
    def read(icc):
        Image.fromarray(CODES).save(name, icc_profile=icc)
        return read_image(name)[0, 0], np.asarray(Image.open(name))[0, 0] / 255

    assert read(SRGB_PROFILE)[0][0] == pytest.approx(SRGB_128, rel=0.02)
    seen, codes = read(profile(2.2, P3_UNDER_D50))
    assert seen == in_bt709(codes**2.2, "lin_p3d65_scene")
    for icc in profile(3, P3_UNDER_D50), b"not a profile" * 20:
        with pytest.raises(InputError, match="ICC profile"):
            read(icc)


def test_an_alpha_that_may_hold_an_exponent_gets_a_note():
    for alpha, noted in (129, True), (255, False), (0, False):
        Image.fromarray(np.dstack([CODES, np.full((8, 8), alpha, np.uint8)])).save("a.png")
        assert any("may encode HDR" in note for note in decode_image("a.png").notes) == noted


@pytest.mark.parametrize(
    "how", [{"tile": (16, 16)}, {"rowsperstrip": 1}, {"compression": "zlib"}, {"planarconfig": 2}]
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_tiffs_of_any_layout(how, dtype):
    stored = np.moveaxis(PICTURE, -1, 0) if "planarconfig" in how else PICTURE
    tifffile.imwrite("a.tif", stored.astype(dtype), photometric="rgb", **how)
    assert np.array_equal(read_image("a.tif"), PICTURE.astype(dtype))


def test_the_colours_of_a_float_tiff():
    tifffile.imwrite("a.tif", PICTURE, photometric="rgb", iccprofile=profile(1, P3_UNDER_D50))
    assert read_image("a.tif") == in_bt709(PICTURE, "lin_p3d65_scene")
    fractions = [n for x in REC2020[:6] for n in (round(1000 * x), 1000)]
    tifffile.imwrite("a.tif", PICTURE, photometric="rgb", extratags=[(319, 5, 6, fractions)])
    assert read_image("a.tif") == in_bt709(PICTURE, "lin_rec2020_scene")


@pytest.mark.parametrize(
    ("values", "how", "cause"),
    [
        (np.moveaxis(PICTURE, -1, 0), {"photometric": "minisblack"}, "3 pages"),
        (PICTURE.astype(np.int16), {"photometric": "rgb"}, "16-bit INT"),
        (PICTURE.astype(np.uint32), {"photometric": "rgb"}, "32-bit UINT"),
        (CODES, {"photometric": "cielab"}, "CIELAB"),
        (PICTURE, {"photometric": "rgb", "iccprofile": SRGB_PROFILE}, "sRGB curve"),
    ],
)
def test_tiff_refusals(values, how, cause):
    tifffile.imwrite("a.tif", values, **how)
    with pytest.raises(InputError, match=cause):
        read_image("a.tif")


def test_logluv_is_named():
    tifffile.imwrite("a.tif", PICTURE.astype(np.int16), photometric="rgb")
    with tifffile.TiffFile("a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(32845)
        tiff.pages[0].tags["Compression"].overwrite(34676)
    with pytest.raises(InputError, match="LogLuv"):
        read_image("a.tif")


def test_a_thumbnail_is_no_second_page():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(PICTURE, photometric="rgb")
        tiff.write(CODES, photometric="rgb", subfiletype=1)
    assert np.array_equal(read_image("a.tif"), PICTURE)


ISO = b"urn:iso:std:iso:ts:21496:-1\0"


def xmp(attributes="", elements=""):
    return (
        b"http://ns.adobe.com/xap/1.0/\0"
        + (
            '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="urn:rdf"><rdf:Description '
            f'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0" {attributes}>'
            f"{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
        ).encode()
    )


def jpeg(image, segment):
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=100)
    marker = b"\xff\xe2" if segment.startswith(ISO) else b"\xff\xe1"
    whole = stream.getvalue()
    return whole[:2] + marker + struct.pack(">H", len(segment) + 2) + segment + whole[2:]


def ultra_hdr(here, terms, announcement=None):
    """A picture of code 128, whose gain map, at half the size, is a quarter of the way up."""
    base = jpeg(Image.new("RGB", (32, 16), (128,) * 3), announcement or xmp())
    gains = jpeg(Image.new("L", (16, 8), 64), terms) if terms else b""
    (here / "a.jpg").write_bytes(base + gains)
    return read_image("a.jpg")


def test_gain_maps_have_no_ceiling(here):
    def expected(least, most, gamma, base_offset, hdr_offset):
        gain = 2 ** (least + (np.array(most) - least) * (64 / 255) ** (1 / gamma))
        light = (SRGB_128 + base_offset) * gain - hdr_offset
        return pytest.approx(np.broadcast_to(light, (16, 32, 3)), rel=1e-5)

    assert ultra_hdr(here, xmp('hdrgm:GainMapMax="40"')) == expected(0, 40, 1, 1 / 64, 1 / 64)
    each = "".join(f"<rdf:li>{most}</rdf:li>" for most in (15, 16, 17))
    terms = xmp(
        'hdrgm:GainMapMin="-1" hdrgm:Gamma="2" hdrgm:OffsetSDR="0.25" hdrgm:OffsetHDR="0.5"',
        f"<hdrgm:GainMapMax><rdf:Seq>{each}</rdf:Seq></hdrgm:GainMapMax>",
    )
    assert ultra_hdr(here, terms) == expected(-1, [15, 16, 17], 2, 0.25, 0.5)
    # The numerator of its gamma needs all 32 bits.
    fractions = (0, 1, 16, 1, -1, 1, 16, 1, 2**32 - 2, 2**31 - 1, 1, 4, 1, 2)
    terms = ISO + struct.pack(">HHB4IiIiIIIiIiI", 0, 0, 0x40, *fractions)
    assert ultra_hdr(here, terms, ISO + bytes(4)) == expected(-1, 16, 2, 0.25, 0.5)


@pytest.mark.parametrize(
    "terms", [None, xmp(), xmp('hdrgm:GainMapMax="2" hdrgm:BaseRenditionIsHDR="True"'), ISO]
)
def test_a_gain_map_that_cannot_be_applied_is_never_left_out(here, terms):
    with pytest.raises(InputError, match="gain map"):
        ultra_hdr(here, terms)


@pytest.mark.parametrize("name", ["a.exr", "a.hdr", "a.npy"])
def test_a_git_lfs_pointer_is_named(here, name):
    (here / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    with pytest.raises(InputError, match="Git LFS pointer"):
        read_image(name)
    assert pixel_count(here / name) == 0
    write_image(name, PICTURE)
    assert pixel_count(here / name) == 16 * 32


def test_reading_leaves_other_threads_output_alone(capfd):
    write_image("a.exr", np.tile(PICTURE, (8, 8, 1)))

    def talk():
        for _ in range(200):
            print("out", flush=True)
            print("err", file=sys.__stderr__, flush=True)
            threading.Event().wait(0.0005)

    talker = threading.Thread(target=talk)
    talker.start()
    while talker.is_alive():
        read_sky("a.exr")
    assert capfd.readouterr() == ("out\n" * 200, "err\n" * 200)


def test_another_library_reads_an_animation():
    write_animation("a.gif", [CODES, CODES // 2, CODES // 4], 10)
    file = OpenImageIO.ImageInput.open("a.gif")
    assert [file.read_image(n, 0, 0, 3, "uint8")[0, 0, 1] for n in range(3)] == [200, 100, 50]
