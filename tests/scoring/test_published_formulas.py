"""The formulas of the sphere protocols, on pictures whose scores can be worked out by hand."""

import math

import numpy as np
import pytest

from iblrender.metrics import published


def flat(colour):
    return np.full((4, 5, 3), colour, np.float32)


def test_scale_invariant_rmse_scales_the_candidate_and_not_the_reference():
    reference, candidate = flat([3, 4, 0]), flat([10, 0, 0])
    assert published.rmse(reference, candidate, 20) == pytest.approx(math.hypot(7, 4))
    assert published.scale_invariant_rmse(reference, candidate, 20) == pytest.approx(4)
    assert published.scale_invariant_rmse(candidate, reference, 20) == pytest.approx(8)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_a_black_pixel_has_no_colour_angle(scale):
    reference, candidate = flat([scale, 0, 0]), flat([scale, scale, 0])
    candidate[0] = 0
    assert published.colour_angles_deg(reference, candidate) == (pytest.approx(15 * 45), 15)
    assert published.colour_angles_deg(candidate, candidate) == (0, 15)


def test_white_is_the_percentile_of_the_whole_frame():
    frame = np.zeros((50, 80, 3), np.float32)
    picture = frame[:20, :20]
    picture[:] = np.random.default_rng(0).lognormal(size=picture.shape)
    expected = np.percentile(frame, 99.9)
    assert published.white_level(picture, frame.size) == pytest.approx(expected, rel=1e-5)


def test_psnr_takes_its_peak_from_either_picture():
    assert published.psnr_db(flat(9), flat(10)) == pytest.approx(20)
    assert published.psnr_db(flat(10), flat(9)) == pytest.approx(20)
    assert published.psnr_db(flat(9), flat(9)) == 100
