import numpy as np
import pytest
from support import cli, cloudy, degrees_between, save, sunny

from iblrender import InputError, read_sky
from iblrender.sky import degrade
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap


@pytest.fixture(params=["latlong", "skyangular", "cube"])
def sky(request):
    return resample(sunny(flux=6, sky=0.4), request.param, 256)


def test_a_gain_scales_the_sun_alone(sky):
    assert degrade.change_sun(sky, gain=0.25).illumination == pytest.approx(
        0.8 * np.pi + 1.5, rel=1e-3
    )


@pytest.mark.parametrize("diameter_deg", [0.1, 10, 120])
def test_a_wider_sun_keeps_its_flux(sky, diameter_deg):
    wider = degrade.change_sun(sky, diameter_deg=diameter_deg)
    assert wider.illumination == pytest.approx(sky.illumination, rel=1e-4)
    if diameter_deg == 10:
        disc = 6 / (2 * np.pi * (1 - np.cos(np.radians(5))))
        assert np.median(wider.radiance[wider.radiance > disc / 2]) == pytest.approx(disc, rel=0.03)


@pytest.mark.parametrize("shift_deg", [2, -40, 100])
def test_a_shift_is_an_arc(sky, shift_deg):
    start = sky if shift_deg < 90 else sunny(80)
    shift_deg = min(shift_deg, 50)
    moved = degrade.change_sun(start, shift_deg=shift_deg)
    arc = degrees_between(brightest_cap(start).direction, brightest_cap(moved).direction)
    assert arc == pytest.approx(abs(shift_deg), abs=0.4)
    assert moved.illumination == pytest.approx(start.illumination, rel=1e-4)


def test_a_clip_keeps_colour():
    sky = cloudy()
    peak = np.unravel_index(sky.radiance[..., 1].argmax(), sky.grid.shape)
    clipped = degrade.clip(sky, 10)
    assert clipped.dome_luminance.max() == pytest.approx(10)
    assert np.ptp(clipped.radiance[peak] / sky.radiance[peak]) < 1e-8


def test_a_sky_with_no_sun_has_none_to_change():
    with pytest.raises(InputError, match="has no sun"):
        degrade.change_sun(cloudy(flux=0), gain=2)


def test_the_verb(here):
    sky = read_sky(save("a.exr", cloudy(rows=32)))
    assert (
        cli(
            "degrade", "a.exr", "b.exr", "--exposure", 1, "--bgr", "--rotate", 90, "--gamma", 2
        ).exit_code
        == 0
    )
    expected = np.sqrt(2 * np.roll(sky.radiance, 16, axis=1)[..., ::-1])
    np.testing.assert_allclose(read_sky("b.exr").radiance, expected, rtol=1e-5)
    for arguments, cause in (
        (["a.exr", "--clip", 1], "is the input"),
        (["c.exr", "--clip", 0], "above 0"),
    ):
        refused = cli("degrade", "a.exr", *arguments)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)
    np.testing.assert_array_equal(read_sky("a.exr").radiance, sky.radiance)
