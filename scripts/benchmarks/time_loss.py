"""LightingLoss beside differentiating stock Mitsuba (prb, 64 spp) through the same scenes."""

import time

import click
import numpy as np
import torch
from peer import loaded, machine, print_table
from skies import sky_files

from iblrender import read_sky, render
from iblrender.engines.envmap import set_sky
from iblrender.engines.native import dr, mi
from iblrender.engines.variants import choose_variant, using
from iblrender.rendered import image_error
from iblrender.sky.resample import resample
from iblrender.torch import LightingLoss

BATCH = 16
SHAPES = [("skylatlong", 32), ("skyangular", 256), ("latlong", 256), ("latlong", 512)]


def median_seconds(step, repeats):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def mitsuba_step(sky):
    """The prediction's two renders and their gradients. The target's renders are left out."""
    with using(choose_variant("auto")):
        for name in "sphere", "shadow":
            scene = loaded(name, "ldsampler")
            set_sky(scene, sky.dome)
            parameters = mi.traverse(scene)
            (key,) = (key for key in parameters.keys() if key.endswith(".data"))  # noqa: SIM118
            texels = mi.TensorXf(np.array(parameters[key]))
            dr.enable_grad(texels)
            parameters[key] = texels
            parameters.update()
            image = mi.render(scene, parameters, integrator=mi.load_dict({"type": "prb"}), spp=64)
            dr.backward(dr.mean(dr.square(image), axis=None))
            assert np.array(dr.grad(texels)).any()


def tensor(skies):
    return torch.tensor(np.stack([sky.radiance for sky in skies])).permute(0, 3, 1, 2).contiguous()


def row(originals, projection, height):
    skies = [resample(originals[n % len(originals)], projection, height) for n in range(BATCH)]
    loss, target = LightingLoss(projection), tensor(skies)
    prediction = target.flip(0).requires_grad_()
    ours = (
        median_seconds(lambda: torch.autograd.grad(loss(prediction, target), prediction), 7) / BATCH
    )
    peer = median_seconds(lambda: mitsuba_step(skies[1]), 2)
    size = "×".join(map(str, target.shape[2:]))
    return [f"{projection} {size}", f"{1e3 * ours:.1f} ms", f"{peer:.2f} s", f"{peer / ours:.0f}×"]


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
def main(folder):
    print(f"{machine()}, torch {torch.__version__}\n")
    skies = [read_sky(path) for path in sky_files(folder)]
    print_table(
        ["Skies", "LightingLoss", "prb", "Speed-up"], [row(skies, *shape) for shape in SHAPES]
    )
    for scene, images in LightingLoss().images(tensor(skies)).items():
        pairs = [
            (image.permute(1, 2, 0).numpy(), render(sky, scene).image)
            for image, sky in zip(images, skies, strict=True)
        ]
        errors = [image_error(*pair) for pair in pairs]
        bias = max(abs(seen.mean() / rendered.mean() - 1) for seen, rendered in pairs)
        print(
            f"{scene}: image error {min(errors):.2%} to {max(errors):.2%}; mean within {bias:.2%}"
        )


if __name__ == "__main__":
    main()
