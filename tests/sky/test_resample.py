from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iblrender.base.errors import InputError
from iblrender.sky import Sky
from iblrender.sky.degrade import flip, mirror, rotate
from iblrender.sky.grid import grid_of
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.resample import resample
from iblrender.sky.transport import transport

# Seam, pole, horizon and rim, cube edges and a cube corner.
HARD_PLACES = [(0, 1, 1), (0, 1, 0), (0, 1e-3, 1), (1, 1e-3, 0), (1, 1, 0), (1, 0.3, -1), (1, 1, 1)]
HARD_PLACES += [(-1e-3, 0.5, 1), (0, 1e-3, -1), (-1, 1e-3, 1)]


def unit(vector):
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def directions(grid):
    row, col = np.indices(grid.shape)
    return grid.projection.directions((col + 0.5) / grid.width, (row + 0.5) / grid.height)


def one_texel_sun(grid, direction):
    radiance = np.zeros(grid.shape)
    radiance.flat[grid.index_at(unit(np.array([direction], float)))] = 1e5
    return Sky(radiance, grid.projection.name)


def centroid(sky):
    flux = sky.radiance[..., 0] * sky.grid.solid_angles
    return unit(np.einsum("hw,hwc->c", flux, directions(sky.grid)))


def angle(a, b):
    return np.arccos(np.clip(np.sum(a * b, axis=-1), -1, 1))


def texel_side(sky):
    """The longer side of the texel with the most flux. One on a disc's edge reaches the rim."""
    grid = sky.grid
    brightest = np.argmax(sky.radiance[..., 0] * grid.solid_angles)
    row, col = np.divmod(brightest, grid.width)

    def place(across, down):
        return (col + 0.5 + across) / grid.width, (row + 0.5 + down) / grid.height

    steps = np.array([[0.499, 0], [0, 0.499]])
    ends = [grid.projection.directions(*place(*half)) for half in (steps, -steps)]
    sides = angle(*ends)
    if grid.projection.aspect == (1, 1):
        u, v = place(*np.mgrid[-1:2, -1:2].reshape(2, -1))
        around = grid.projection.directions(u, v)
        sides = [*sides, *angle(around[~grid.projection.mask(u, v)], around[4])]
    return max(sides)


def assert_sun_survives(source, target, direction):
    before = one_texel_sun(source, direction)
    after = resample(before, target.projection.name, target.height)
    assert after.illumination == pytest.approx(before.illumination, rel=1e-4)
    assert angle(centroid(before), centroid(after)) < max(texel_side(before), texel_side(after))


@pytest.mark.parametrize(("source", "target"), list(product(PROJECTIONS, repeat=2)))
@pytest.mark.parametrize("heights", [(40, 24), (24, 40)])
def test_a_sun_in_a_hard_place_and_a_uniform_sky_survive(source, target, heights):
    source, target = grid_of(source, heights[0]), grid_of(target, heights[1])
    for direction in HARD_PLACES:
        assert_sun_survives(source, target, direction)
    uniform = transport(np.ones((*source.shape, 3), np.float32), source, target)
    assert np.abs(target.scored_texels(uniform) - 1).max() < 0.005


@pytest.mark.parametrize("source", PROJECTIONS)
@given(
    target=st.sampled_from(list(PROJECTIONS)),
    heights=st.tuples(*[st.sampled_from([8, 16, 32, 56])] * 2),
    direction=st.tuples(st.floats(-1, 1), st.floats(1e-3, 1), st.floats(-1, 1)),
)
def test_a_sun_anywhere_survives(source, target, heights, direction):
    assert_sun_survives(grid_of(source, heights[0]), grid_of(target, heights[1]), direction)


def test_a_sun_survives_a_large_reduction():
    for direction in HARD_PLACES[:3]:
        assert_sun_survives(grid_of("latlong", 256), grid_of("skyangular", 16), direction)


@pytest.mark.parametrize("name", ["latlong", "angular", "sphere", "cube"])
def test_both_halves_are_kept_and_kept_apart(name):
    halves = Sky(np.repeat([1.0, 50.0], 16)[:, None] * np.ones(64))
    converted = resample(halves, name, 40)
    inside = np.broadcast_to(converted.grid.solid_angles > 0, converted.grid.shape)
    expected = np.where(directions(converted.grid)[..., 1] > 0, 1, 50)
    np.testing.assert_allclose(converted.radiance[inside, 0], expected[inside], rtol=0.005)


@pytest.mark.parametrize(("name", "height"), [("latlong", 15), ("sphere", 15), ("cube", 20)])
def test_a_row_on_the_horizon_loses_no_illumination(name, height):
    sky = one_texel_sun(grid_of("skylatlong", 16), (1, 1e-3, 0.3))
    assert resample(sky, name, height).illumination == pytest.approx(sky.illumination, rel=1e-4)


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("degrees", [90, -33.3, 400.5])
def test_turning_is_clockwise_from_above_and_keeps_flux(name, degrees):
    sky = one_texel_sun(grid_of(name, 48), (0.1, 1, -1))
    (x, y, z), (sin, cos) = centroid(sky), np.sin(np.radians([degrees, degrees + 90]))
    turned = rotate(sky, degrees)
    assert turned.illumination == pytest.approx(sky.illumination, rel=1e-5)
    expected = np.array([x * cos - z * sin, y, z * cos + x * sin])
    assert angle(centroid(turned), expected) < texel_side(turned) / 2


def test_turning_by_whole_columns_is_exact():
    radiance = np.random.default_rng(0).random((7, 14, 3), np.float32)
    assert np.array_equal(
        rotate(Sky(radiance), 360 * 3 / 14).radiance, np.roll(radiance, 3, axis=1)
    )
    with pytest.raises(InputError, match="cannot turn"):
        rotate(Sky(radiance), float("nan"))


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("direction", [(1, 1, -0.3), (0.3, 0.5, 1), (0.2, 1, 0.4)])
def test_mirroring_negates_x(name, direction):
    sky = one_texel_sun(grid_of(name, 24), direction)
    assert centroid(mirror(sky)) == pytest.approx(centroid(sky) * [-1, 1, 1], abs=1e-6)


@pytest.mark.parametrize("name", ["latlong", "angular", "sphere", "cube"])
@pytest.mark.parametrize("direction", [(1, 0.5, -0.3), (0.3, 0.5, 1), (0.2, 1, 0.4)])
def test_flipping_a_whole_sphere_negates_y(name, direction):
    sun = one_texel_sun(grid_of(name, 24), direction)
    sky = Sky(sun.radiance + 1e-9, name)
    assert centroid(flip(sky)) == pytest.approx(centroid(sky) * [1, -1, 1], abs=1e-6)
