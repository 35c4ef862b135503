"""Scores whose values are known beforehand, on every engine."""

import math

import numpy as np
import pytest
from support import cloudy, degrees_between, direction, overcast, real_skies, sun, sunny

from iblrender import Sky, compare, read_sky
from iblrender.metrics import pixels
from iblrender.sky.degrade import change_sun, clip, expose, rotate
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.resample import resample

LIGHT = ["sphere.illumination_ev", "panels.illumination_ev", "glass.transmission_ev", "sky.sun_ev"]
SHADOW = [
    "shadow.depth_ev",
    "shadow.facing_depth_ev",
    "shadow.direction_deg",
    "shadow.softness_deg",
]
SCALE_FREE = ["sphere.si_nrmse", "sphere.rgb_angle_deg", "shadow.rmse", "glass.caustic_ev", *SHADOW]


def shadows(reference, candidate, engine):
    return compare(reference, candidate, scenes=["shadow"], **engine, spp=32)


def test_a_sky_against_itself_is_ideal(engine):
    scores = compare(cloudy(), cloudy(), **engine)
    assert len(scores) == 25
    ideals = {name: float(name.endswith("_ratio")) for name in scores}
    assert dict(scores) == pytest.approx(ideals, abs=1e-5)


@pytest.mark.parametrize("ev", [math.log2(0.01), 3])
def test_exposure_is_an_error_of_illumination_alone(engine, ev):
    scores = compare(cloudy(), expose(cloudy(), ev), **engine)
    assert [scores[name] for name in [*LIGHT, "sky.ev_diff"]] == pytest.approx([ev] * 5, abs=1e-3)
    assert scores["sky.illumination_ratio"] == pytest.approx(2**ev, rel=1e-5)
    assert [scores[name] for name in SCALE_FREE] == pytest.approx([0] * 8, abs=2e-3)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ((5, 0), (5, 10)),
        ((5, 170), (12, 190)),
        ((30, 0), (33, 0)),
        ((60, 90), (45, 200)),
        ((85, 0), (85, 180)),
    ],
)
def test_a_moved_sun_turns_the_shadow_by_that_angle(engine, start, end):
    scores = shadows(sunny(*start), sunny(*end), engine)
    expected = degrees_between(direction(*start), direction(*end))
    assert scores["shadow.direction_deg"] == pytest.approx(expected, abs=1)
    assert scores["sky.sun_angle_deg"] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("elevation_deg", [20, 45, 85])
@pytest.mark.parametrize("gain", [0.8, 0.25])
def test_a_dimmed_sun_gives_the_closed_form_depth(engine, elevation_deg, gain):
    height, cap = sun(elevation_deg)[1][1], np.pi * np.sin(np.radians(15)) ** 2

    def depths_ev(flux):
        level = (0.4 * np.pi + flux * height) / (0.4 * (np.pi - cap * height))
        seen = np.pi * (1 + height) / 2
        return np.log2([level, (0.4 * seen + flux) / (0.4 * (seen - cap))])

    scores = shadows(sunny(elevation_deg), sunny(elevation_deg, flux=6 * gain), engine)
    measured = [scores["shadow.depth_ev"], scores["shadow.facing_depth_ev"]]
    assert measured == pytest.approx(depths_ev(6 * gain) - depths_ev(6), abs=0.03)


def test_a_wider_sun_is_softer_and_no_darker(engine):
    discs = {size: sunny(diameter_deg=size, rows=512) for size in (0.5, 2, 5, 10, 20)}
    scores = compare(discs[2], discs[10], scenes=["sphere", "shadow"], **engine)
    assert scores["shadow.softness_deg"] == pytest.approx(8, abs=1.5)
    assert abs(scores["sphere.illumination_ev"]) < 0.05
    softness = [shadows(discs[0.5], disc, engine)["shadow.softness_deg"] for disc in discs.values()]
    assert all(np.diff(softness) > 1)


def test_overcast_has_no_shadow_direction(engine):
    scores = shadows(overcast(), overcast(), engine)
    assert math.isnan(scores["shadow.direction_deg"])
    assert "no distinct shadow" in scores.reasons["shadow.direction_deg"]
    assert (scores.shadow, scores["shadow.depth_ev"]) == ("neither", 0)
    assert shadows(overcast(), sunny(), engine).shadow == "spurious"


def test_a_lost_sun_is_a_missed_shadow(engine):
    scores = shadows(sunny(), sunny(flux=0), engine)
    assert scores.shadow == "missed"
    assert scores.reasons["shadow.direction_deg"].startswith("missed shadow")
    assert scores["shadow.depth_ev"] < -2


def test_two_like_suns_leave_direction_undefined(engine):
    twins = Sky(sun(40, 0, flux=6)[0] + sun(40, 120, flux=5.5)[0] + 0.2)
    assert "two shadows" in shadows(twins, sunny(), engine).reasons["shadow.direction_deg"]


@pytest.mark.slow
def test_scores_are_fair_round_the_compass(engine):
    truth = cloudy(elevation_deg=25)
    spoiled = change_sun(cloudy(1, elevation_deg=25), gain=0.6, diameter_deg=8, shift_deg=12)
    upright = compare(truth, spoiled, **engine)
    for columns in 11, 32, 77:
        turned = compare(*(rotate(sky, columns * 360 / 256) for sky in (truth, spoiled)), **engine)
        for name in [*LIGHT, *SHADOW, "sphere.nrmse"]:
            floor = 0.5 if name.endswith("_deg") else 0.02 if name.endswith("_ev") else 0
            assert turned[name] == pytest.approx(upright[name], rel=0.05, abs=floor), name


def test_the_sky_metrics_follow_their_formulas():
    a, b = np.full((4, 8, 3), 0.25), np.full((4, 8, 3), 0.25)
    a[0, 0], b[0, 0], b[1] = 256.25, 16.25, 1.25
    scores = compare(Sky(a), Sky(b), scenes=[])
    assert scores["sky.ev_ratio"] == pytest.approx(4 / 8)
    assert scores["sky.ev_diff"] == pytest.approx(-4)
    assert scores["sky.hdr_l1"] == pytest.approx((240 + 8) / 16)
    assert scores["sky.ldr_l1"] == pytest.approx((1 - 0.25 ** (1 / 2.2)) / 2)
    top, band = np.pi / 4 * (1 - 0.5**0.5), 2 * np.pi * 0.5**0.5
    expected = (np.pi / 2 + 16 * top + band) / (np.pi / 2 + 256 * top)
    assert scores["sky.illumination_ratio"] == pytest.approx(expected)


def test_delta_e_of_greys_is_their_weighted_lightness_difference():
    greys = [np.full((1, 3), ((lightness + 16) / 116) ** 3) for lightness in (45, 55)]
    # CIEDE2000 weighs lightness by 1 at a mean of 50.
    assert pixels.delta_e(*greys, white=np.ones(3)) == pytest.approx(10, abs=0.01)


def test_a_coarse_copy_keeps_its_light_but_loses_range_and_casts_soft_shadows(engine):
    fine = sunny(rows=256)
    scores = shadows(fine, resample(fine, "skylatlong", 16), engine)
    assert scores["sky.illumination_ratio"] == pytest.approx(1, abs=1e-4)
    assert scores["sky.ev_diff"] == pytest.approx(-6, abs=0.1)  # the sun fills 64 texels
    assert scores["shadow.softness_deg"] > 3
    assert any("grids differ" in note for note in scores.notes)


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_a_real_sky_scores_as_itself_in_every_projection(data, jit, projection):
    original = rotate(read_sky(data / "skies/kloofendal_43d_clear_puresky_1k.hdr"), 135)
    copy = resample(original, projection, 256 if projection == "skylatlong" else 512)
    scores = compare(original, copy)
    assert all(abs(scores[name]) < 0.01 for name in LIGHT[:3])
    assert scores["shadow.direction_deg"] < 90 / copy.grid.texels_per_quadrant


def test_real_model_output_compares(data, engine):
    truth, predicted = (
        read_sky(data / f"model-output/diffusionlight_{side}_northcliff.exr")
        for side in ("gt", "pred")
    )
    scores = compare(truth, predicted, **engine)
    # Light on level panels follows from the texels alone.
    expected = math.log2(predicted.irradiance_rgb[1] / truth.irradiance_rgb[1])
    assert scores["panels.illumination_ev"] == pytest.approx(expected, abs=0.05)
    assert all(math.isfinite(scores[name]) or name in scores.reasons for name in scores)


def test_a_clipped_real_sun_fools_ldr_l1_and_nothing_else(data, jit):
    for row, sky in real_skies(data, "sunny"):
        scores = compare(sky, clip(sky, 16), scenes=["shadow"])
        assert scores["sky.ldr_l1"] < 1e-4, row["file"]
        assert scores["sky.illumination_ratio"] < 0.8
        assert scores["shadow.facing_depth_ev"] < -0.5
