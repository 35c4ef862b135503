"""The scenes of the published protocols, against closed forms, quadrature and stock Mitsuba."""

import numpy as np
import pytest
from support import cloudy, sun, texels

from iblrender.engines.native import dr, mi
from iblrender.engines.spheres.array import render_array
from iblrender.engines.spheres.balls import SIDE, ball_mask, render_ball
from iblrender.engines.variants import choose_variant, using

FOCAL_PX, RADIUS = 2266.67, 0.9866
# In the frame of the skies: +Y up, and the middle of the map, −Z, to the right of the picture.
CAMERA = np.array([16.0, 2.0, 0.0])
BACK, RIGHT = CAMERA / np.linalg.norm(CAMERA), np.array([0.0, 0.0, -1.0])
UP = np.cross(BACK, RIGHT)


def rgb(radiance):
    return np.repeat(np.asarray(radiance, np.float32)[..., None], 3, axis=-1)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def normal_and_view(row, column):
    axes = np.array([RADIUS, 0.9930, RADIUS])
    ray = unit((column + 0.5 - SIDE / 2) * RIGHT + (SIDE / 2 - 0.5 - row) * UP - FOCAL_PX * BACK)
    start, along = CAMERA / axes, ray / axes
    distance = np.roots([along @ along, 2 * start @ along, start @ start - 1]).min()
    return unit((CAMERA + distance * ray) / axes**2), -ray


def ggx(normal, lights, view, roughness):
    alpha, cosine = roughness**2, unit(lights + view) @ normal
    facets = 1 / (np.pi * alpha**2 * cosine**4 * (1 + (1 / cosine**2 - 1) / alpha**2) ** 2)
    to_light, to_view = (
        2 / (1 + np.sqrt(1 + alpha**2 * (1 / (d @ normal) ** 2 - 1))) for d in (lights, view)
    )
    return facets * to_light * to_view / (4 * (lights @ normal) * (view @ normal))


def brdf(ball, normal, lights, view):
    if ball == "matte_silver":
        return 0.8 * ggx(normal, lights, view, 0.3271)
    a, b, q = (1 - lights @ normal) ** 5, (1 - view @ normal) ** 5, 0.364 * (1 + lights @ view)
    i = np.arccos(unit(lights + view) @ view)
    t = np.arcsin(np.sin(i) / 1.5)
    glass = ((np.sin(i - t) / np.sin(i + t)) ** 2 + (np.tan(i - t) / np.tan(i + t)) ** 2) / 2
    body = (1 - a / 2) * (1 - b / 2) + q * (a + b + a * b * (q - 1))
    return 0.8 / np.pi * body + glass * ggx(normal, lights, view, 0.364)


def test_the_mirror_in_a_white_furnace_shows_its_reflectance_inside_its_outline():
    picture = render_ball(rgb(np.ones((128, 256))), "mirror")
    assert picture[SIDE // 2, SIDE // 2] == pytest.approx(0.8, rel=1e-5)
    assert picture.max() < 1
    assert not picture[~ball_mask()].any()
    area = np.pi * RADIUS * 0.9930 * FOCAL_PX**2 / (CAMERA @ CAMERA - RADIUS**2)
    assert np.count_nonzero(picture[..., 0] > 0.45) == pytest.approx(area, rel=0.002)


@pytest.mark.parametrize("place", [(20, 60), (-40, -120), (70, 170), (5, -30)])
def test_the_mirror_shows_a_lamp_where_the_law_of_reflection_puts_it(place):
    lamp, towards_lamp = sun(*place, rows=128)
    picture = render_ball(rgb(lamp), "mirror")[..., 0]
    centre = [np.average(axis, weights=picture) for axis in np.indices(picture.shape)]
    normal, view = normal_and_view(*centre)
    assert 2 * (normal @ view) * normal - view == pytest.approx(towards_lamp, abs=0.005)


@pytest.mark.parametrize("ball", ["matte_silver", "diffuse"])
def test_a_rough_ball_is_the_integral_of_its_material(ball):
    radiance = cloudy(flux=0.5).radiance
    picture, (lights, solid_angles) = render_ball(radiance, ball), texels(128)
    for pixel in (144, 144), (100, 115), (20, 150), (150, 10), (230, 240), (143, 279):
        normal, view = normal_and_view(*pixel)
        lit = lights @ normal > 0
        weights = brdf(ball, normal, lights[lit], view) * (lights[lit] @ normal) * solid_angles[lit]
        assert picture[pixel] == pytest.approx(weights @ radiance[lit], rel=0.01)


def test_the_top_of_the_array_shows_the_first_term_of_oren_nayar_under_a_high_sun():
    lamp, _ = sun(89.9, flux=2.0)
    top = render_array(rgb(lamp))[127:129, 127:129].mean()
    assert top == pytest.approx(2 / (np.pi + (3 * np.pi - 4) / 12), rel=0.002)


def test_the_array_is_linear_in_the_map_and_turns_with_it():
    radiance = cloudy().radiance
    picture = render_array(radiance)
    assert np.allclose(render_array(1e6 * radiance), 1e6 * picture, rtol=1e-3)
    turned = render_array(np.roll(radiance, radiance.shape[1] // 4, axis=1))
    assert np.abs(turned - np.rot90(picture, -1)).mean() < 0.002 * picture.mean()


def stock_mitsuba(radiance):
    """The array in 32×32 pixels, by Mitsuba's own path tracer, spheres and map."""

    class OrenNayar(mi.BSDF):
        def __init__(self, properties):
            super().__init__(properties)
            self.m_flags = mi.BSDFFlags.DiffuseReflection | mi.BSDFFlags.FrontSide
            self.m_components = [self.m_flags]

        def eval(self, context, hit, light, active=True):
            t = hit.wi.x * light.x + hit.wi.y * light.y
            t = dr.select(t > 0, t / dr.maximum(hit.wi.z, light.z), t)
            value = light.z * (1 + 0.5 * t) / (np.pi + 0.5 * (3 * np.pi - 4) / 6)
            return mi.Color3f(dr.select((light.z > 0) & (hit.wi.z > 0), value, 0))

        def pdf(self, context, hit, light, active=True):
            return dr.maximum(light.z, 0) / np.pi

        def eval_pdf(self, context, hit, light, active=True):
            return self.eval(context, hit, light), self.pdf(context, hit, light)

        def sample(self, context, hit, lobe, numbers, active=True):
            sample = mi.BSDFSample3f()
            sample.wo, sample.eta = mi.warp.square_to_cosine_hemisphere(numbers), 1
            sample.sampled_type = mi.UInt32(+mi.BSDFFlags.DiffuseReflection)
            sample.sampled_component = 0
            value, sample.pdf = self.eval_pdf(context, hit, sample.wo)
            return sample, dr.select(sample.pdf > 0, value / sample.pdf, 0)

    mi.register_bsdf("oren_nayar", OrenNayar)
    transform, white = mi.ScalarTransform4f, {"type": "ref", "id": "white"}
    turn = transform().rotate([0, 0, 1], 46.3)
    # Mitsuba's rows lie on the poles. Rows twice as dense fall on every texel's centre.
    doubled = np.concatenate([radiance[:1], radiance.repeat(2, axis=0), radiance[-1:]])
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 6, "rr_depth": 7},
        "white": {"type": "oren_nayar"},
        "camera": {
            "type": "perspective",
            "fov": np.degrees(2 * np.arctan(128 / 355.56)),
            "to_world": transform().look_at([0, 0, 0.54], [0, 0, 0], [1, 0, 0]),
            "film": {"type": "hdrfilm", "width": 32, "height": 32, "rfilter": {"type": "box"}},
            "sampler": {"type": "multijitter"},
        },
        "map": {
            "type": "envmap",
            "bitmap": mi.Bitmap((doubled[:-1] + doubled[1:]) / 2),
            "to_world": transform([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
        },
        "ground": {"type": "rectangle", "to_world": turn.translate([0, 0, 1e-4]).scale(0.3)},
    }
    scene["ground"]["bsdf"] = white
    for x, y in np.ndindex(3, 3):
        centre = turn @ mi.ScalarPoint3f(0.1 * (x - 1), 0.1 * (y - 1), 0.035)
        scene[f"ball{x}{y}"] = {"type": "sphere", "center": centre, "radius": 0.0349, "bsdf": white}
    return np.array(mi.render(mi.load_dict(scene), spp=4096))


def room():
    """A window, three lamps and a bright floor."""
    lamps = sum(sun(*place, flux=1.5, rows=64)[0] for place in ((65, 10), (35, -100), (15, 150)))
    window = sun(10, 70, flux=4, diameter_deg=30, rows=64)[0]
    floor = texels(64)[0][..., 1] < 0
    return rgb(lamps + window + 0.1 + 2 * floor)


@pytest.mark.usefixtures("jit")
@pytest.mark.parametrize("light", [lambda: cloudy(elevation_deg=25).radiance, room])
def test_the_array_matches_stock_mitsuba(light):
    radiance = light()
    with using(choose_variant("auto")):
        expected = stock_mitsuba(radiance)
    picture = render_array(radiance).reshape(32, 8, 32, 8, 3).mean(axis=(1, 3))
    assert picture.mean() == pytest.approx(expected.mean(), rel=0.005)
    # Most of this is Mitsuba's noise.
    assert np.sqrt(np.mean((picture - expected) ** 2)) < 0.02 * expected.mean()
