"""The probes, against sums over every texel and against stock Mitsuba's irradiance meter.

No engine takes part in a probe's reading, so the engines cannot check each other on it.
"""

import mitsuba as mi
import numpy as np
import pytest
from stock_mitsuba import envmap
from support import LUMINANCE, cloudy, degrees_between, direction, sun, texels

from iblrender import Sky
from iblrender.engines.switching import using
from iblrender.lighting import Light

UP = np.array([0.0, 1.0, 0.0])
SKIES = {
    "high": (70, 10, 6.0),
    "low": (12, 250, 9.0),
    "weak": (40, 178, 1.5),
}


def summed_depth_ev(sky, ball, normal):
    """The depth of the shadow on a probe that sees a ball of 15° in the direction `ball`."""
    fine = (sky.radiance @ LUMINANCE).repeat(3, axis=0).repeat(3, axis=1)
    directions, solid_angles = texels(len(fine))
    received = fine * solid_angles * np.maximum(directions @ normal, 0) * (directions[..., 1] > 0)
    return np.log2(received.sum() / received[directions @ ball < np.cos(np.radians(15))].sum())


@pytest.mark.parametrize("name", SKIES)
def test_depths_and_direction_are_those_of_a_sum_over_every_texel(name):
    elevation_deg, azimuth_deg, flux = SKIES[name]
    sky = cloudy(3, elevation_deg=elevation_deg, azimuth_deg=azimuth_deg, flux=flux)
    towards, reading = sun(elevation_deg, azimuth_deg, rows=128)[1], Light(sky).shadow
    assert degrees_between(reading.light_direction, towards) < 0.1
    assert reading.facing_depth_ev == pytest.approx(
        summed_depth_ev(sky, towards, towards), abs=0.01
    )
    # The ground is darkest where the ball hides the sun and the most of the sky beside it.
    around = [
        direction(elevation_deg + 12 * np.sin(turn), azimuth_deg + 12 * np.cos(turn))
        for turn in np.arange(6) * np.pi / 3
    ]
    deepest = max(summed_depth_ev(sky, ball, UP) for ball in (towards, *around))
    assert reading.depth_ev == pytest.approx(deepest, abs=0.03)


def metered(sky, normal, ball=None):
    """Luminous irradiance of a small disc at the origin."""
    with using("llvm"):
        place = mi.ScalarTransform4f().look_at([0, 0, 0], list(normal), [1, 0, 0.1]).scale(1e-3)
        film = {"type": "hdrfilm", "width": 1, "height": 1, "rfilter": {"type": "box"}}
        meter = {"type": "irradiancemeter", "film": film, "sampler": {"type": "multijitter"}}
        black = {"type": "diffuse", "reflectance": 0.0}
        scene = {
            "type": "scene",
            "integrator": {"type": "direct"},
            "sky": envmap(sky.radiance),
            "disc": {"type": "disk", "to_world": place, "meter": meter},
        }
        if ball is not None:
            centre = list(ball / np.sin(np.radians(15)))
            scene["ball"] = {"type": "sphere", "center": centre, "bsdf": black}
        return float(np.ravel(mi.render(mi.load_dict(scene), spp=2**18)) @ LUMINANCE)


def test_the_facing_depth_is_what_stock_mitsuba_meters(jit):
    # Wide enough for the meter, which finds light only by chance.
    disc, towards = sun(50, 100, flux=4, diameter_deg=12, rows=128)
    sky = Sky(cloudy(flux=0).radiance + disc[..., None])
    expected = np.log2(metered(sky, towards) / metered(sky, towards, towards))
    assert Light(sky).shadow.facing_depth_ev == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("diameter_deg", [4, 12, 24])
def test_softness_is_the_diameter_of_a_disc_among_clouds(diameter_deg):
    disc, _ = sun(45, 200, flux=8, diameter_deg=diameter_deg)
    sky = Sky(cloudy(rows=256, flux=0).radiance + disc[..., None])
    assert Light(sky).shadow.softness_deg == pytest.approx(diameter_deg, abs=0.4)
