"""Glass, against brute-force Mitsuba and against Fresnel's equations."""

import numpy as np
import pytest
from scipy.integrate import quad
from support import LUMINANCE, ROOT, ball, ground, scene_xml, sun, sunny

from iblrender import Sky, compare, render
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, using
from iblrender.rendered import image_error

pytestmark = pytest.mark.usefixtures("jit")
GLASS = (
    '<bsdf type="dielectric"><float name="int_ior" value="1.5"/>'
    '<float name="ext_ior" value="1"/></bsdf>'
)


def brute_force(sky, shapes, sensor, spp, passes=1):
    """Stock Mitsuba's path tracer, which finds caustics only by chance."""
    with using(choose_variant("auto")):
        scene = {"type": "scene", "integrator": {"type": "path"}, "sky": emitter()}
        shapes, sensor = shapes(), sensor()
        scene = mi.load_dict(scene | shapes | ({"sensor": sensor} if sensor else {}))
        set_sky(scene, sky.dome)
        return np.mean([mi.render(scene, spp=spp, seed=seed) for seed in range(passes)], axis=0)


def film(side):
    return {"type": "hdrfilm", "width": side, "height": side, "rfilter": {"type": "box"}}


@pytest.fixture(scope="module")
def widened():
    sky = sunny(50, diameter_deg=25, rows=128)

    def stock_parts():
        return mi.load_file(str(ROOT / "scenes/glass.xml"), resolution=16)

    def shapes():
        return {f"shape{n}": shape for n, shape in enumerate(stock_parts().shapes())}

    return sky, brute_force(sky, shapes, lambda: stock_parts().sensors()[0], 2**16)


def test_the_picture_agrees_with_brute_force_under_a_widened_sun(engine, widened):
    sky, expected = widened
    image = render(sky, "glass", **engine, spp=256).image
    blocks = image.reshape(16, len(image) // 16, 16, -1, 3).mean(axis=(1, 3))
    assert blocks.mean() == pytest.approx(expected.mean(), rel=0.005)
    # The caustic and the ball itself, where a wrong light tracer would show.
    assert blocks[5:13, 3:11].mean() == pytest.approx(expected[5:13, 3:11].mean(), rel=0.005)
    assert image_error(blocks, expected) < 0.01


def reflectance(offset):
    """Of a ray that misses the centre of a ball of index 1.5 by `offset`."""
    outer, inner = np.sqrt(1 - offset**2), np.sqrt(1 - (offset / 1.5) ** 2)
    s = ((outer - 1.5 * inner) / (outer + 1.5 * inner)) ** 2
    p = ((1.5 * outer - inner) / (1.5 * outer + inner)) ** 2
    return (s + p) / 2


def straight_through():
    """The share of a beam that crosses the ball with no reflection."""
    return quad(lambda offset: 2 * offset * (1 - reflectance(offset)) ** 2, 0, 1)[0]


def landing_within(reach, height):
    """The share of a beam from overhead that a ball sends onto a disc of ground below it."""
    offset = np.sqrt((np.arange(10**5) + 0.5) / 10**5)
    outer, inner, mirrored = np.arcsin(offset), np.arcsin(offset / 1.5), reflectance(offset)
    total = 0
    for chords in range(8):
        share = (1 - mirrored) ** 2 * mirrored ** (chords - 1) if chords else mirrored
        # Angles from straight up: of the point where the ray leaves, and of its way from there.
        place = outer + chords * (np.pi - 2 * inner)
        way = place + outer
        lands_at = np.sin(place) - (height + np.cos(place)) * np.tan(way)
        total += np.mean(share * (np.cos(way) < 0) * (np.abs(lands_at) < reach))
    return total


def test_the_flux_through_the_ball_follows_fresnel(engine):
    reading = render(Sky(sun(89.9, rows=512)[0]), "glass", **engine).glass
    # From overhead all of that goes down, and under 2% more does after reflections inside.
    assert 1 < reading.transmitted_flux / (np.pi * straight_through()) < 1.02


@pytest.mark.slow
def test_the_light_that_lands_on_the_ground_follows_fresnel(engine, tmp_path):
    """Under a sharp sun, which no camera path finds. A dark ground keeps bounces out of it."""
    path = tmp_path / "ball.xml"
    sensor = (
        '<sensor type="orthographic"><transform name="to_world"><scale x="6" y="6"/>'
        '<lookat origin="0, 0.1, 0" target="0, 0, 0" up="0, 0, -1"/></transform>'
        '<float name="near_clip" value="0.001"/>'
    )
    path.write_text(scene_xml(ground(0.01) + ball(GLASS, "0, 1.2, 0"), side=64, sensor=sensor))
    image = render(Sky(sun(89.9, rows=512)[0]), path, engine=engine["engine"], spp=512).image
    reach = np.hypot(*((np.indices((64, 64)) + 0.5) / 64 * 12 - 6))
    under = reach < 5.9
    # What lands, less what would with no ball, plus what the ball intercepts.
    excess = ((image @ LUMINANCE)[under] * np.pi / 0.01 - 1).sum() * (12 / 64) ** 2 + np.pi
    assert excess == pytest.approx(np.pi * landing_within(5.9, height=1.2), rel=0.02)


@pytest.mark.slow
def test_the_focus_probe_agrees_with_an_irradiance_meter():
    sky = sunny(60, diameter_deg=14, rows=256)
    reading = render(sky, "glass").glass
    towards = sun(60, diameter_deg=14)[1]
    towards /= np.linalg.norm(towards)

    def meter(with_ball):
        def shapes():
            placed = mi.ScalarTransform4f().look_at(list(-1.4 * towards), [0, 0, 0], [1, 0, 0])
            sensor = {"type": "irradiancemeter", "film": film(1)}
            glass = {
                "type": "sphere",
                "bsdf": {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0},
            }
            black = {"type": "diffuse", "reflectance": {"type": "rgb", "value": 0}}
            disc = {"type": "disk", "to_world": placed.scale(0.05), "sensor": sensor, "bsdf": black}
            return {"disc": disc} | ({"ball": glass} if with_ball else {})

        return brute_force(sky, shapes, lambda: None, 2**15, passes=32).mean()

    assert reading.focus_gain == pytest.approx(meter(True) / meter(False), rel=0.02)


def test_a_wide_sun_does_not_focus(engine):
    scores = compare(sunny(), sunny(diameter_deg=10), scenes=["glass"], **engine)
    assert scores["glass.caustic_ev"] < -1
    assert abs(scores["glass.transmission_ev"]) < 0.02


def test_a_sharp_sun_makes_a_caustic_and_no_specks(engine):
    sky = sunny(50, rows=512)
    first, second = (render(sky, "glass", **engine, seed=seed).image for seed in (1, 2))
    assert first.max() > 10 * np.median(first)
    assert image_error(first, second) < 0.04
