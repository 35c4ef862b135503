"""Train a small autoencoder on a folder of skies, with log-L1 alone and with LightingLoss.

A third of the skies are held out. Each loss is scored on them, over several seeds.
"""

import time
from pathlib import Path

import autoencoder
import click
import numpy as np
import torch
from autoencoder import PROJECTION
from benchmarks.peer import print_table
from benchmarks.skies import sky_files

from iblrender import Metric, Protocol, Sky, figures, read_sky, render, score
from iblrender.base.color import shown
from iblrender.figures.sheet import GAP, Sheet
from iblrender.figures.style import styled
from iblrender.metrics import UndefinedError
from iblrender.metrics.text import number_text
from iblrender.parametric import hosek_sky
from iblrender.settings import PRINT_RESOLUTION
from iblrender.sky.directions import angle_between_deg
from iblrender.sky.display import display_gain
from iblrender.sky.sun import brightest_cap
from iblrender.tables.cells import column
from iblrender.tables.headings import heading
from iblrender.torch import LightingLoss

HELD_OUT_TURNS = 7  # none but the first is a bearing of the training set
ROUND_THE_SUN_DEG = 15
PICTURED_SUNS = (50, 140), (20, -60)  # elevation and azimuth in degrees


def speckle_deg(reference, candidate):
    """The mean angle between the RGB vectors of neighbouring texels, round the reference's sun."""
    cap, grid = brightest_cap(reference), candidate.grid
    if not cap.is_sun:
        raise UndefinedError("the reference has no sun", "reference")
    down, across = (np.indices(grid.shape) + 0.5) / grid.height
    away_deg = angle_between_deg(grid.projection.directions(across, down), cap.direction)
    near, rgb = grid.scored & (away_deg < ROUND_THE_SUN_DEG), candidate.radiance
    angles = []
    for axis in 0, 1:
        both = near & np.roll(near, 1, axis)
        angles += list(angle_between_deg(rgb[both], np.roll(rgb, 1, axis)[both]))
    return np.mean(angles)


SPECKLE = Metric(
    "sky.speckle_deg",
    speckle_deg,
    takes="skies",
    title="Speckle",
    unit="deg",
    unranked="a blurred sky has none",
)
PROTOCOL = Protocol("training", metrics=[SPECKLE])


def losses(weights, ablate):
    """By label: the weight of the lighting loss, and the loss."""
    whole, scenes_only = LightingLoss(PROJECTION), LightingLoss(PROJECTION, flux_weight=0)
    chosen = {"log-L1": (0, whole)}
    for weight in weights:
        if ablate:
            chosen[f"+ {weight:g} × ours, no flux term"] = weight, scenes_only
        chosen[f"+ {weight:g} × ours"] = weight, whole
    return chosen


def print_scores(networks, held_out, seconds):
    seeds = len(next(iter(networks.values())))
    outputs = {label: torch.cat([net(held_out) for net in own]) for label, own in networks.items()}
    truths = held_out.repeat(seeds, 1, 1, 1)
    results = score(truths, outputs, projection=PROJECTION, protocol=PROTOCOL, diagnose=False)
    overview = results.overview
    names = [*overview.headline, "sky.ldr_l1"]
    columns = {heading(overview, name): column(overview, name) for name in names}
    columns["Missed shadows"] = {m: str(e.missed_shadows) for m, e in overview.methods.items()}
    columns["Lighting (EV), by seed"] = {
        label: ", ".join(map(number_text, errors.to_numpy().reshape(seeds, -1).mean(axis=1)))
        for label, errors in results.scores.groupby("method")[overview.rank_by]
    }
    rows = [[label, *(cells[label] for cells in columns.values())] for label in networks]
    print_table(["Loss", *columns], rows)

    own = score(held_out, held_out, projection=PROJECTION, protocol=PROTOCOL, scenes=[]).scores
    print(f"{len(truths)} outputs for each loss, {overview.protocol}.")
    print(f"The truth's own speckle is {own[SPECKLE.name].mean():.2f}°.")
    print("CPU seconds for a training:", *(f"{label}: {s:.0f};" for label, s in seconds.items()))


def draw(networks):
    """Clear model skies, which no network has seen, and the stage under each."""
    truths = autoencoder.fisheyes([hosek_sky(*sun) for sun in PICTURED_SUNS])
    batches = {"truth": truths, **{label: own[0](truths) for label, own in networks.items()}}
    gains = [display_gain(Sky.from_tensor(truth, PROJECTION)) for truth in truths]
    with styled():
        sheet = Sheet("page")
        tile = (sheet.width + GAP) / len(batches) - GAP
        for place, (label, batch) in enumerate(batches.items()):
            x = place * (tile + GAP)
            y = sheet.text(x, 0, tile, label)
            for tensor, gain in zip(batch, gains, strict=True):
                sky = Sky.from_tensor(tensor, PROJECTION)
                stage = render(sky, "stage", resolution=PRINT_RESOLUTION).image
                sheet.sky(x, y, tile, shown(sky.radiance, gain))
                sheet.picture(x, y + tile + GAP, tile, shown(stage, gain))
                y += 2 * (tile + GAP)
        return sheet.finish(y)


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option(
    "--weight",
    "weights",
    type=click.FloatRange(0, min_open=True),
    multiple=True,
    default=[autoencoder.WEIGHT],
    help="Of LightingLoss beside log-L1. Repeat it to try several.",
)
@click.option("--ablate", is_flag=True, help="Also train with flux_weight=0.")
@click.option("--seeds", type=click.IntRange(1), default=3)
@click.option("--steps", type=click.IntRange(20), default=autoencoder.STEPS)
@click.option("--out", type=Path, default="outputs/training")
def main(folder, weights, ablate, seeds, steps, out):
    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    skies = {path.name: read_sky(path) for path in sky_files(folder)}
    if len(skies) < autoencoder.FOLDS:
        raise click.ClickException(
            f"{folder}: give {autoencoder.FOLDS} or more .exr or .hdr files."
        )
    training, held_out = autoencoder.split(skies, fold=0)
    print(f"Training on {len(training)} skies. Held out: {', '.join(held_out)}.\n", flush=True)
    examples = autoencoder.training_set(training.values())

    networks, seconds = {}, {}
    for label, (weight, loss) in losses(weights, ablate).items():
        click.echo(f"Training: {label}", err=True)
        start = time.process_time()
        networks[label] = [
            autoencoder.train(examples, weight, n, loss, steps) for n in range(seeds)
        ]
        seconds[label] = (time.process_time() - start) / seeds
    out.mkdir(parents=True, exist_ok=True)
    states = {label: [net.state_dict() for net in own] for label, own in networks.items()}
    torch.save(states, out / "networks.pt")

    print_scores(networks, autoencoder.fisheyes(held_out.values(), HELD_OUT_TURNS), seconds)
    figures.save(draw(networks), out / "training.png", dpi=130)
    print(f"The networks and a picture: {out}")


if __name__ == "__main__":
    main()
