"""Tensors go wherever arrays do."""

import numpy as np
import pytest
from support import cloudy

from iblrender import InputError, Sky, compare, resample, score
from iblrender.testing import assert_same_lighting

torch = pytest.importorskip("torch", reason="needs the torch extra")

ARRAYS = np.stack([resample(cloudy(n, 32), "skyangular", 16).radiance for n in range(3)])
HOW = {"projection": "skyangular", "scenes": []}


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
def test_tensors_score_as_their_arrays_do(dtype):
    last = torch.tensor(ARRAYS, dtype=dtype, requires_grad=True)
    first, arrays = last.permute(0, 3, 1, 2), last.detach().float().numpy()
    expected = score(arrays[:2], arrays[1:], **HOW).scores
    assert expected["sky.ldr_l1"].min() > 0.01
    for tensors in first, last, list(first):
        assert score(tensors[:2], tensors[1:], **HOW).scores.equals(expected)
    for pair in first[:2], last[:2], first[:2, None], (Sky(arrays[0], "skyangular"), first[1]):
        assert compare(*pair, **HOW)["sky.ldr_l1"] == expected["sky.ldr_l1"][0]
    assert_same_lighting(arrays[0], first[0], {"sky.ldr_l1": 1e-9}, **HOW)


def test_a_batch_where_one_sky_belongs_is_sent_to_score():
    batch = torch.ones(2, 3, 8, 16)
    for call in lambda: compare(batch, batch, scenes=[]), lambda: Sky.from_tensor(batch):
        with pytest.raises(InputError, match=r"\(3, H, W\).*iblrender\.score"):
            call()
