"""Each planted fault is named, and a faithful copy is never accused."""

from itertools import cycle

import pytest
from check_diagnosis import GRID, SUN, WHOLE_SKY, planted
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

FAULTS = WHOLE_SKY | GRID | SUN


def diagnose(reference, candidate):
    return diagnosis.diagnose(Comparison(Light(reference), Light(candidate)))


def kinds(reference, candidate):
    return [finding.kind for finding in diagnose(reference, candidate)]


@pytest.mark.parametrize("kind", FAULTS)
def test_a_planted_fault_is_named_alone(kind):
    # A sun of one texel is the same clipped as dimmed.
    sky = Sky(gaussian_filter(cloudy(rows=512).radiance, (0.7, 0.7, 0)))
    for spoil in FAULTS[kind]:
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
    for number, (row, sky) in enumerate(real_skies(data)[::4]):
        named = planted(Light(degrade.rotate(sky, 135 * number)))
        assert [(kind, found) for kind, found in named if found != [kind]] == [], row["file"]


def test_a_faithful_copy_is_never_accused(data):
    for (row, sky), projection in zip(real_skies(data), cycle(PROJECTIONS)):
        copy = resample(sky, projection, matching_height(sky, projection) // 24 * 12)
        assert set(kinds(sky, copy)) <= {"coarse grid"}, (row["file"], projection)


def test_a_fitted_sky_is_accused_of_no_fault_of_the_whole_map(data):
    for row, sky in real_skies(data, "sunny"):
        pair = Comparison(Light(sky), Light(fit_sky(sky, "hosek")))
        assert pair.candidate.cap.flux == pytest.approx(pair.reference.cap.flux, rel=0.02)
        named = {finding.kind for finding in diagnosis.diagnose(pair)}
        assert not named & {*WHOLE_SKY, "weak sun", "strong sun"}, row["file"]


def test_a_sun_behind_a_cloud_is_not_called_clipped(data):
    skies = {
        row["file"].partition("_1k")[0]: sky for row, sky in real_skies(data, "sunny", "partly")
    }
    assert "clipped" not in kinds(
        skies["kloofendal_43d_clear_puresky"], skies["aristea_wreck_puresky"]
    )
