"""Whole test sets from the shell, beside stock Mitsuba and beside merely decoding the files."""

import shutil
import time
from pathlib import Path

import click
import numpy as np
from peer import machine, print_table, stock
from shell import timed, write_pairs
from skies import sky_files

from iblrender import read_sky
from iblrender.images import read_image
from iblrender.scene import SCORED_SCENES


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--pairs", multiple=True, type=int, default=(500, 5000))
@click.option(
    "--scratch", type=Path, default="outputs/sets", help="Takes 3 MB a pair, and is kept."
)
def main(folder, pairs, scratch):
    print(machine(), end="\n\n")
    samples = sky_files(folder)[::5]
    peer = np.mean([sum(stock(read_sky(p), s, 1024)[1] for s in SCORED_SCENES) for p in samples])
    timed("compare", *samples[:2], "--out", scratch / "warm")

    rows = []
    for count in pairs:
        root = scratch / str(count)
        write_pairs(folder, root, count)
        files = sorted(root.glob("truth/*/*.hdr"))[:200]
        start = time.perf_counter()
        for path in files:
            read_image(path)
        decode = (time.perf_counter() - start) / len(files)

        shutil.rmtree(root / "run", ignore_errors=True)
        command = ["compare", root / "truth", root / "model", "--out", root / "run"]
        (seconds, memory), (again, _) = timed(*command), timed(*command)
        per_sky = seconds / (2 * count)
        kept = sum(f.stat().st_size for f in (root / "run").iterdir() if f.is_file())
        rows.append(
            [
                f"{count:,}",
                f"{seconds:.0f} s",
                f"{1e3 * per_sky:.1f} ms",
                f"{peer / per_sky:.0f}×",
                f"{per_sky / decode:.1f}×",
                f"{memory / 1e9:.2f} GB",
                f"{again:.1f} s",
                f"{kept / count / 1e3:.1f} kB",
                f"{(root / 'run/report.html').stat().st_size / 1e6:.1f} MB",
            ]
        )
    header = ["Pairs", "Time", "Per sky", "Speed-up", "Over decoding", "Peak memory", "Again"]
    print_table([*header, "Disk per pair", "Report"], rows, text_columns=0)
    print(
        f"Stock Mitsuba's four renders at 1024 spp: {peer:.1f} s. Decoding: {1e3 * decode:.1f} ms."
    )


if __name__ == "__main__":
    main()
