"""With the real weights, which the first run downloads."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import cli, cloudy, save

from iblrender import Sky, compare, open_run, read_sky
from iblrender.metrics import networks

pytest.importorskip("open_clip", reason="needs the perceptual extra")


@pytest.fixture(scope="module")
def sky(data):
    return read_sky(data / "skies/kloofendal_48d_partly_cloudy_puresky_1k.hdr")


def scores(reference, candidate):
    return compare(reference, candidate, scenes=[], perceptual=True)


def test_lpips_is_zero_for_equal_skies_and_grows_with_blur(sky):
    shown = np.minimum(sky.radiance, 1)
    blurred = [Sky(gaussian_filter(shown, (width, width, 0))) for width in (0, 2, 6, 20)]
    distances = [scores(sky, each)["sky.lpips"] for each in blurred]
    assert scores(sky, sky)["sky.lpips"] == 0
    assert all(np.diff(distances) > 0.01)


def test_clip_iqa_ranks_a_sharp_sky_above_a_noisy_one(sky):
    grain = np.random.default_rng(0).lognormal(0, 1, (256, 512, 3)).repeat(2, 0).repeat(2, 1)
    noisy = scores(sky, Sky(sky.radiance * grain))
    assert 0 < noisy["sky.clip_iqa"] < noisy["sky.reference_clip_iqa"] < 1


def test_the_backbone_has_its_trained_weights():
    """A random VGG would pass the tests above too. This one is timm's, layer for layer."""
    import timm
    import torch

    picture = torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    theirs = timm.create_model("vgg16.tv_in1k", pretrained=True).features[:30](picture)
    torch.testing.assert_close(networks._lpips_network(networks.HUB).net(picture)[-1], theirs)


def test_a_run_records_the_backbones_and_works_unpaired(here, jit):
    files = save("truth/a.exr", cloudy(0)), save("model/b.exr", cloudy(1))
    assert (
        cli("compare", *files, "--perceptual", "--scene", "sphere", "--out", "run").exit_code == 0
    )
    paired = open_run("run")
    assert paired.summary["settings"]["backbones"]["sky.lpips"].startswith("timm/vgg16.tv_in1k@")

    for repository, name in networks._VGG, networks._CLIP:
        link = here / "weights" / repository.split("/")[1] / name
        link.parent.mkdir(parents=True)
        link.symlink_to(networks._weight_file(networks.HUB, repository, name))
    assert (
        cli(
            "compare", "truth", "model", "--unpaired", "--weights", "weights", "--out", "run"
        ).exit_code
        == 0
    )
    alone = [row.value("sky.clip_iqa") for row in open_run("run").rows]
    assert alone == pytest.approx(
        [paired.rows[0].value(f"sky.{m}clip_iqa") for m in ("reference_", "")]
    )

    refused = cli("compare", *files, "--weights", "truth", "--out", "run")
    assert (refused.exit_code, "hf download timm/vgg16.tv_in1k" in refused.stderr) == (2, True)
