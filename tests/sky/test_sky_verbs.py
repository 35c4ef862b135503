"""Reading skies from files, and the verbs inspect and convert."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from iblrender.base.errors import InputError
from iblrender.cli import main
from iblrender.images import read_image, write_image
from iblrender.sky import Sky, read_sky
from iblrender.sky.inspection import signs_of_trouble


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def sunny(tmp_path, monkeypatch):
    """A latlong sky in the working folder, with its sun at elevation 47.5° and azimuth 92.5°."""
    monkeypatch.chdir(tmp_path)
    radiance = np.full((36, 72, 3), 0.01, np.float32)
    radiance[8, 54] = 1e4
    write_image("[red]sun.exr", radiance)
    return radiance


@pytest.mark.parametrize(
    ("shape", "projection"), [((4, 8), "latlong"), ((4, 16), "skylatlong"), ((8, 6), "cube")]
)
def test_shape_tells_the_projection(shape, projection):
    np.save("a.npy", np.ones(shape))
    assert read_sky("a.npy").projection == projection


def test_a_square_needs_to_be_told(tmp_path):
    with pytest.raises(InputError, match=r"projection= in Python"):
        Sky(np.ones((8, 8, 3)))
    write_image("envmap.exr", np.ones((8, 8, 3)))
    with pytest.raises(InputError, match=r"--projection.*skyangular, sphere, stereographic"):
        read_sky("envmap.exr")
    sidecar = tmp_path / "envmap.meta.xml"
    sidecar.write_text('<xml><date day="1"/><data format="SkyAngular"/></xml>')
    assert read_sky("envmap.exr").projection == "skyangular"
    for text, cause in [("<xml><data", "XML"), ('<x><data format="Fish"/></x>', "unknown")]:
        sidecar.write_text(text)
        with pytest.raises(InputError, match=f"^envmap.meta.xml: .*{cause}"):
            read_sky("envmap.exr")
    assert read_sky("envmap.exr", "sphere").projection == "sphere"


def test_inspect_gives_the_closed_forms():
    (report,) = json.loads(run("inspect", "[red]sun.exr", "--json").stdout)
    texel_sr = (np.cos(np.radians(40)) - np.cos(np.radians(45))) * np.radians(5)
    assert report["illumination"] == pytest.approx(1e4 * texel_sr + 0.02 * np.pi, rel=1e-5)
    assert report["ev"] == pytest.approx(np.log2(1e4), rel=1e-5)
    angles = report["sun_elevation_deg"], report["sun_azimuth_deg"]
    assert angles == pytest.approx((47.5, 92.5), abs=0.01)


def test_inspect_mirrors_then_turns():
    output = run("inspect", "[red]sun.exr", "--mirror", "--rotate", "100").stdout
    assert output.startswith("[red]sun.exr\n")
    assert "elevation 47.5°, azimuth 7.5°" in output


def test_inspect_goes_on_past_a_bad_file_and_gives_null_for_no_meaning():
    np.save("flat.npy", np.ones((4, 8)))
    np.save("black.npy", np.zeros((4, 8)))
    result = run("inspect", "black.npy", "flat.npy", "--json")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert result.stderr.startswith("black.npy: all black")
    (report,) = json.loads(result.stdout)
    assert (report["ev"], report["sun_direction"]) == (None, None)
    assert set(report["undefined"]) == {"ev", "sun"}


@pytest.mark.parametrize(("ceiling", "sign"), [(1, "LDR"), (50, "plateau"), (65504, "half float")])
def test_clipping_is_named(ceiling, sign):
    radiance = np.geomspace(1e6, 0.01, 512).reshape(8, 64)
    assert signs_of_trouble(Sky(radiance, "skylatlong")) == ()
    assert sign in signs_of_trouble(Sky(np.minimum(radiance, ceiling), "skylatlong"))[0]


def test_convert_records_the_projection_or_says_that_it_cannot():
    result = run("convert", "[red]sun.exr", "out.exr", "--to", "stereographic", "--height", "32")
    assert (result.exit_code, result.stderr) == (0, "")
    sky = read_sky("out.exr")
    assert (sky.projection, sky.radiance.shape) == ("stereographic", (32, 32, 3))
    assert sky.illumination == pytest.approx(read_sky("[red]sun.exr").illumination, rel=1e-5)
    assert "--projection stereographic" in run("convert", "out.exr", "out.hdr").stderr
    assert "header says stereographic" in read_sky("out.exr", "skyangular").notes[0]


def test_convert_keeps_the_resolution_by_default(sunny):
    run("convert", "[red]sun.exr", "same.npy")
    assert np.array_equal(np.load("same.npy"), sunny)
    run("convert", "[red]sun.exr", "top.npy", "--to", "skylatlong")
    assert np.array_equal(np.load("top.npy"), sunny[:18])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["./[red]sun.exr", "--to", "skylatlong"], "is the input"),
        (["out.png"], "HDR format"),
        (["[red]sun.exr/out.exr"], "cannot be written"),
        (["out.exr", "--to", "cube", "--height", "30"], "exactly 4:3"),
        (["out.exr", "--height", "100000"], "texels"),
    ],
)
def test_a_refused_conversion_loses_nothing(tmp_path, sunny, arguments, cause):
    result = run("convert", "[red]sun.exr", *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
    assert len(list(tmp_path.iterdir())) == 1
    assert np.array_equal(read_image("[red]sun.exr"), sunny)
