"""Users' scenes of every kind against stock Mitsuba, and `relight`'s check of itself."""

import numpy as np
import pytest
from random_scenes import (
    bsdf,
    element,
    floor,
    gaps_from_stock,
    placed,
    random_case,
    room,
    scene,
    unload_scenes,
)
from support import ball, diffuse, sun, sunny

from iblrender import InputError, Sky, render
from iblrender.engines import plan_scenes, stock_render
from iblrender.engines.relight.engine import RelightEngine
from iblrender.lighting import Light
from iblrender.scene import find_scene
from iblrender.settings import Settings

GLASS, MIRROR = bsdf("dielectric"), bsdf("conductor")
OUTSIDE, INSIDE = ((0, 4, 6), (0, 0.5, 0)), ((0, 1.6, -1.5), (0, 1, 2))
WIDE_SUN = sunny(35, 170, diameter_deg=25, rows=64)


@pytest.fixture(autouse=True)
def _one_scene_at_a_time(jit):
    unload_scenes()


def write(folder, shapes, view=OUTSIDE, **how):
    path = folder / "own.xml"
    path.write_text(scene(floor(diffuse(0.4)) + shapes, *view, **how))
    return path


def instanced(shape):
    place = element("shape", "instance", '<ref id="group"/>', placed(at=(0.5, 0, 0)))
    return f'<shape type="shapegroup" id="group">{shape}</shape>{place}'


def pane(material):
    return element("shape", "rectangle", placed((2.5, 1.5, 1), (0, 1.5, -1)), material)


def plan(path):
    return plan_scenes([find_scene(path)], Settings())[1][0]


@pytest.mark.parametrize(
    ("shapes", "how"),
    [
        pytest.param(instanced(ball(GLASS)) + ball(MIRROR, "-2, 1, 0"), {}, id="instances"),
        pytest.param(
            instanced(ball(bsdf("roughconductor")) + ball(MIRROR, "-2, 0.3, 0", 0.3)),
            {},
            id="gloss and a mirror in one group",
        ),
        pytest.param(pane(bsdf("twosided", MIRROR, diffuse(0.3))), {}, id="backed mirror"),
        pytest.param(
            pane(bsdf("mask", diffuse(0.5), opacity=0.3)),
            {"view": ((0, 1, -4), (0, 1.5, 0))},
            id="sky behind a mask",
        ),
    ],
)
def test_path_agrees_with_stock(tmp_path, shapes, how):
    path = write(tmp_path, shapes, **how)
    (found,) = gaps_from_stock(path, WIDE_SUN, ["path"])
    assert found.standard_error < 0.003
    assert abs(found.gap) < 0.01


@pytest.mark.parametrize("max_depth", [-1, 5])
def test_path_follows_light_through_a_glazed_room(tmp_path, max_depth):
    path = write(tmp_path, room(diffuse(0.8), 2.4, GLASS), INSIDE, max_depth=max_depth)
    sky = sunny(25, 10, diameter_deg=40, rows=64)
    (found,) = gaps_from_stock(path, sky, ["path"], spp=256)
    assert found.standard_error < 0.007
    assert not found.is_miss


@pytest.mark.slow
def test_a_glazed_room_is_left_to_path(tmp_path):
    path = write(tmp_path, room(diffuse(0.8), 2.4, GLASS), INSIDE)
    with pytest.raises(InputError, match="room holds mirrors or glass"):
        render(WIDE_SUN, path, engine="relight")
    assert plan(path).engine == "path"


def test_a_mask_lets_through_its_share_of_a_sharp_sun(tmp_path):
    """No camera path finds it. The roof is far larger than the view, and black beneath."""
    cover = placed((300, 300, 1), (0, 9, 0), tilt=90)
    roof = element("shape", "rectangle", cover, bsdf("mask", diffuse(0), opacity=0.25))
    path = write(tmp_path, roof, ((0, 5, 1), (0, 0, 0)))
    radiance, towards = sun(60)
    lit = 0.4 / np.pi * towards[1] / np.linalg.norm(towards)
    picture = render(Sky(radiance), path, spp=4096)  # at 128 its mean has 2.5% of noise
    assert picture.image.mean() == pytest.approx(0.75 * lit, rel=0.01)
    assert stock_render(Light(Sky(radiance)), find_scene(path), Settings(spp=8)).untrusted


@pytest.mark.parametrize("seed", [2, 54, 55])
@pytest.mark.slow
def test_a_random_scene_agrees_with_stock(tmp_path, seed):
    gaps = gaps_from_stock(*random_case(seed, tmp_path), spp=128, stock_spp=512)
    assert [gap for gap in gaps if gap.is_miss or gap.standard_error > 0.01] == []


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        (instanced(ball(bsdf("roughdielectric"))), "roughdielectric"),
        (pane(bsdf("twosided", MIRROR, diffuse(0.3))), "twosided"),
        (
            ball(bsdf("twosided", bsdf("normalmap", diffuse(0.5), normalmap=[0.6, 0.5, 1]))),
            "normal",
        ),
        (pane(bsdf("thindielectric")), "thindielectric"),
    ],
)
def test_a_material_is_found_wherever_it_is_nested(tmp_path, shapes, cause):
    with pytest.raises(InputError, match=cause):
        render(WIDE_SUN, write(tmp_path, shapes), engine="relight")


def test_bumpy_glass_under_a_sharp_sun_is_not_trusted(tmp_path):
    path = write(tmp_path, ball(bsdf("normalmap", GLASS, normalmap=[0.6, 0.5, 1])))
    assert "bump-mapped" in render(sunny(rows=64), path, spp=8).untrusted
    (found,) = gaps_from_stock(path, WIDE_SUN, ["path"], spp=128, stock_spp=512)
    assert abs(found.gap) < 0.01


@pytest.mark.slow
def test_path_brings_the_sun_off_rough_metal_without_fireflies(tmp_path):
    path = write(tmp_path, ball(bsdf("roughconductor", alpha=0.05)), ((0, 7, 2), (0, 0, 0)))
    sky = sunny(30, rows=128)
    ours = render(sky, path, engine="path", spp=256)
    stock = stock_render(Light(sky), find_scene(path), Settings(spp=256))
    on_floor = np.abs(ours.layout.albedo[..., 0] - 0.4) < 1e-3
    specks = [np.std(each.half_difference[on_floor]) for each in (ours, stock)]
    assert specks[0] < 0.25 * specks[1]
    (found,) = gaps_from_stock(path, sky, ["path"], stock_spp=4096)
    assert abs(found.gap) < 0.005


@pytest.mark.slow
def test_relight_bounces_the_sun_from_where_it_lands(tmp_path):
    """A sun that turns within one sky cell moves its spot from the floor onto a black ball."""
    path = write(
        tmp_path,
        room(diffuse(0.7), 0.3, in_roof=True) + ball(diffuse(0), "0, 0.3, 1.5", 0.3),
        INSIDE,
    )
    skies = [Sky(sun(61, azimuth_deg, rows=256)[0]) for azimuth_deg in (8.5, 14.5)]
    on_ball, on_floor = (render(sky, path, engine="relight").image.mean() for sky in skies)
    assert on_ball < 0.8 * on_floor
    for sky in skies:
        (found,) = gaps_from_stock(path, sky, ["relight"])
        assert found.standard_error < 0.02
        assert not found.is_miss


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: 1.02 * image, "mean is 2.0% off"),
        (lambda image: np.roll(image, 2, axis=1), r"picture is [\d.]+% off"),
    ],
)
def test_a_planted_fault_trips_the_self_check(tmp_path, monkeypatch, spoil, cause):
    unused = '<bsdf type="roughplastic" id="spare"/>'  # which is no obstacle
    path = write(tmp_path, ball(diffuse(0.6)) + unused, ((0, 7, 2), (0, 0, 0)), max_depth=2)
    monkeypatch.setenv("IBLRENDER_CACHE_DIR", str(tmp_path / "sound"))
    assert plan(path).engine == "relight"
    assert plan(path).self_check_error < 0.01

    unload_scenes()
    (stored,) = (tmp_path / "sound").glob("traced-check-*")
    stored.unlink()
    sound = RelightEngine._picture
    monkeypatch.setattr(RelightEngine, "_picture", lambda *given: spoil(sound(*given)))
    picture = render(WIDE_SUN, path, spp=8)
    assert picture.engine == "path"
    assert "self-check" in picture.notes[0]

    # The verdict is stored: it stands in a new process, without the fault.
    monkeypatch.setattr(RelightEngine, "_picture", sound)
    unload_scenes()
    assert plan(path).self_check_error > 0.015
    with pytest.raises(InputError, match=f"{cause}.*--engine path"):
        render(WIDE_SUN, path, engine="relight")
