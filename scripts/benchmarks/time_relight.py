"""iblrender beside stock Mitsuba at equal measured error, per scene and sky. Prints Markdown."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from peer import DIFFUSE_SCENES, geometric_mean, machine, ours, print_table, reference, stock
from skies import all_cases, glass_cases

from iblrender.rendered import image_error
from iblrender.scene import BUILT_IN_SCENES

# ldsampler is the less noisy, until its bias shows.
PEER_STEPS = [(64, "ldsampler"), (256, "ldsampler"), (1024, "ldsampler"), (4096, "multijitter")]
TRACE = """
import numpy, iblrender, sys
for scene in sys.argv[1:]:
    iblrender.render(iblrender.Sky(numpy.ones((4, 8))), scene)
"""


def peer_seconds(sky, scene, converged, error):
    """To reach an error, log-log between two measurements; and whether that is a lower bound."""
    measured = []
    for spp, sampler in PEER_STEPS:
        image, seconds = stock(sky, scene, spp, sampler=sampler)
        measured.append((np.log(image_error(image, converged)), np.log(seconds)))
        if len(measured) > 1 and measured[-1][0] <= np.log(error):
            return float(
                np.exp(np.interp(np.log(error), *zip(*measured[:-3:-1], strict=True)))
            ), False
    return seconds, True


def diffuse_rows(cases):
    for case in cases:
        for scene in DIFFUSE_SCENES:
            converged = reference(case.sky, scene)
            image, seconds = ours(case.sky, scene)
            error = image_error(image, converged)
            peer, bound = peer_seconds(case.sky, scene, converged, error)
            row = {"sky": case.name, "kind": case.kind, "scene": scene, "error": error}
            row |= {"ms": 1e3 * seconds, "peer_s": peer, "speed_up": peer / seconds, "bound": bound}
            print(row, file=sys.stderr)
            yield row


def summary_row(label, part):
    return [
        label,
        f"{part.sky.nunique()}",
        f"{part.error.median():.2%}",
        f"{part.error.max():.2%}",
        f"{geometric_mean(part.ms):.1f} ms",
        f"{geometric_mean(part.peer_s):.1f} s",
        f"{geometric_mean(part.speed_up):.0f}×",
    ]


def first_run(sky):
    with TemporaryDirectory() as cache:
        start = time.perf_counter()
        environment = os.environ | {"IBLRENDER_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", TRACE, *BUILT_IN_SCENES], env=environment, check=True)
        seconds = time.perf_counter() - start
        size = sum(file.stat().st_size for file in Path(cache).iterdir())
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    peer = sum(stock(sky, scene, 1024)[1] for scene in BUILT_IN_SCENES)
    print(
        f"Tracing all five scenes: {seconds:.0f} s, as long as {seconds / peer:.1f} skies in stock "
        f"Mitsuba at 1024 spp. Cache: {size / 1e6:.0f} MB. Peak memory: {memory / 1e9:.2f} GB.\n"
    )


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--model-output", type=click.Path(exists=True), help="A folder of more skies.")
@click.option("--seed", default=1, help="Chooses the azimuth that each sky is turned to.")
@click.option("--out", default="outputs/benchmark.csv", help="For each scene and sky's figures.")
def main(folder, model_output, seed, out):
    cases = all_cases(folder, model_output, seed)
    print(machine(), end="\n\n")
    first_run(cases[0].sky)

    table = pd.DataFrame(diffuse_rows(cases))
    table.to_csv(out, index=False)
    groups = [*table.groupby("kind"), *table.groupby("scene"), ("all", table)]
    header = ["Skies or scene", "Skies", "Median error", "Largest", "relight", "Stock", "Speed-up"]
    print_table(header, [summary_row(label, part) for label, part in groups])
    print(f"In {table.bound.sum()} of {len(table)} cases stock Mitsuba never got there.\n")

    rows = []
    for case in glass_cases(cases):
        (glass, seconds), (stage, _) = (ours(case.sky, scene) for scene in ("glass", "stage"))
        errors = [
            image_error(glass, reference(case.sky, "glass")),
            image_error(stage, reference(case.sky, "stage")),
        ]
        ratio = seconds / ours(case.sky, "sphere")[1]
        rows.append(
            [case.name, *(f"{e:.2%}" for e in errors), f"{1e3 * seconds:.0f} ms", f"{ratio:.1f}×"]
        )
    print_table(["Sky", "Error, glass", "Error, stage", "Time, glass", "Over sphere's"], rows)
    ratios = [ours(case.sky, "glass")[1] / ours(case.sky, "sphere")[1] for case in cases]
    print(
        f"Glass over sphere, all skies: {geometric_mean(ratios):.1f}×, at most {max(ratios):.1f}×."
    )


if __name__ == "__main__":
    main()
