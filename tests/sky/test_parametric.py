import numpy as np
import pytest
from support import cli, cloudy, degrees_between, direction, overcast, real_skies, save, texels

from iblrender import compare, read_sky
from iblrender.engines.native import mi
from iblrender.engines.variants import using
from iblrender.parametric import cie_sky, fit_sky, hosek_sky
from iblrender.sky.sun import brightest_cap

# Kittler, Perez and Darula's approximate zenith luminance over diffuse illuminance, by type:
# (B sin^C / cos^D + E sin) / (133.8 sin) of the sun's elevation.
ZENITH_FITS = [
    (54.63, 1, 0, 0), (12.35, 3.68, 0.59, 50.47), (48.3, 1, 0, 0), (12.23, 3.57, 0.57, 44.27),
    (42.59, 1, 0, 0), (11.84, 3.53, 0.55, 38.78), (21.72, 4.52, 0.63, 34.56),
    (29.35, 4.94, 0.7, 30.41), (10.34, 3.45, 0.5, 27.47), (18.41, 4.27, 0.63, 24.04),
    (24.41, 4.6, 0.72, 20.76), (23, 4.43, 0.74, 18.52), (27.45, 4.61, 0.76, 16.59),
    (25.54, 4.4, 0.79, 14.56), (28.08, 4.13, 0.79, 13),
]  # fmt: skip


@pytest.mark.parametrize("sky_type", range(1, 16))
def test_cie_skies_give_the_published_zenith_ratio(sky_type):
    b, c, d, e = ZENITH_FITS[sky_type - 1]
    for elevation_deg in 15, 40, 60:
        sine, cosine = np.sin(np.radians(elevation_deg)), np.cos(np.radians(elevation_deg))
        published = (b * sine**c / cosine**d + e * sine) / (133.8 * sine)
        sky = cie_sky(elevation_deg, sky_type=sky_type, height=96)
        assert 1 / sky.irradiance_rgb[1] == pytest.approx(published, rel=0.04)


def test_type_12_is_the_cie_clear_sky_of_1973():
    directions, towards = texels(192)[0][:96], direction(30, 100)

    def clear(looking):
        angle = np.radians(degrees_between(looking, towards))
        scattering = 0.91 + 10 * np.exp(-3 * angle) + 0.45 * np.cos(angle) ** 2
        return scattering * (1 - np.exp(-0.32 / looking[..., 1]))

    expected = clear(directions) / clear(direction(90, 0))
    np.testing.assert_allclose(cie_sky(30, 100, height=96).radiance[..., 1], expected, rtol=1e-3)


@pytest.mark.parametrize("height", [8, 64, 700])
def test_a_sun_keeps_its_flux_at_any_size(height):
    assert hosek_sky(37, 110, height=height).illumination == pytest.approx(
        hosek_sky(37).illumination, rel=2e-3
    )
    bare, sunny = (cie_sky(sun_share=share, height=height).illumination for share in (0, 0.75))
    assert sunny == pytest.approx(4 * bare, rel=1e-4)


def test_hosek_lights_the_ground_as_mitsubas_own_emitter_does():
    towards = direction(45, 120)
    with using("scalar"):
        upright = mi.ScalarTransform4f().rotate([1, 0, 0], -90)
        sunsky = {"type": "sunsky", "sun_direction": list(towards), "to_world": upright}
        floor = {"type": "rectangle", "to_world": upright, "bsdf": {"type": "diffuse"}}
        film = {"type": "hdrfilm", "width": 16, "height": 16, "rfilter": {"type": "box"}}
        above = mi.ScalarTransform4f().look_at([0, 1, 0], [0, 0, 0], [0, 0, 1]).scale([0.5, 0.5, 1])
        camera = {"type": "orthographic", "to_world": above, "film": film}
        scene = {"type": "scene", "sky": sunsky, "floor": floor, "camera": camera}
        image = mi.render(
            mi.load_dict(scene), integrator=mi.load_dict({"type": "direct"}), spp=2048
        )
    sky = hosek_sky(45, 120)
    assert sky.irradiance_rgb == pytest.approx(
        np.array(image).mean(axis=(0, 1)) * np.pi / 0.5, rel=0.01
    )
    assert degrees_between(brightest_cap(sky).direction, towards) < 0.1


@pytest.mark.parametrize("model", ["hosek", "cie"])
def test_a_fit_has_the_captures_sun_and_illumination(data, model):
    for row, capture in real_skies(data, "sunny", "lowsun", "overcast")[::2]:
        scores = compare(capture, fit_sky(capture, model), scenes=[])
        assert scores["sky.illumination_ratio"] == pytest.approx(1, abs=1e-3), row["file"]
        if brightest_cap(capture).is_sun:
            assert scores["sky.sun_angle_deg"] < 0.3
            assert abs(scores["sky.sun_ev"]) < 0.1


def test_a_fit_finds_the_type_of_a_cie_sky():
    for sky_type in 1, 8, 14:
        assert (
            fit_sky(cie_sky(sky_type=sky_type, sun_share=0.5), "cie").name == f"CIE type {sky_type}"
        )


def test_the_verb(here):
    assert (
        cli(
            "sky",
            "a.exr",
            "--elevation",
            20,
            "--azimuth",
            90,
            "--to",
            "skyangular",
            "--height",
            128,
        ).exit_code
        == 0
    )
    sky = read_sky("a.exr")
    assert (sky.projection, sky.radiance.shape) == ("skyangular", (128, 128, 3))
    assert degrees_between(brightest_cap(sky).direction, direction(20, 90)) < 1
    assert cli("sky", "b.exr", "--model", "cie", "--fit", save("c.exr", cloudy())).exit_code == 0
    assert read_sky("b.exr").illumination == pytest.approx(cloudy().illumination, rel=1e-3)
    for wrong in (
        ["--type", 3],
        ["--turbidity", 11],
        ["--elevation", -5],
        ["--model", "cie", "--type", 16],
    ):
        assert cli("sky", "d.exr", *wrong).exit_code == 2


def test_with_no_model_named_the_one_that_lights_better_is_fitted():
    assert fit_sky(overcast(), height=8).name.startswith("CIE type")
    assert fit_sky(hosek_sky(turbidity=4, height=48), height=8).name.endswith("turbidity 4")
    assert fit_sky(overcast(), parameter=2, height=8).name.endswith("turbidity 2")
