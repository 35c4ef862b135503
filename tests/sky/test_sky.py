import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from envmap import EnvironmentMap

from iblrender import read_sky, write_sky
from iblrender.base.errors import InputError
from iblrender.sky import BlackSkyError, Sky, degrade
from iblrender.sky.grid import grid_of
from iblrender.sky.projections import PROJECTIONS, dome_solid_angles
from iblrender.sky.resample import resample

RADIANCE = np.random.default_rng(0).integers(1, 100, (8, 16, 3)).astype(np.float32)


@pytest.mark.parametrize(
    "array",
    [
        RADIANCE.astype(np.float16),
        RADIANCE.astype(">f8"),
        np.asfortranarray(RADIANCE),
        RADIANCE[::-1].copy()[::-1],
        np.dstack([RADIANCE, np.full((8, 16), np.nan)]),
    ],
)
def test_any_float_type_and_layout(array):
    sky = Sky(array)
    assert np.array_equal(sky.radiance, RADIANCE)
    assert (sky.dome.dtype, sky.dome.flags.c_contiguous, sky.notes) == (np.float32, True, ())


def test_the_callers_array_and_the_sky_leave_each_other_alone():
    array = RADIANCE.copy()
    array[0, 0], array[7, 0] = -1e-3, np.nan
    before = array.copy()
    sky = Sky(array)
    assert np.array_equal(array, before, equal_nan=True)
    array[:] = 0
    assert np.array_equal(sky.radiance[1:7], RADIANCE[1:7])
    assert sky.radiance[[0, 7], 0].max() == 0
    assert sky.notes[0].startswith("negatives in 1 texel ")


def test_a_pickled_sky_is_the_same_and_still_read_only():
    sky = Sky(RADIANCE[:, :8], "latlong", name="square", notes=("a note",))
    again = pickle.loads(pickle.dumps(sky))
    assert np.array_equal(again.radiance, sky.radiance)
    assert (again.name, again.notes, len(again.notes)) == ("square", sky.notes, 1)
    assert len({sky, again}) == 2
    assert not again.radiance.flags.writeable


def spoiled(value):
    array = RADIANCE.astype(np.float64)
    array[2, 5, 1] = array[3, 1] = value
    return array


@pytest.mark.parametrize(
    ("array", "projection", "cause"),
    [
        (np.moveaxis(RADIANCE, -1, 0), "latlong", "channel-first"),
        (RADIANCE[None], "latlong", "not one H×W"),
        (RADIANCE[:0], "latlong", "not one H×W"),
        (RADIANCE.astype(np.uint8), "latlong", "uint8"),
        (RADIANCE, "fisheye", "unknown projection"),
        (RADIANCE, "skyangular", "exactly 1:1"),
        (spoiled(np.nan), "latlong", "2 texels above the horizon, the first at row 2, column 5"),
        (spoiled(np.inf), "latlong", "half floats"),
        (spoiled(1e300), "latlong", "NaN or inf"),
        (np.log(RADIANCE / 20), "latlong", "log-encoded"),
        (-RADIANCE, "latlong", "100.0% of the energy"),
    ],
)
def test_bad_arrays_are_refused_by_cause(array, projection, cause):
    with pytest.raises(InputError, match=f"^mine: .*{cause}"):
        Sky(array, projection, "mine")


def test_light_below_the_horizon_does_not_save_a_black_sky():
    with pytest.raises(BlackSkyError):
        Sky(np.concatenate([0 * RADIANCE[:4], RADIANCE[4:]]))


@pytest.mark.parametrize("name", ["latlong", "skyangular", "angular", "sphere", "cube"])
def test_nan_where_skylibs_has_no_sky_is_ignored(name):
    _, y, _, inside = EnvironmentMap(
        np.ones((*grid_of(name, 32).shape, 3)), name
    ).worldCoordinates()
    sky = Sky(np.where(inside & (y > 0), 1.0, np.nan), name)
    assert (sky.illumination, sky.notes) == (pytest.approx(2 * np.pi), ())


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("size", [8, 9])
def test_a_uniform_sky(name, size):
    colour = np.array([1.0, 2.0, 3.0])
    sky = Sky(
        np.ones((*grid_of(name, 4 * size if name == "cube" else size).shape, 3)) * colour, name
    )
    assert sky.illumination == pytest.approx(2 * np.pi * 1.8596, rel=1e-6)
    assert sky.irradiance_rgb == pytest.approx(np.pi * colour, rel=1e-4)
    assert math.isnan(sky.ev)


def test_ev_is_of_the_sky_alone():
    assert Sky(np.array([[1.0, 9.0, 2.0, 2.0], [0.0, 99.0, 0.0, 0.0]])).ev == pytest.approx(3)


def test_the_dome_is_a_view_where_it_can_be():
    for sky in Sky(RADIANCE), Sky(RADIANCE, "skylatlong"):
        assert np.shares_memory(sky.dome, sky.radiance)
        assert np.shares_memory(sky.scored_texels, sky.radiance)


@pytest.mark.parametrize(
    ("name", "shape"), [("latlong", (9, 18)), ("latlong", (6, 5000)), ("stereographic", (33, 33))]
)
def test_a_resampled_dome_keeps_the_flux(name, shape):
    sky = Sky(np.random.default_rng(0).random(shape) ** 50, name)
    assert sky.dome.shape[1] <= 4096
    flux = (sky.dome_luminance * dome_solid_angles(*sky.dome.shape[:2])).sum()
    assert flux == pytest.approx(sky.illumination, rel=1e-5)


def test_importing_loads_no_heavy_library():
    code = "import sys, iblrender.sky.sun; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "OpenEXR", "OpenImageIO"} & set(loaded)


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN or inf in 16 texels"), (-500, "in negative values")]
)
def test_bad_values_below_the_horizon_stay_on_record(value, cause):
    array = RADIANCE.copy()
    array[5] = value
    sky = Sky(array)
    assert (sky.notes, sky.below_horizon.absent, sky.radiance[5].max()) == ((), False, 0)
    again = pickle.loads(pickle.dumps(sky))
    for derived in sky, again, degrade.rotate(sky, 10), resample(sky, "cube", 16):
        with pytest.raises(InputError, match=cause):
            derived.require_whole_sphere()


def test_a_map_made_from_a_hemisphere_holds_only_the_sky(tmp_path):
    made = resample(Sky(RADIANCE, "skylatlong"), "latlong", 8)
    write_sky(tmp_path / "made.exr", made)
    assert made.below_horizon.absent
    assert read_sky(tmp_path / "made.exr").below_horizon.absent
    assert Sky(RADIANCE).below_horizon.fault() is None


def test_negative_zero_is_plain_black():
    array = RADIANCE.copy()
    array[1] = -0.0
    sky = Sky(array)
    assert (sky.notes, sky.peak, np.signbit(sky.radiance).any()) == ((), array[:4].max(), False)
