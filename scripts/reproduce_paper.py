"""Figure 1 and a Table 1 for Maquignaz's "Can We Model Skies For Image Based Lighting?".

The paper's models and data are not to hand, so the rows are known faults, planted in the
folder's sunny skies, and with the `torch` extra two small networks, trained on the other skies.
"""

from importlib.util import find_spec
from pathlib import Path

import click
from benchmarks.peer import print_table
from benchmarks.skies import sky_files

from iblrender import Sky, evaluate, figures, read_sky
from iblrender.parametric import fit_sky
from iblrender.sky import degrade
from iblrender.sky.reading import write_sky
from iblrender.sky.sun import brightest_cap
from iblrender.tables.cells import cell_notes, column
from iblrender.tables.headings import heading
from iblrender.tables.markup import markdown
from iblrender.tables.scores import ranking

FAULTS = {
    "clipped at 12 EV": lambda sky: degrade.clip(sky, 2**12),
    "clipped at 4 EV": lambda sky: degrade.clip(sky, 2**4),
    "sun smeared to 10°": lambda sky: degrade.change_sun(sky, diameter_deg=10),
    "sun moved by 10°": lambda sky: degrade.change_sun(sky, shift_deg=10),
    "sun 4× too strong": lambda sky: degrade.change_sun(sky, gain=4),
    "exposure +0.25 EV": lambda sky: degrade.expose(sky, 0.25),
    "parametric, fitted": fit_sky,
}


def network_outputs(skies):
    """By label, then by name: each sky as a network gives it back that was not trained on it."""
    import autoencoder
    import torch

    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    weights = {"network, log-L1": 0, "network, log-L1 + ours": autoencoder.WEIGHT}
    outputs = {}
    for fold in range(autoencoder.FOLDS):
        training, held_out = autoencoder.split(skies, fold)
        examples = autoencoder.training_set(training.values())
        inputs = autoencoder.fisheyes(held_out.values())
        batches = {f"truth at {autoencoder.SIZE}×{autoencoder.SIZE}": inputs}
        for label, weight in weights.items():
            batches[label] = autoencoder.train(examples, weight, seed=fold)(inputs)
        for label, batch in batches.items():
            for name, tensor in zip(held_out, batch, strict=True):
                outputs.setdefault(label, {})[name] = Sky.from_tensor(
                    tensor, autoencoder.PROJECTION
                )
    return outputs


def print_tables(overview):
    """Both in the order of the ranking."""
    print(markdown(ranking(overview)))
    names = list(overview.published_columns)
    columns = [column(overview, name) for name in names]
    rows = [[method, *(cells[method] for cells in columns)] for method in overview.methods]
    print_table(["Method", *(heading(overview, name) for name in names)], rows)
    print(*cell_notes(overview, names), f"The protocol is {overview.protocol}.")


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--out", type=Path, default="outputs/paper")
def main(folder, out):
    every_sky = {path.stem: read_sky(path) for path in sky_files(folder)}
    skies = {name: sky for name, sky in every_sky.items() if brightest_cap(sky).is_sun}
    if not skies:
        raise click.ClickException(f"{folder}: holds no sky with a sun.")
    methods = {
        label: {name: spoil(sky) for name, sky in skies.items()} for label, spoil in FAULTS.items()
    }
    if find_spec("torchmetrics") and len(every_sky) >= 3:
        methods |= network_outputs(every_sky)
    else:
        print("The networks need the `torch` extra, and three skies or more.")

    folders = {label: out / f"skies/{number}" for number, label in enumerate(methods)}
    for name, sky in skies.items():
        write_sky(out / f"skies/truth/{name}.exr", sky)
        for label, own in methods.items():
            write_sky(folders[label] / f"{name}.exr", own[name])
    perceptual = find_spec("open_clip") is not None
    overview = evaluate(
        out / "skies/truth", folders, out=out / "run", perceptual=perceptual
    ).overview
    print_tables(overview)
    if perceptual:
        own = next(iter(overview.methods.values())).metrics["sky.reference_clip_iqa"]
        print(f"The truth's CLIP-IQA is {own.mean:.3f}.")
    else:
        print("Install the `perceptual` extra for LPIPS and CLIP-IQA.")

    typical = sorted(skies.values(), key=lambda sky: brightest_cap(sky).share)[len(skies) // 2]
    for name, figure in ("1a", figures.dynamic_range(typical)), ("1b", figures.clipping(typical)):
        for suffix in "pdf", "png":
            figures.save(figure, out / f"figure-{name}.{suffix}")
    print(f"Figures, and the run with its report: {out}")


if __name__ == "__main__":
    main()
