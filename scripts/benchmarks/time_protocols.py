"""What a map costs under each published protocol, beside reading it.

Run it as `python scripts/benchmarks/time_protocols.py SKY_FOLDER`, on a folder of 1k panoramas.

Each map is scored once, and the means are of CPU time. A map's cost is all that a run
spends on one more candidate: reading, preparing, rendering and scoring it.
"""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from skies import sky_files

from iblrender import Sky, compare, read_sky, score

TARGETS = {"three-spheres": 3, "sphere-array": 5}


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def report(protocol, files):
    # A map of the same size, so that what is planned once for each size is not counted.
    reference = Sky(np.ones_like(read_sky(files[0]).radiance))
    _, once = timed(compare, reference, reference, protocol=protocol)
    methods = {file.name: [read_sky(file)] for file in files}
    # Timed with its libraries loaded and its memory reused, which makes the target hardest.
    reading = [timed(read_sky, file)[1] for file in files]
    results, scoring = timed(score, [reference], methods, protocol=protocol)
    assert not any(row.failure for row in results.rows)
    read_ms, score_ms = 1e3 * np.mean(reading), 1e3 * scoring / len(files)
    print(
        f"{protocol}: {read_ms:.1f} ms to read and {score_ms:.1f} ms to score, together "
        f"{1 + score_ms / read_ms:.2f}× the reading (target: {TARGETS[protocol]}×). "
        f"Tracing its scenes, once for each machine: {once:.1f} s"
    )


@click.command(help=__doc__)
@click.argument("sky_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(sky_folder):
    with TemporaryDirectory() as empty:
        os.environ["IBLRENDER_CACHE_DIR"] = empty
        for protocol in TARGETS:
            report(protocol, sky_files(sky_folder))


if __name__ == "__main__":
    main()
