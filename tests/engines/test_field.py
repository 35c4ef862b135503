"""`relight` by surfels: glossy materials, and pictures too large for a matrix."""

import numpy as np
import pytest
from stock_mitsuba import error_beyond_noise, stock_render
from support import ROOT, ball, cloudy, ground, kernels_of, overcast, scene_xml, sun, sunny

from iblrender import Sky, render
from iblrender.engines.native import mi
from iblrender.engines.relight.field.density import Density, Grids, summed_landings
from iblrender.engines.variants import choose_variant, using

pytestmark = pytest.mark.usefixtures("jit")
STATED_ERROR = 0.02
CHECKS = (
    '<texture type="checkerboard" name="{}"><rgb name="color0" value="0.8, 0.3, 0.1"/>'
    '<rgb name="color1" value="0.1, 0.3, 0.7"/></texture>'
)
MATERIALS = {
    "roughconductor": '<float name="alpha" value="0.2"/>' + CHECKS.format("specular_reflectance"),
    "plastic": CHECKS.format("diffuse_reflectance"),
    "roughplastic": '<float name="alpha" value="0.1"/>' + CHECKS.format("diffuse_reflectance"),
    "principled": '<float name="metallic" value="0.6"/>' + CHECKS.format("base_color"),
}


def wide_sun(azimuth_deg=70):
    """One on which stock Mitsuba converges behind glass."""
    disc, _ = sun(40, azimuth_deg, flux=6, diameter_deg=25, rows=64)
    return Sky(cloudy(7, rows=64, flux=0).radiance + disc[..., None] * [1.1, 1, 0.8])


@pytest.fixture(scope="module")
def four_balls(tmp_path_factory):
    places = "-0.9, 0.8, -0.9", "0.9, 0.8, -0.9", "-0.9, 0.8, 0.9", "0.9, 0.8, 0.9"
    balls = (
        ball(f'<bsdf type="{kind}">{settings}</bsdf>', place, 0.8)
        for (kind, settings), place in zip(MATERIALS.items(), places, strict=True)
    )
    path = tmp_path_factory.mktemp("glossy") / "balls.xml"
    xml = scene_xml(ground() + "".join(balls), origin="0, 8, 3")
    path.write_text(xml.replace("</film>", '<rfilter type="box"/></film>'))
    return path


@pytest.mark.slow
def test_rough_and_coated_materials_with_textures_are_relit_as_stock_mitsuba_lights_them(
    four_balls,
):
    halves = [stock_render(four_balls, wide_sun().radiance, 512, seed=seed) for seed in (1, 2)]
    picture = render(wide_sun(), four_balls)
    assert picture.engine == "relight"
    assert error_beyond_noise(picture.image, *halves) < STATED_ERROR
    assert picture.image.mean() == pytest.approx(np.mean(halves), rel=0.01)
    # Its twin: a sun that is 4° off would not have passed.
    assert error_beyond_noise(render(wide_sun(74), four_balls).image, *halves) > STATED_ERROR


def metal(alpha):
    return f'<bsdf type="roughconductor"><float name="alpha" value="{alpha}"/></bsdf>'


def own_scene(folder, shapes, max_depth=-1, **how):
    depth = f'<integrator type="path"><integer name="max_depth" value="{max_depth}"/></integrator>'
    xml = scene_xml(depth + shapes, **how).replace("</film>", '<rfilter type="box"/></film>')
    (folder / "own.xml").write_text(xml)
    return folder / "own.xml"


@pytest.mark.slow
@pytest.mark.parametrize("max_depth", [2, 3, 5])
def test_a_sharp_sun_that_metal_mirrors_in_metal_is_relit_to_the_scenes_depth(tmp_path, max_depth):
    balls = (ball(metal(0.2), f"{x}, 1, 0") for x in (-1, 1))
    path = own_scene(tmp_path, ground(0.8) + "".join(balls), max_depth, origin="0, 8, 3")
    sky = cloudy(5, rows=128)

    def stock(depth):
        return [stock_render(path, sky.radiance, 4096, seed=s, max_depth=depth) for s in (1, 2)]

    picture, halves = render(sky, path, engine="relight").image, stock(max_depth)
    assert picture.mean() == pytest.approx(np.mean(halves), rel=0.005)
    assert error_beyond_noise(picture, *halves) < STATED_ERROR
    assert picture.mean() < np.mean(stock(max_depth + 1)) * 0.995


@pytest.mark.slow
def test_rough_metal_has_no_halo_at_its_rim_in_a_large_picture(tmp_path):
    """Alone under an even sphere of light, it can be no brighter than that."""
    path = own_scene(tmp_path, ball(metal(0.1), "0, 0, 0", 1.4), side=240)
    picture = render(Sky(np.ones((32, 64, 3))), path, engine="relight", whole_sphere=True).image
    assert 0.9 < picture.min() < picture.max() < 1.02


def test_a_faint_sun_keeps_its_sharp_shadow_in_a_large_picture():
    sky, sunless = sunny(40, flux=0.08, rows=128), sunny(40, flux=0, rows=128)
    large, small = (
        render(sky, "shadow", resolution=side).image
        - render(sunless, "shadow", resolution=side).image
        for side in (256, 128)
    )
    reduced = large.reshape(128, 2, 128, 2, 3).mean(axis=(1, 3))
    assert error_beyond_noise(reduced, small, small) < 0.03


def test_the_stage_is_relit_as_stock_mitsuba_lights_it():
    path, radiance = ROOT / "scenes" / "stage.xml", wide_sun().radiance
    halves = [stock_render(path, radiance, 128, seed=seed) for seed in (1, 2)]
    picture = render(wide_sun(), "stage")
    assert picture.engine == "relight"
    # The rows below the horizon, which stock Mitsuba blurs.
    ours, *theirs = (image[32:] for image in (picture.image, *halves))
    assert ours.mean() == pytest.approx(np.mean(theirs), rel=0.005)
    assert error_beyond_noise(ours, *theirs) < STATED_ERROR


def test_the_stage_has_no_dark_line_on_its_horizon():
    column = render(Sky(np.ones((64, 128, 3))), "stage").image[:48, 0, 1]
    assert column[0] == pytest.approx(1)
    assert column.min() == pytest.approx(0.3, rel=0.01)


@pytest.mark.slow
def test_a_wide_ground_leaves_no_black_line_on_the_horizon(tmp_path):
    camera = (
        '<sensor type="perspective"><float name="fov" value="10"/><transform name="to_world">'
        '<lookat origin="0, 1.5, 9" target="0, 1.5, 0" up="0, 1, 0"/></transform>'
    )
    shapes = ground() + ball('<bsdf type="roughplastic"/>', "0, 1, 0", 0.2)
    (tmp_path / "own.xml").write_text(scene_xml(shapes, sensor=camera))
    picture = render(Sky(np.ones((64, 128, 3))), tmp_path / "own.xml", engine="relight")
    assert picture.image[:, 0].min() == pytest.approx(0.5, rel=0.02)


def test_a_large_picture_reduces_to_the_small_one():
    sky = cloudy(3, rows=128)
    large, small = render(sky, "shadow", resolution=256), render(sky, "shadow").image
    assert large.engine == "relight"
    reduced = large.image.reshape(128, 2, 128, 2, 3).mean(axis=(1, 3))
    assert error_beyond_noise(reduced, small, small) < 0.005


def test_a_new_sky_compiles_no_kernel_for_the_stage():
    warm = kernels_of([cloudy(rows=64)], "stage", {})
    skies = overcast(16), sunny(3, 200, flux=30, rows=50), sunny(80, diameter_deg=25, flux=0.05)
    assert kernels_of(skies, "stage", {}) <= warm


@pytest.mark.parametrize("normal", [(0, 1, 0), (0.6, 0.8, 0), (0.48, 0.6, 0.64)])
def test_photons_on_any_plane_give_their_irradiance_at_every_level(normal):
    side = np.linspace(-1, 1, 400, endpoint=False)
    across = np.cross(normal, [0.3, 0.1, 0.9]) / np.linalg.norm(np.cross(normal, [0.3, 0.1, 0.9]))
    axes = np.array([across, np.cross(normal, across)])
    places = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2) @ axes
    middle = np.random.default_rng(0).uniform(-0.4, 0.4, (500, 2)) @ axes
    with using(choose_variant("auto")):
        grids, up = Grids((0, 0, 0), 0.25, 4), mi.Vector3f(*map(float, normal))
        ones = mi.Float(np.ones(len(places), np.float32))
        position, flux = (
            mi.Point3f(places.T.astype("f4").copy()),
            mi.Color3f(ones * 4 / len(places)),
        )
        density = Density(
            grids,
            *summed_landings(
                grids,
                position,
                mi.Vector3f(np.repeat(np.float32(normal)[:, None], len(places), 1)),
                flux,
            ),
        )
        front, back = (
            np.array(
                density.irradiance(mi.Point3f(middle.T.astype("f4").copy()), way, range(4), True)[0]
            )
            for way in (up, -up)
        )
    assert front.mean() == pytest.approx(1, abs=0.01)
    assert front.std() < 0.06
    assert not back.any()
