"""What `relight` promises: its image error, and that a new sky costs no compilation."""

import numpy as np
import pytest
from stock_mitsuba import error_beyond_noise, stock_render
from support import ROOT, cloudy, kernels_of, overcast, random_sun, sun

from iblrender import Sky, render
from iblrender.engines import render_scene
from iblrender.lighting import Light
from iblrender.scene import find_scene
from iblrender.settings import Settings

pytestmark = pytest.mark.usefixtures("jit")
STATED_ERROR = 0.003


@pytest.mark.parametrize(
    ("scene", "elevation_deg", "azimuth_deg", "diameter_deg"),
    [("sphere", 33, 71, 0), ("panels", 21, 205, 0), ("shadow", 52, 318, 6)],
)
def test_the_image_error_against_stock_mitsuba_is_as_stated(
    scene, elevation_deg, azimuth_deg, diameter_deg
):
    def sky_with_sun_at(azimuth_deg):
        disc, _ = sun(elevation_deg, azimuth_deg, flux=6, diameter_deg=diameter_deg)
        return Sky(cloudy(7, rows=256, flux=0).radiance + disc[..., None] * [1.1, 1, 0.8])

    sky, path = sky_with_sun_at(azimuth_deg), ROOT / "scenes" / f"{scene}.xml"
    halves = [stock_render(path, sky.radiance, 256, seed=seed) for seed in (1, 2)]
    image = render(sky, scene, engine="relight").image
    assert error_beyond_noise(image, *halves) < STATED_ERROR
    # Its twins: half a percent of light, or a sun that is one texel off, would not have passed.
    assert error_beyond_noise(1.005 * image, *halves) > STATED_ERROR
    moved = render(sky_with_sun_at(azimuth_deg + 0.71), scene, engine="relight").image
    assert error_beyond_noise(moved, *halves) > STATED_ERROR


@pytest.mark.parametrize("scene", ["sphere", "glass"])
def test_a_new_sky_compiles_no_kernel(engine, scene):
    how = engine | {"spp": 8}
    warm = kernels_of([cloudy(rows=64), overcast()], scene, how)
    assert warm
    rng = np.random.default_rng(0)
    # Mitsuba's `envmap` writes its size into the kernels, so `path` compiles once for each size.
    sizes = (64,) if engine["engine"] == "path" else (16, 50, 128)
    skies = [random_sun(rng, sizes) for _ in range(12)]
    assert kernels_of(skies, scene, how) - warm == set()


@pytest.mark.parametrize("scene", ["sphere", "glass"])
def test_a_picture_is_the_same_in_any_batch(scene):
    lights = [Light(sky) for sky in (cloudy(0, 64), overcast(), cloudy(1, 32, elevation_deg=9))]
    together = render_scene(lights, find_scene(scene), Settings("relight"))
    for light, picture in zip(lights, together, strict=True):
        assert np.array_equal(picture.image, render(light.sky, scene).image)
    assert render_scene([], find_scene(scene), Settings("relight")) == []
