"""Large pictures and glossy scenes on new skies, beside stock Mitsuba. Prints Markdown."""

import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import click
import numpy as np
from peer import error_beyond_noise, machine, print_table, stock, stock_crop
from skies import real_cases
from time_relight import against_stock, in_new_process

from iblrender import Sky, render
from iblrender.sky.degrade import change_sun
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap

SIZE, CROP = 1024, 48
# The top left corners of crops of the stage.
CROPS = {
    "glass": (690, 810),
    "mirror": (400, 420),
    "gloss": (230, 470),
    "panels": (270, 770),
    "ground": (590, 880),
}
KINDS = ("sunny", "lowsun", "overcast", "night")


def first_sight(scene, resolution, skies):
    """The seconds and bytes that a first picture takes; then each sky's seconds and picture."""
    start = time.perf_counter()
    render(Sky(np.ones((16, 32))), scene, resolution=resolution)
    first = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    timed = []
    for sky in skies:
        start = time.perf_counter()
        picture = render(sky, scene, resolution=resolution)
        timed.append((time.perf_counter() - start, picture.image, picture.layout.scored))
    return *first, timed


def from_empty_caches(*arguments):
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, IBLRENDER_CACHE_DIR=cache):
        return in_new_process(first_sight, *arguments)


def widened(sky):
    """A sky on which stock Mitsuba converges behind glass."""
    if brightest_cap(sky).is_sun:
        sky = change_sun(sky, diameter_deg=20)
    # Enlarged again, or stock Mitsuba would blur the horizon over a row of the coarse map.
    return resample(resample(sky, "latlong", 64), "latlong", 1024)


def print_large(cases, compared, spp):
    wide = [widened(case.sky) for case in compared]
    tracing, memory, timed = from_empty_caches("stage", SIZE, [c.sky for c in cases] + wide)
    ours = np.mean([seconds for seconds, *_ in timed[: len(cases)]])
    # As many samples as 16 for each pixel of the large picture.
    peer = np.mean([stock(case.sky, "stage", 16 * SIZE**2 // 128**2)[1] for case in compared])
    print(
        f"The stage at {SIZE}²: its first picture took {tracing:.0f} s and {memory / 1e9:.1f} GB. "
        f"A new sky took {ours:.2f} s, as stock Mitsuba does at {16 * ours / peer:.1f} spp.\n"
    )
    rows = []
    for case, sky, (_, image, _) in zip(compared, wide, timed[len(cases) :], strict=True):
        errors = []
        for x, y in CROPS.values():
            halves = [stock_crop(sky, "stage", SIZE, (x, y), CROP, spp, seed) for seed in (1, 2)]
            errors.append(error_beyond_noise(image[y : y + CROP, x : x + CROP], *halves))
        errors.append(np.sqrt(np.mean(np.square(errors))))
        rows.append([case.kind, *(f"{error:.1%}" for error in errors)])
    print_table(["Sky", *CROPS, "RMS"], rows)


def print_glossy(scene, compared, spp):
    *_, timed = from_empty_caches(scene, 128, [case.sky for case in compared])
    found = {
        case.kind: (seconds, *against_stock(case.sky, scene, image, spp, scored))
        for case, (seconds, image, scored) in zip(compared, timed, strict=True)
    }
    found["mean"] = np.mean(list(found.values()), axis=0)
    rows = [
        [kind, f"{error:.1%}", f"{1e3 * ours:.0f} ms", f"{peer:.1f} s", f"{peer / ours:.0f}×"]
        for kind, (ours, error, peer) in found.items()
    ]
    print_table([Path(scene).name, "Error", "relight", "Stock", "Speed-up"], rows)


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--glossy", multiple=True, help="A glossy scene, or MESH:MATERIAL. Repeat for more.")
@click.option("--seed", default=1, help="Chooses the azimuth that each sky is turned to.")
@click.option("--spp", default=1024, help="Of each of the two renders that errors rest on.")
def main(folder, glossy, seed, spp):
    print(machine(), end="\n\n")
    cases = list(real_cases(folder, seed))
    by_kind = {case.kind: case for case in cases}
    compared = [by_kind[kind] for kind in KINDS if kind in by_kind]
    print_large(cases, compared, spp)
    for scene in glossy:
        print_glossy(scene, compared, spp)


if __name__ == "__main__":
    main()
