"""Each planted fault is named, and a faithful copy is never accused."""

import pytest
from scipy.ndimage import gaussian_filter
from support import cloudy, real_skies

from iblrender import Sky
from iblrender.lighting import Light
from iblrender.metrics.comparison import Comparison
from iblrender.parametric import fit_sky
from iblrender.scoring import diagnosis
from iblrender.sky import degrade
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.resample import matching_height, resample
from iblrender.sky.sun import brightest_cap

WHOLE_SKY = {
    "exposure": [lambda s: degrade.expose(s, 0.5), lambda s: degrade.expose(s, -3)],
    "turned": [
        lambda s: degrade.rotate(s, 90),
        lambda s: degrade.rotate(s, 180),
        lambda s: degrade.rotate(s, -23),
    ],
    "mirrored": [degrade.mirror, lambda s: degrade.rotate(degrade.mirror(s), 90)],
    "upside down": [degrade.flip],
    "gamma": [degrade.gamma_encode],
    "swapped": [degrade.swap_red_and_blue],
    "cast": [lambda s: degrade.colour_cast(s, (1.25, 1, 0.8))],
    "dead channel": [lambda s: degrade.colour_cast(s, (1, 1, 0))],
    "coarse grid": [lambda s: resample(s, "skylatlong", 32)],
}
SUN = {
    "clipped": [lambda s: degrade.clip(s, 2 ** (s.ev - 3)), lambda s: degrade.clip(s, 16)],
    "wide sun": [
        lambda s: degrade.change_sun(s, diameter_deg=5),
        lambda s: degrade.change_sun(s, diameter_deg=15),
    ],
    "misplaced sun": [
        lambda s: degrade.change_sun(s, shift_deg=3),
        lambda s: degrade.change_sun(s, shift_deg=-30),
    ],
    "weak sun": [lambda s: degrade.change_sun(s, gain=0.5)],
    "strong sun": [lambda s: degrade.change_sun(s, gain=2)],
}


def diagnose(reference, candidate):
    return diagnosis.diagnose(Comparison(Light(reference), Light(candidate)))


def kinds(reference, candidate):
    return [finding.kind for finding in diagnose(reference, candidate)]


@pytest.mark.parametrize("kind", [*WHOLE_SKY, *SUN])
def test_a_planted_fault_is_named_alone(kind):
    # A sun of one texel is the same clipped as dimmed.
    sky = Sky(gaussian_filter(cloudy(rows=512).radiance, (0.7, 0.7, 0)))
    for spoil in (WHOLE_SKY | SUN)[kind]:
        assert kinds(sky, spoil(sky)) == [kind]


def test_the_evidence_is_right():
    sky = cloudy(rows=256)
    clipped = degrade.clip(sky, 2**12)
    missing = 1 - clipped.illumination / sky.illumination
    assert (
        diagnose(sky, clipped)[0].text
        == f"sun clipped at 12.0 EV: {missing:.0%} of the light is missing"
    )
    assert diagnose(sky, degrade.expose(sky, 2))[0].option == "--exposure LABEL=-2.00"
    assert diagnose(sky, degrade.rotate(sky, 90))[0].option == "--rotate LABEL=-90.0"


def test_faults_are_named_on_real_skies(data):
    wrong = {}
    for row, sky in real_skies(data):
        sky = degrade.rotate(sky, 45 * (len(row["file"]) % 8))
        for kind, spoils in (WHOLE_SKY | (SUN if brightest_cap(sky).is_sun else {})).items():
            for spoil in spoils:
                named = kinds(sky, spoil(sky))
                wrong.setdefault(kind, []).append(None if named == [kind] else (row["file"], named))
    mistakes = {kind: [case for case in cases if case] for kind, cases in wrong.items()}
    print(f"{sum(map(len, mistakes.values()))} mistakes in {sum(map(len, wrong.values()))}")
    assert {k: own for k, own in mistakes.items() if len(own) > 0.05 * len(wrong[k])} == {}


def test_a_faithful_copy_is_never_accused(data):
    skies = real_skies(data)
    for projection in PROJECTIONS:
        height = matching_height(skies[0][1], projection) // 8 * 4
        for row, sky in skies:
            named = kinds(
                sky, sky if projection == "latlong" else resample(sky, projection, height)
            )
            assert set(named) <= {"coarse grid"}, (row["file"], projection)


def test_a_fitted_sky_is_accused_of_no_fault_of_the_whole_map(data):
    for row, sky in real_skies(data, "sunny"):
        pair = Comparison(Light(sky), Light(fit_sky(sky, "hosek")))
        assert pair.candidate.cap.flux == pytest.approx(pair.reference.cap.flux, rel=0.02)
        named = {finding.kind for finding in diagnosis.diagnose(pair)}
        assert not named & {*WHOLE_SKY, "weak sun", "strong sun"} - {"coarse grid"}, row["file"]


def test_a_sun_behind_a_cloud_is_not_called_clipped(data):
    skies = {
        row["file"].partition("_1k")[0]: sky for row, sky in real_skies(data, "sunny", "partly")
    }
    assert "clipped" not in kinds(
        skies["kloofendal_43d_clear_puresky"], skies["aristea_wreck_puresky"]
    )
