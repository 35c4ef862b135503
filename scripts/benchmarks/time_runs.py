"""Whole test sets from the shell, beside stock Mitsuba and beside merely decoding the files."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from peer import machine, print_table, stock
from shell import timed, write_pairs
from skies import sky_files

from iblrender import read_sky
from iblrender.engines import cache_folder, warm_scenes
from iblrender.scene import BUILT_IN_SCENES, SCORED_SCENES, find_scenes
from iblrender.settings import Settings

# The floor: a new process that decodes every file, on all the cores that a run may use.
DECODE = """
import sys, pathlib, loky
from concurrent.futures import ThreadPoolExecutor
from iblrender.images import read_image
with ThreadPoolExecutor(loky.cpu_count()) as pool:
    sum(pool.map(lambda file: read_image(file).size, pathlib.Path(sys.argv[1]).rglob("*.hdr")))
"""


def four_renders(files):
    return np.mean([sum(stock(read_sky(p), s, 1024)[1] for s in SCORED_SCENES) for p in files])


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--pairs", multiple=True, type=int, default=(400,))
@click.option(
    "--scratch", type=Path, default="outputs/sets", help="Takes 3 MB a pair, and is kept."
)
def main(folder, pairs, scratch):
    print(machine(), end="\n\n")
    warm_scenes(find_scenes(BUILT_IN_SCENES), Settings())

    rows = []
    for count in pairs:
        root = scratch / str(count)
        write_pairs(folder, root, count)
        shutil.rmtree(root / "run", ignore_errors=True)
        decoding, _ = timed("-c", DECODE, root, command=[sys.executable])

        command = ["compare", root / "truth", root / "model", "--out", root / "run"]
        before = four_renders(sky_files(folder)[::8])
        with TemporaryDirectory() as home:  # Dr.Jit keeps its kernels there
            cold = os.environ | {"HOME": home, "IBLRENDER_CACHE_DIR": str(cache_folder())}
            seconds, memory = timed(*command, env=cold)
        # On both sides of the run, as a machine's speed drifts.
        peer = (before + four_renders(sky_files(folder)[4::8])) / 2
        again, _ = timed(*command)
        per_sky = seconds / (2 * count)
        kept = sum(f.stat().st_size for f in (root / "run").rglob("*") if f.is_file())
        rows.append(
            [
                f"{count:,}",
                f"{seconds:.0f} s",
                f"{1e3 * per_sky:.1f} ms",
                f"{peer:.1f} s",
                f"{peer / per_sky:.0f}×",
                f"{seconds / decoding:.1f}×",
                f"{memory / 1e9:.2f} GB",
                f"{again:.1f} s",
                f"{kept / 1e6:.0f} MB",
                f"{(root / 'run/report.html').stat().st_size / 1e6:.1f} MB",
            ]
        )
    header = [
        "Pairs",
        "Time",
        "Per sky",
        "Stock",
        "Speed-up",
        "Over decoding",
        "Peak memory",
        "Again",
    ]
    print_table([*header, "Disk", "Report"], rows, text_columns=0)


if __name__ == "__main__":
    main()
