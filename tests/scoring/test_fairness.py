"""No way to win but to light better."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cloudy, degrees_between, real_skies, sun, sunny

from iblrender import Sky, compare, score
from iblrender.sky.degrade import change_sun, clip, expose, rotate
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.resample import matching_height, resample

pytestmark = pytest.mark.usefixtures("jit")
few = settings(max_examples=4)
skies = st.builds(
    cloudy,
    st.integers(0, 99),
    elevation_deg=st.floats(20, 65),
    azimuth_deg=st.floats(0, 360),
    flux=st.floats(4, 20),
)
FAULTS = {
    "smear": lambda sky: [change_sun(sky, diameter_deg=size) for size in (4, 10, 20, 40)],
    "shift": lambda sky: [change_sun(sky, shift_deg=arc) for arc in (1, 3, 8, 20)],
    "clipping": lambda sky: [clip(sky, 2 ** (sky.ev - stops)) for stops in (0.3, 1, 2, 4)],
    "coarseness": lambda sky: [resample(sky, "skylatlong", rows) for rows in (32, 16, 4, 1)],
}


def errors(truth, candidates):
    methods = {str(number): [sky] for number, sky in enumerate(candidates)}
    return score([truth], methods, diagnose=False).scores["lighting.rms_ev"].to_numpy()


@few
@given(skies, st.floats(0.05, 12))
def test_exposure_off_by_k_costs_about_k(sky, k):
    assert errors(sky, [expose(sky, k), expose(sky, -k)]) == pytest.approx([k, k], rel=0.08)


@pytest.mark.parametrize("fault", FAULTS)
@few
@given(sky=skies)
def test_the_error_grows_with_each_fault(fault, sky):
    assert all(np.diff(errors(sky, FAULTS[fault](sky)), prepend=0) > 0)


def test_on_real_skies_a_moved_sun_beats_a_deleted_one_however_that_is_exposed(data):
    for number, (row, sky) in enumerate(real_skies(data, "sunny")):
        sky = rotate(sky, 67.5 * number)
        deleted = change_sun(sky, gain=0)
        lost_ev = np.log2(sky.irradiance_rgb[1] / deleted.irradiance_rgb[1])
        made_good = [expose(deleted, share * lost_ev) for share in (0, 0.8, 0.9, 1)]
        moved, *others = errors(sky, [change_sun(sky, shift_deg=10), *made_good])
        assert moved < min(others), row["file"]


def test_the_known_ways_to_cheat_lose():
    truths = [cloudy(seed, elevation_deg=25 + 10 * seed) for seed in range(4)]
    spoil = {
        "dim": lambda sky: expose(sky, -0.1),
        "smeared": lambda sky: change_sun(sky, diameter_deg=40),
        "tiny": lambda sky: resample(sky, "skylatlong", 4),
        "bright": lambda sky: expose(sky, 10),
        "black": lambda sky: expose(sky, -20),
    }
    methods = {name: list(map(fault, truths)) for name, fault in spoil.items()}
    methods["flaky"] = [truths[0], *[np.full((8, 16, 3), np.nan)] * 3]
    summary = score(truths, methods, diagnose=False).summary
    order = list(summary["methods"])
    assert (order[0], order[-3:]) == ("dim", ["bright", "black", "flaky"])
    assert all("flaky" not in best for best in summary["best"].values())
    tiny = summary["methods"]["tiny"]["metrics"]
    assert tiny["sky.ev_ratio"]["mean"] < 0.6
    assert min(tiny["sky.ldr_l1"]["mean"], tiny["sky.hdr_l1"]["mean"]) > 0.02


@few
@given(st.lists(skies, min_size=3, max_size=3))
def test_adding_a_method_changes_no_other(truths):
    ours = [change_sun(sky, shift_deg=5) for sky in truths]
    rival = [resample(truths[0], "skylatlong", 4), np.zeros((4, 8, 3)), truths[2]]
    alone, beside = (
        score(truths, methods, scenes=["sphere", "shadow"]).summary["methods"]["ours"]
        for methods in ({"ours": ours}, {"rival": rival, "ours": ours})
    )
    assert alone == beside


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_a_projection_costs_no_range_and_hides_no_smear(projection):
    truth = sunny(rows=128)
    smeared = change_sun(truth, diameter_deg=8)
    height = matching_height(truth, projection)
    copy, spoiled, direct = (
        compare(truth, sky, scenes=[])["sky.ev_diff"]
        for sky in (
            resample(truth, projection, height),
            resample(smeared, projection, height),
            smeared,
        )
    )
    assert copy == pytest.approx(0, abs=0.01)
    assert spoiled == pytest.approx(direct, abs=0.4)


@pytest.mark.parametrize("apart_deg", [8, 25, 80])
def test_two_suns_are_weighed_by_their_light(apart_deg):
    (first, here), (second, there) = (sun(40, azimuth, rows=128) for azimuth in (0, apart_deg))
    truth = Sky(6 * first + 0.2)
    measured = [
        compare(truth, Sky(6 * ((1 - share) * first + share * second) + 0.2), scenes=["shadow"])
        for share in (0.495, 0.505)
    ]
    halfway = degrees_between(here, there) / 2
    assert [s["shadow.direction_deg"] for s in measured] == pytest.approx([halfway] * 2, rel=0.06)


def test_a_sky_with_two_shadows_has_no_direction_error_against_itself():
    lamps = Sky(sun(40, 0, flux=6)[0] + sun(30, 120, flux=3)[0] + 0.2)
    assert compare(lamps, lamps, scenes=["shadow"])["shadow.direction_deg"] == pytest.approx(0)
