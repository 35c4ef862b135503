import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iblrender.sky import Sky
from iblrender.sky.degrade import rotate
from iblrender.sky.projections import dome_directions, dome_solid_angles
from iblrender.sky.sun import brightest_cap

CAP_SR = 2 * np.pi * (1 - np.cos(np.radians(2.5)))


def degrees_from(direction, rows=128):
    u, v = (np.arange(4 * rows) + 0.5) / (4 * rows), (np.arange(rows)[:, None] + 0.5) / rows
    return degrees_between(dome_directions(u, v), direction)


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(a @ b, -1, 1)))


@pytest.mark.parametrize("rows", [32, 256])
@given(row=st.floats(0, 1), col=st.floats(0, 1))
def test_a_one_texel_sun_is_found_whole(rows, row, col):
    row, col = round(row * (rows - 1)), round(col * (4 * rows - 1))
    radiance = np.zeros((rows, 4 * rows))
    radiance[row, col] = 1e5
    cap = brightest_cap(Sky(radiance, "skylatlong"))
    assert cap.flux == pytest.approx(1e5 * dome_solid_angles(*radiance.shape)[row, 0], rel=1e-3)
    assert cap.is_sun
    expected = dome_directions((col + 0.5) / (4 * rows), (row + 0.5) / rows)
    assert degrees_between(cap.direction, expected) < 0.01


@pytest.mark.parametrize("rows", [32, 128])
@pytest.mark.parametrize(("u", "v"), [(0.3, 0.5), (0.0, 0.6), (0.7, 0.0), (0.999, 0.1)])
@pytest.mark.parametrize("radius_deg", [8, 30])
def test_a_clipped_sun_is_at_the_middle_of_its_plateau(rows, u, v, radius_deg):
    sun = dome_directions(u, v)
    radiance = 1 / np.maximum(degrees_from(sun, rows), radius_deg) ** 2
    cap = brightest_cap(Sky(radiance, "skylatlong"))
    assert degrees_between(cap.direction, sun) < 0.5
    assert cap.flux == pytest.approx(CAP_SR / radius_deg**2, rel=0.005)


def test_a_clipped_cloud_does_not_pull_the_sun_off_its_plateau():
    sun, cloud = dome_directions(0.0, 0.5), dome_directions(0.4, 0.7)
    radiance = 0.1 + ((degrees_from(sun) < 12) | (degrees_from(cloud) < 10))
    assert degrees_between(brightest_cap(Sky(radiance, "skylatlong")).direction, sun) < 0.5


def test_a_wide_sun_beats_a_brighter_lamp():
    sun = dome_directions(0.6, 0.4)
    radiance = 100.0 * (degrees_from(sun) < 2)
    radiance[100, 20] = 1000
    assert degrees_between(brightest_cap(Sky(radiance, "skylatlong")).direction, sun) < 0.2


def test_a_uniform_sky_has_no_sun():
    cap = brightest_cap(Sky(np.ones((64, 128))))
    assert cap.share == pytest.approx(CAP_SR / (2 * np.pi), rel=0.005)
    assert not cap.is_sun


@pytest.mark.parametrize("shape", [(1, 1), (2, 4), (8, 16)])
def test_a_tiny_sky_still_has_a_cap(shape):
    assert 0 < brightest_cap(Sky(np.random.default_rng(0).random(shape), "latlong")).share < 0.01


@pytest.mark.parametrize("columns", [1, 37, 64])
def test_turning_the_sky_only_turns_the_cap(columns):
    sky = Sky(np.random.default_rng(0).random((32, 128)) ** 8, "skylatlong")
    before, after = brightest_cap(sky), brightest_cap(rotate(sky, 360 * columns / 128))
    assert after.flux == pytest.approx(before.flux, rel=1e-5)
    turned = complex(*before.direction[::2]) * np.exp(2j * np.pi * columns / 128)
    assert complex(*after.direction[::2]) == pytest.approx(turned, abs=1e-5)
