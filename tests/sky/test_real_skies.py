import csv

import numpy as np
import pytest

from iblrender.base.color import luminance
from iblrender.images import HDR_SUFFIXES
from iblrender.sky import Sky, read_sky
from iblrender.sky.inspection import signs_of_trouble
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.reading import write_sky
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


def test_every_sky_matches_the_table(data):
    rows = list(csv.DictReader((data / "skies.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        sky = read_sky(data / "skies" / row["file"])
        expected = [row[key] for key in ("ev", "integrated_illumination", "ground_irradiance")]
        measured = [sky.ev, sky.illumination, luminance(sky.irradiance_rgb)]
        assert measured == pytest.approx(list(map(float, expected)), rel=1e-5)
        cap, share = brightest_cap(sky), float(row["share_within_2.5deg"])
        assert cap.share == pytest.approx(share, abs=0.005)
        if share > 0.1:
            peak = [float(row[f"peak_{axis}"]) for axis in "xyz"]
            assert degrees_between(cap.direction, peak) < 360 / 1024
        assert signs_of_trouble(sky) == ()


@pytest.mark.parametrize("name", ["noon_grass", "kloofendal_43d_clear_puresky"])
def test_a_clipped_sky_is_flagged_and_keeps_its_suns_place(data, name):
    sky = read_sky(data / f"skies/{name}_1k.hdr")
    clipped = Sky(np.minimum(sky.radiance, 10))
    assert "plateau" in signs_of_trouble(clipped)[0]
    assert degrees_between(brightest_cap(clipped).direction, brightest_cap(sky).direction) < 1


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_a_sky_is_itself_in_every_projection_and_format(data, tmp_path, projection):
    original = read_sky(data / "skies/kloofendal_43d_clear_puresky_1k.hdr")
    sun = brightest_cap(original).direction
    converted = resample(original, projection, 96)
    for suffix in HDR_SUFFIXES:
        write_sky(tmp_path / f"a{suffix}", converted)
        sky = read_sky(tmp_path / f"a{suffix}", None if suffix == ".exr" else projection)
        assert abs(np.log2(sky.illumination / original.illumination)) < 0.01
        assert degrees_between(brightest_cap(sky).direction, sun) < (
            90 / sky.grid.texels_per_quadrant
        )
