"""`relight` on skies that it has never seen, beside stock Mitsuba at equal error. Prints Markdown.

Each sky is timed once in each scene, in a process that starts with an empty kernel cache.
"""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import click
import numpy as np
import pandas as pd
from peer import error_beyond_noise, machine, print_table, stock
from skies import all_cases

from iblrender import Sky, render
from iblrender.engines import warm_scenes
from iblrender.engines.native import dr
from iblrender.scene import BUILT_IN_SCENES, SCORED_SCENES, find_scenes
from iblrender.settings import Settings

DIFFUSE_SCENES = ("sphere", "panels", "shadow")
CONVERGENCE_RANGE = 0.5, 0.75  # the powers of their number at which samples can reduce an error
TURNS = 4
LEAST_ERROR = 0.001  # stock is never asked for less: so small an error is poorly measured


def in_new_process(function, *arguments):
    """With an empty kernel cache, which Dr.Jit keeps in the home folder."""
    with (
        TemporaryDirectory() as home,
        mock.patch.dict(os.environ, HOME=home),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(function, *arguments).result()


def trace_all():
    """Seconds, and the peak memory in bytes."""
    start = time.perf_counter()
    warm_scenes(find_scenes(BUILT_IN_SCENES), Settings())
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def first_sight(cases):
    """A row for each sky and scene, and the seconds that it took to get the scenes ready."""
    start = time.perf_counter()
    warming = np.ones((16, 32))
    for warming[3, 5] in 1, 1e3:
        for scene in SCORED_SCENES:
            render(Sky(warming), scene)
    ready, rows = time.perf_counter() - start, []
    for case in cases:
        for scene in SCORED_SCENES:
            # A new Sky, so that no scene gains from what another worked out.
            sky = Sky(case.sky.radiance, case.sky.projection)
            with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
                start = time.perf_counter()
                image = render(sky, scene).image
                seconds = time.perf_counter() - start
            compiled = sum(not kernel.get("cache_hit", True) for kernel in dr.kernel_history())
            row = {"sky": case.name, "kind": case.kind, "scene": scene, "seconds": seconds}
            unknown = {"error": np.nan, "stock_seconds": np.nan}
            rows.append(row | unknown | {"compiled": compiled, "image": image})
    return rows, ready


def against_stock(sky, scene, image, spp, pixels=...):
    """The error of our image's `pixels`, and the seconds in which stock Mitsuba would match it."""

    def peer(spp, seed, sampler="ldsampler"):
        theirs, seconds = stock(sky, scene, spp, seed, sampler)
        return theirs[pixels], seconds

    (first, seconds), (second, _) = (peer(spp, seed, "multijitter") for seed in (1, 2))
    error = error_beyond_noise(image[pixels], first, second)
    # ldsampler is the less noisy, until its bias shows.
    steps = [peer(count, seed=3) for count in (spp // 16, spp // 4, spp)]
    errors = [error_beyond_noise(step, first, second) for step, _ in steps]
    times = [step_seconds for _, step_seconds in steps]
    # Half the squared difference of two renders is the variance of each.
    noise = error_beyond_noise(first, second, second) / 2**0.5
    if noise < errors[-1]:
        errors[-1], times[-1] = noise, seconds
    wanted = max(error, LEAST_ERROR)
    if wanted < errors[-1]:
        fewer, _ = peer(spp // 4, 4, "multijitter")
        rate = np.log(error_beyond_noise(fewer, first, second) / noise) / np.log(4)
        return error, times[-1] * (errors[-1] / wanted) ** (1 / np.clip(rate, *CONVERGENCE_RANGE))
    return error, np.exp(np.interp(-np.log(wanted), -np.log(errors), np.log(times)))


def against_path(sky, scene, image, spp):
    """The error of our image where stock Mitsuba cannot converge."""
    traced = render(sky, scene, engine="path", spp=2 * spp, seed=99)
    halves = traced.image + traced.half_difference, traced.image - traced.half_difference
    return error_beyond_noise(image, *halves)


def summary_row(label, part):
    compared = part.dropna(subset="stock_seconds")
    row = [label, f"{len(part)}", f"{1e3 * part.seconds.mean():.1f} ms"]
    if part.error.isna().all():
        return row + [""] * 5
    row += [f"{part.error.count()}", f"{part.error.median():.2%}", f"{part.error.max():.2%}"]
    if compared.empty:
        return row + [""] * 2
    speed_up = compared.stock_seconds.mean() / compared.seconds.mean()
    return [*row, f"{compared.stock_seconds.mean():.1f} s", f"{speed_up:.0f}×"]


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--model-output", type=click.Path(exists=True), help="A folder of more skies.")
@click.option("--seed", default=1, help="Chooses the azimuth that each sky is turned to.")
@click.option("--compared", default=24, help="Pictures set beside stock's, dealt round the skies.")
@click.option("--glass", default=0, help="Pictures of glass set beside those of `path`.")
@click.option("--spp", default=1024, help="Of each of the two renders that errors rest on.")
@click.option("--out", default="outputs/benchmark.csv", help="For each scene and sky's figures.")
def main(folder, model_output, seed, compared, glass, spp, out):
    cases = all_cases(folder, model_output, seed)
    print(machine(), end="\n\n")
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, IBLRENDER_CACHE_DIR=cache):
        tracing, memory = in_new_process(trace_all)
        size = sum(file.stat().st_size for file in Path(cache).iterdir())
        rows, waits = [], []
        # Turn and turn about with stock Mitsuba, as a machine's speed drifts.
        for turn in range(TURNS):
            timed, ready = in_new_process(first_sight, cases[turn::TURNS])
            rows, waits = rows + timed, [*waits, ready]
            images = {(row["sky"], row["scene"]): row for row in timed}
            for number, case in zip(range(compared), cycle(cases)):
                scene = DIFFUSE_SCENES[(number + number // len(cases)) % len(DIFFUSE_SCENES)]
                if row := images.get((case.name, scene)):
                    found = against_stock(case.sky, scene, row["image"], spp)
                    row["error"], row["stock_seconds"] = found

    table = pd.DataFrame(rows).set_index(["sky", "scene"])
    for case in [case for case in cases if case.kind in ("sunny", "lowsun")][:glass]:
        place = case.name, "glass"
        table.loc[place, "error"] = against_path(case.sky, "glass", table.image[place], spp)
    table = table.drop(columns="image").reset_index()
    table.to_csv(out, index=False)

    diffuse = table[table.scene.isin(DIFFUSE_SCENES)]
    groups = [*diffuse.groupby("kind"), *table.groupby("scene"), ("all but glass", diffuse)]
    header = ["Skies or scene", "Renders", "relight", "Compared", "Median error", "Largest"]
    print_table([*header, "Stock", "Speed-up"], [summary_row(*group) for group in groups])
    print(
        f"Loading the four scenes and compiling their kernels took {np.mean(waits):.1f} s. "
        f"After that, {len(table)} renders compiled {table.compiled.sum()} kernels.\n"
        f"Tracing all {len(BUILT_IN_SCENES)} scenes took {tracing:.0f} s and "
        f"{memory / 1e9:.2f} GB, and left {size / 1e6:.0f} MB in the cache."
    )


if __name__ == "__main__":
    main()
