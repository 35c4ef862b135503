"""Light from below the horizon, against closed forms and stock Mitsuba."""

import numpy as np
import pytest
from stock_mitsuba import stock_render
from support import ball, cli, cloudy, diffuse, save, scene_xml, sun

from iblrender import InputError, Sky, render
from iblrender.images import read_image
from iblrender.lighting import Light
from iblrender.rendered import image_error
from iblrender.sky.resample import resample

SIDE_VIEW = (
    '<sensor type="perspective"><float name="fov" value="24"/><transform name="to_world">'
    '<lookat origin="0, -1, 6" target="0, 0, 0" up="0, 1, 0"/></transform>'
    '<sampler type="multijitter"/>'
)
MIRROR = '<bsdf type="conductor"/>'


def floating(folder, shapes, side=24):
    path = folder / "floating.xml"
    text = scene_xml(shapes, side=side, sensor=SIDE_VIEW)
    path.write_text(text.replace("</film>", '<rfilter type="box"/></film>'))
    return path


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    """The small one casts a shadow upwards on to the large one."""
    shapes = ball(diffuse("0.7, 0.5, 0.3"), "0, 0, 0") + ball(diffuse(0.5), "0.6, -1, 0.8", 0.25)
    return floating(tmp_path_factory.mktemp("scenes"), shapes)


def lit_from_below(elevation_deg):
    lamp, _ = sun(elevation_deg, 140, flux=8, rows=64)
    return Sky(0.3 * cloudy(rows=64, flux=2).radiance + lamp[..., None] * [1.0, 0.8, 0.6])


@pytest.mark.parametrize("elevation_deg", [-1, -45, -89])
@pytest.mark.slow
def test_a_floating_ball_lit_from_below_matches_stock_mitsuba(jit, engine, balls, elevation_deg):
    sky = lit_from_below(elevation_deg)
    ours = render(sky, balls, engine=engine["engine"], spp=2048, whole_sphere=True)
    stock = stock_render(balls, sky.radiance, 4096, whole_sphere=True)
    on_ball = ours.layout.scored
    assert ours.image[on_ball].mean(0) == pytest.approx(stock[on_ball].mean(0), rel=0.003)
    assert image_error(ours.image, stock) < 0.01
    sky_alone = render(sky, balls, engine="path", spp=8).image
    assert sky_alone[on_ball].mean() < 0.5 * stock[on_ball].mean()


@pytest.mark.slow
def test_a_mirror_shows_what_lies_below(jit, engine, tmp_path):
    path = floating(tmp_path, ball(MIRROR, "0, 0, 0"), side=48)  # smaller, it blurs the lamp
    lamp, _ = sun(-50, 150, flux=8, diameter_deg=15, rows=64)
    sky = Sky(lamp + 0.2)
    ours = render(sky, path, engine=engine["engine"], spp=1024, whole_sphere=True).image
    stock = stock_render(path, sky.radiance, 4096, whole_sphere=True)
    assert ours.mean() == pytest.approx(stock.mean(), rel=0.01)
    assert ours.argmax() == stock.argmax()


@pytest.mark.parametrize("projection", ["latlong", "cube", "angular"])
def test_the_illumination_of_a_uniform_sphere_is_four_pi(projection):
    sky = resample(Sky(np.ones((15, 30))), projection, 32 if projection != "latlong" else 15)
    assert Light(sky, whole_sphere=True).illumination == pytest.approx(4 * np.pi, rel=2e-3)


def test_the_sun_and_the_probes_stay_above_the_horizon():
    sky = lit_from_below(-45)
    whole, above = Light(sky, whole_sphere=True), Light(sky)
    assert whole.cap.flux == above.cap.flux
    assert whole.shadow.depth_ev == above.shadow.depth_ev
    assert whole.glass == above.glass


def test_a_map_of_the_sky_alone_is_refused():
    with pytest.raises(InputError, match="holds only the sky"):
        Light(Sky(np.ones((8, 32))), whole_sphere=True)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN or inf"), (-1e3, "negative")])
def test_bad_values_below_the_horizon_count_only_for_the_whole_sphere(value, cause):
    radiance = np.ones((8, 16, 3))
    radiance[6, 3] = value
    assert Light(Sky(radiance)).illumination == pytest.approx(2 * np.pi)
    with pytest.raises(InputError, match=cause):
        Light(Sky(radiance), whole_sphere=True)


def test_the_command_line_lights_from_below(here, balls):
    save("sky.exr", lit_from_below(-45))
    command = "render", "sky.exr", "--scene", balls, "--engine", "path", "--spp", 8, "--out"
    assert cli(*command, "above.exr").exit_code == 0
    assert cli(*command, "whole.exr", "--whole-sphere").exit_code == 0
    assert read_image("whole.exr")[12, 12, 0] > 2 * read_image("above.exr")[12, 12, 0]
