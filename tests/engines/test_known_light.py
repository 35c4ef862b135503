"""Closed forms that every engine must reproduce."""

import numpy as np
import pytest
from support import LUMINANCE, ball, diffuse, ground, overcast, real_skies, scene_xml, sun, sunny

from iblrender import Sky, render


@pytest.fixture(scope="module")
def open_ground(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "ground.xml"
    path.write_text(scene_xml(ground(0.5)))

    def irradiance(sky, engine):
        image = render(sky, path, engine=engine["engine"], spp=512).image
        return float((image @ LUMINANCE).mean()) * np.pi / 0.5

    return irradiance


def test_a_convex_body_in_a_furnace_returns_its_albedo(engine, tmp_path):
    # A white ground completes the furnace, and the body is too small and high to shade it.
    path = tmp_path / "furnace.xml"
    path.write_text(
        scene_xml(ground(1, 20000) + ball(diffuse("0.2, 0.5, 0.8"), "0, 20, 0"), origin="0, 30, 0")
    )
    image = render(Sky(np.ones((64, 128))), path, engine=engine["engine"]).image
    rows, columns = np.indices(image.shape[:2]) - 15.5
    on_body = image[np.hypot(rows, columns) < 7]
    assert on_body.mean(axis=0) == pytest.approx([0.2, 0.5, 0.8], rel=0.003)


def test_level_panels_show_their_albedo(engine):
    picture = render(Sky(np.ones((64, 128))), "panels", **engine)
    level = picture.layout.level
    assert len(np.unique(picture.layout.panel[level])) >= 16
    assert np.mean(picture.image[level] / picture.layout.albedo[level]) == pytest.approx(
        1, rel=0.003
    )


@pytest.mark.parametrize("rows", [64, 512])
@pytest.mark.parametrize("elevation_deg", [5, 30, 60, 80, 88])
def test_open_ground_receives_the_cosine_of_the_sun(engine, open_ground, rows, elevation_deg):
    radiance, towards = sun(elevation_deg, rows=rows)
    assert open_ground(Sky(radiance), engine) == pytest.approx(towards[1], rel=0.003)


def test_open_ground_under_real_skies(engine, open_ground, data):
    for row, sky in real_skies(data):
        expected = float(row["ground_irradiance"])
        assert open_ground(sky, engine) == pytest.approx(expected, rel=0.003), row["file"]


def test_the_ground_under_a_ball_loses_the_square_of_its_sine(engine):
    """Under a uniform sky, a ball of radius 1 at distance d and height h hides h / d³."""
    picture = render(Sky(np.ones((64, 128))), "shadow", **engine)
    side = len(picture.image)
    reach = np.hypot(*((np.indices((side, side)) + 0.5) / side * 14 - 7))
    ring = (reach > 1.5) & (reach < 5)
    expected = 3.8637 / np.hypot(reach, 3.8637) ** 3
    # The thin post hides a little more: its width times its share of the view.
    expected += 0.08 / (np.pi * reach) * 2.87**2 / (2.87**2 + reach**2)
    assert picture.matte[ring].mean() == pytest.approx(expected[ring].mean(), abs=0.001)


@pytest.mark.parametrize("azimuth_deg", [0, 90, 200])
def test_the_shadow_lies_opposite_the_sun(engine, azimuth_deg):
    matte = np.nan_to_num(render(sunny(50, azimuth_deg), "shadow", **engine).matte)
    down, right = (np.argwhere(matte > 0.5) + 0.5 - len(matte) / 2).mean(axis=0)
    # -Z is the top of the picture, and +X its right.
    assert (np.degrees(np.arctan2(-right, down)) - azimuth_deg + 180) % 360 == pytest.approx(
        180, abs=2
    )


def test_nothing_below_the_horizon_lights_a_scene(engine):
    dark = overcast().radiance.copy()
    bright = dark.copy()
    dark[32:], bright[32:] = 0, 1e6
    images = [render(Sky(radiance), "sphere", **engine).image for radiance in (dark, bright)]
    np.testing.assert_allclose(*images, rtol=1e-5)


@pytest.mark.parametrize("gain", [2.0**-40, 2.0**30])
def test_light_is_linear(engine, gain):
    sky = sunny(rows=64)
    images = [render(each, "glass", **engine).image for each in (sky, Sky(sky.radiance * gain))]
    np.testing.assert_allclose(images[1] / gain, images[0], rtol=1e-4, atol=1e-5)
