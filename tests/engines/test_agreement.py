"""The engines against each other, and the path engine against its own stated noise."""

import numpy as np
import pytest
from support import METRICS, ball, cloudy, diffuse, ground, scene_xml, sun, sunny

from iblrender import InputError, Sky, compare, render
from iblrender.lighting import Light
from iblrender.lighting.probes.shadow import matte_at
from iblrender.rendered import image_error
from iblrender.sky.degrade import change_sun, clip, colour_cast

pytestmark = pytest.mark.usefixtures("jit")


def disagreements(relit, traced):
    allowed = {
        name: 4 * traced.standard_errors.get(name, 0) + METRICS[name].engine_bound(relit[name])
        for name in relit
    }
    return [name for name in relit if abs(relit[name] - traced[name]) > allowed[name] + 1e-9]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda sky: clip(sky, 16),
        lambda sky: change_sun(colour_cast(sky, (1.1, 1, 0.9)), diameter_deg=8, shift_deg=5),
    ],
)
@pytest.mark.slow
def test_every_metric_agrees_within_noise_and_the_stated_bound(spoil):
    truth = cloudy()
    relit, traced = (compare(truth, spoil(truth), engine=e, spp=32) for e in ("relight", "path"))
    assert relit.reasons == traced.reasons
    assert disagreements(relit, traced) == []
    # Its twin: a tenth of a stop would not have passed.
    brighter = compare(truth, Sky(1.07 * spoil(truth).radiance), engine="relight")
    assert "sphere.illumination_ev" in disagreements(brighter, traced)


def test_the_standard_errors_are_those_of_other_seeds():
    truth, how = cloudy(), {"engine": "path", "scenes": ["sphere"], "resolution": 32, "spp": 32}
    runs = [compare(truth, cloudy(1, azimuth_deg=90), seed=seed, **how) for seed in range(16)]
    for name in "sphere.illumination_ev", "sphere.nrmse", "sphere.rms_ev":
        stated = np.mean([run.standard_errors[name] for run in runs])
        assert 0.4 < np.std([run[name] for run in runs], ddof=1) / stated < 2, name


@pytest.mark.slow
def test_path_gives_every_rendered_metric_a_standard_error():
    scores = compare(cloudy(), cloudy(1), engine="path", resolution=32, spp=32)
    assert set(scores.standard_errors) == {name for name in scores if not name.startswith("sky.")}


def test_noise_does_not_inflate_the_error_of_a_faint_matte():
    truth = cloudy(elevation_deg=4, flux=20)
    pair = truth, change_sun(truth, shift_deg=3)
    relit, traced = (compare(*pair, scenes=["shadow"], engine=e) for e in ("relight", "path"))
    assert disagreements(relit, traced) == []


def test_noise_is_not_scored_as_error():
    # Another grid draws other samples from the same light.
    coarse = sunny(diameter_deg=20, rows=64)
    fine = Sky(coarse.radiance.repeat(2, 0).repeat(2, 1))
    how = {"engine": "path", "scenes": ["sphere"], "resolution": 64, "spp": 8}
    assert render(fine, "sphere", engine="path", resolution=64, spp=8).noise > 0.03
    assert compare(coarse, fine, **how)["sphere.nrmse"] < 0.01


@pytest.mark.parametrize("elevation_deg", [45, 65])
def test_the_probes_agree_with_the_rendered_matte(engine, elevation_deg):
    sky = sunny(elevation_deg, 90, diameter_deg=8)
    matte = render(sky, "shadow", **engine, spp=512).matte
    side, lighting = len(matte), Light(sky).redrawn[0].lighting
    places = (np.arange(side) + 0.5) / side * 14 - 7
    # A line across the shadow, beside that of the post.
    row = int(side / 2 + 0.45 / 14 * side)
    compared = []
    for column in np.flatnonzero(places < -1.3):
        to_ball = np.array([-places[column], 3.8637, -places[row]])
        distance = np.linalg.norm(to_ball)
        probe = matte_at(
            lighting, to_ball / distance, np.array([0, 1.0, 0]), np.arcsin(1 / distance)
        )
        compared.append((probe, matte[row, column]))
    probes, rendered = np.array(compared).T
    assert rendered.max() > 0.7
    assert np.abs(probes - rendered).mean() < 0.015
    assert probes.max() == pytest.approx(rendered.max(), abs=0.015)


MIRROR = '<bsdf type="conductor"><string name="material" value="Au"/></bsdf>'
CAMERA = (
    '<sensor type="perspective"><float name="fov" value="45"/><transform name="to_world">'
    '<lookat origin="3, 1.8, 6" target="0, 0.9, 0" up="0, 1, 0"/></transform>'
)
WALL = (
    '<shape type="cube"><transform name="to_world"><scale x="0.1" z="1.2"/>'
    '<translate x="-1.2" y="1"/>'
    f"</transform>{diffuse('0.8, 0.2, 0.1')}</shape>"
)
WIRE = (
    '<shape type="cylinder"><point name="p0" value="1.5, 0, -1"/>'
    '<point name="p1" value="1.5, 5, -1"/>'
    f'<float name="radius" value="0.02"/>{diffuse(0.1)}</shape>'
)


@pytest.mark.slow
def test_a_users_scene_is_relit(tmp_path):
    path = tmp_path / "yard.xml"
    shapes = ground(0.6) + WALL + WIRE + ball(MIRROR, "0.4, 0.7, 0.5", 0.7)
    path.write_text(scene_xml(shapes, side=48, sensor=CAMERA))
    sky = cloudy(azimuth_deg=60)
    relit, traced = render(sky, path), render(sky, path, engine="path", spp=2048)
    assert relit.engine == "relight"
    assert relit.image.mean() == pytest.approx(traced.image.mean(), rel=0.005)
    assert image_error(relit.image, traced.image) < 0.025
    scores = compare(sky, Sky(2 * sky.radiance), scenes=[path])
    own = [name for name in scores if not name.startswith(("sky.", "lighting."))]
    assert own == [
        f"yard.{m}" for m in ("illumination_ev", "nrmse", "si_nrmse", "rgb_angle_deg", "rms_ev")
    ]
    assert scores["yard.illumination_ev"] == pytest.approx(1, abs=1e-4)


def test_a_hidden_sky_and_direct_light_are_honoured(tmp_path, engine):
    path = tmp_path / "direct.xml"
    integrator = (
        '<integrator type="direct"><boolean name="hide_emitters" value="true"/></integrator>'
    )
    path.write_text(scene_xml(integrator + ground() + ball(diffuse(0.9)), sensor=CAMERA))
    image = render(Sky(np.ones((32, 64))), path, engine=engine["engine"]).image
    assert image[0].max() < 1e-3
    # Its middle is about upright, and sees half the sky. A bounce off the ground would add a third.
    assert image[15:17, 15:17].mean() == pytest.approx(0.9 * 0.5, rel=0.1)
    tinted = compare(
        cloudy(), colour_cast(cloudy(), (2, 1, 1)), scenes=[path], engine=engine["engine"]
    )
    assert tinted["direct.rgb_angle_deg"] > 17


def test_the_shadow_of_something_smaller_than_a_pixel_is_kept(tmp_path):
    path = tmp_path / "pebble.xml"
    path.write_text(scene_xml(ground() + ball(diffuse(0), "0, 12, -12", 0.1)))
    radiance, _ = sun(45, 0, rows=512)
    image = render(Sky(radiance), path).image[..., 1]
    lost = (1 - image / np.median(image)).sum() * (4 / 32) ** 2
    assert lost == pytest.approx(np.pi * 0.1**2 * 2**0.5, rel=0.1)


def test_where_relight_cannot_serve_path_does_and_says_so(tmp_path):
    frosted, polished = tmp_path / "frosted.xml", tmp_path / "polished.xml"
    frosted.write_text(scene_xml(ground() + ball('<bsdf type="roughdielectric"/>')))
    metal = '<bsdf type="roughconductor"><float name="alpha" value="0.02"/></bsdf>'
    polished.write_text(scene_xml(ground() + ball(metal)))
    for scene, cause in (frosted, "roughdielectric"), (polished, "nearly a mirror"):
        picture = render(sunny(rows=64), scene, spp=8)
        assert picture.engine == "path"
        assert cause in picture.notes[0]
        with pytest.raises(InputError, match=f"{cause}.*--engine path"):
            render(sunny(rows=64), scene, engine="relight")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot load it"),
        (scene_xml(ground())[:-20], "cannot load it"),
        (scene_xml('<emitter type="constant"/>'), "has an emitter"),
        ('<scene version="3.0.0"/>', "0 sensors"),
        (scene_xml('<shape type="obj"><string name="filename" value="no.obj"/></shape>'), "no.obj"),
    ],
)
def test_a_bad_scene_is_refused_in_one_line(tmp_path, text, cause):
    (tmp_path / "bad.xml").write_text(text)
    with pytest.raises(InputError, match=rf"^[^\n]*bad.xml: [^\n]*{cause}[^\n]*$"):
        render(sunny(rows=64), tmp_path / "bad.xml")
