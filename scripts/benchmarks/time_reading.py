"""What reading and preparing a sky costs beside its bare decode, in time and in memory.

Run it as `python scripts/benchmarks/time_reading.py SKY_FOLDER`.

The folder must hold a 512×1024 latlong .hdr and .exr. The 16k step needs 4 GB of memory and of
temporary disk, and Linux or macOS.
"""

import resource
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import OpenEXR
import OpenImageIO

from iblrender.images import read_image, write_image
from iblrender.sky import read_sky
from iblrender.sky.reading import write_sky
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap

REPEATS = 30
ENLARGEMENT = 16  # From 1k to 16k.
DECODED_16K_BYTES = 8192 * 16384 * 3 * 4


def best_ms(work: Callable[[], object], repeats: int = REPEATS) -> float:
    return 1e3 * min(timeit.repeat(work, number=1, repeat=repeats))


def bare_decode(path: Path) -> object:
    if path.suffix == ".exr":
        return OpenEXR.File(str(path))
    return OpenImageIO.ImageInput.open(str(path)).read_image("float")


def report_latlong(path: Path) -> None:
    bare, ours = best_ms(lambda: bare_decode(path)), best_ms(lambda: read_sky(path).dome)
    print(f"1k {path.suffix}: {ours:.1f} ms, {ours / bare:.2f}× its bare decode (target: 2×)")


def report_fisheye(source: Path, folder: Path) -> None:
    path = folder / "fisheye.exr"
    write_sky(path, resample(read_sky(source), "skyangular", 256))
    first, later = (best_ms(lambda: read_sky(path).dome, repeats) for repeats in (1, REPEATS))
    print(f"256² fisheye: {later:.1f} ms (target: under a 1k latlong); the first, {first:.0f} ms")


def write_16k(source: Path, path: Path) -> None:
    write_image(path, read_image(source).repeat(ENLARGEMENT, 0).repeat(ENLARGEMENT, 1))


def peak_bytes(path: Path) -> int:
    sky = read_sky(path)
    _ = sky.dome, sky.illumination, sky.ev
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def report_16k(source: Path, folder: Path) -> None:
    path = folder / f"16k{source.suffix}"
    # A fresh process for each task, so that the peak is the reader's alone.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(write_16k, source, path).result()
        peak = pool.submit(peak_bytes, path).result()
    ratio = peak / DECODED_16K_BYTES
    print(f"16k {path.suffix}: peak {peak / 1e9:.2f} GB, {ratio:.2f}× decoded (target: 3×)")


@click.command(help=__doc__)
@click.argument("sky_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(sky_folder: Path) -> None:
    hdr, exr = (min(sky_folder.glob(f"*{suffix}")) for suffix in (".hdr", ".exr"))
    for path in hdr, exr:
        report_latlong(path)
    sky = read_sky(hdr)
    print(f"1k brightest cap: {best_ms(lambda: brightest_cap(sky)):.1f} ms")
    with TemporaryDirectory() as folder:
        report_fisheye(exr, Path(folder))
        for path in hdr, exr:
            report_16k(path, Path(folder))


if __name__ == "__main__":
    main()
