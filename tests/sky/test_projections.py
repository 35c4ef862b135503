import numpy as np
import pytest
from envmap import EnvironmentMap

from iblrender.sky.grid import grid_of
from iblrender.sky.projections import PROJECTIONS


def centres(height, width):
    return np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)


@pytest.mark.parametrize("name", [name for name in PROJECTIONS if name != "stereographic"])
def test_directions_and_masks_agree_with_skylibs(name):
    projection = PROJECTIONS[name]
    shape = 48, projection.width_for(48)
    *xyz, inside = EnvironmentMap(np.ones((*shape, 3)), name).worldCoordinates()
    u, v = centres(*shape)
    assert np.array_equal(projection.mask(u, v), inside)
    assert np.abs(projection.directions(u, v) - np.stack(xyz, axis=-1))[inside].max() < 1e-5


def test_stereographic_radius_is_the_tangent_of_half_the_zenith_angle():
    directions = np.array([[np.sqrt(0.75), 0.5, 0], [0, 0.5, np.sqrt(0.75)]])
    u, v = PROJECTIONS["stereographic"].coordinates(directions)
    offset = np.tan(np.radians(30)) / 2
    assert [*u, *v] == pytest.approx([0.5 + offset, 0.5, 0.5, 0.5 - offset])


@pytest.mark.parametrize("projection", PROJECTIONS.values(), ids=PROJECTIONS)
def test_coordinates_invert_directions(projection):
    directions = np.random.default_rng(0).normal(size=(1000, 3))
    directions = np.concatenate([directions, np.eye(3), -np.eye(3), [[1, 1, 1], [-1, 1, 0]]])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    if projection.hemisphere:
        directions[:, 1] = np.abs(directions[:, 1])
    again = projection.directions(*projection.coordinates(directions))
    assert np.abs(again - directions).max() < 1e-5


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("size", [1, 2, 7, 33, 128])
def test_solid_angles_sum_to_the_whole(name, size):
    grid = grid_of(name, 4 * size if name == "cube" else size)
    whole, sky = (
        np.broadcast_to(a, grid.shape) for a in (grid.solid_angles, grid.sky_solid_angles)
    )
    assert whole.sum() == pytest.approx((2 if grid.projection.hemisphere else 4) * np.pi, rel=1e-9)
    assert sky.sum() == pytest.approx(2 * np.pi, rel=1e-9)
    assert np.array_equal(whole > 0, grid.projection.mask(*centres(*grid.shape)))


@pytest.mark.parametrize("name", PROJECTIONS)
def test_each_solid_angle_is_the_share_of_even_directions_that_fall_in_it(name):
    grid = grid_of(name, 12)
    steps = np.arange(400_000)
    y = (steps + 0.5) / len(steps)
    y, whole = (y, 2 * np.pi) if grid.projection.hemisphere else (2 * y - 1, 4 * np.pi)
    azimuth, level = steps * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - y * y)
    directions = np.stack([level * np.cos(azimuth), y, level * np.sin(azimuth)], axis=-1)
    hits = np.bincount(grid.index_at(directions), minlength=12 * grid.width).reshape(grid.shape)
    expected = np.broadcast_to(grid.solid_angles, grid.shape)
    np.testing.assert_allclose(hits * whole / len(steps), expected, rtol=0.04)
