"""Render seeded random scenes by the default engine and by `path`, beside stock Mitsuba.

    python scripts/check_random_scenes.py [--first 0] [--count 100] [--keep FOLDER]

It fails if a mean is over 1% off stock's, by more than 3.5 standard errors.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from random_scenes import BOUND, gaps_from_stock, random_case, unload_scenes

from iblrender.engines import plan_scenes
from iblrender.scene import find_scene
from iblrender.settings import Settings


def check(seeds, folder):
    gaps, turned_down = [], 0
    for seed in seeds:
        path, sky = random_case(seed, folder)
        (plan,) = plan_scenes([find_scene(path)], Settings())[1]
        fails_check = plan.engine == "path" and plan.self_check_error is not None
        turned_down += fails_check
        found = gaps_from_stock(path, sky)
        gaps += found
        unload_scenes()
        figures = (
            f"{gap.engine} {gap.gap:+.2%} ± {gap.standard_error:.2%}" + " MISS" * gap.is_miss
            for gap in found
        )
        print(seed, *figures, "(relight failed its self-check)" * fails_check, sep="  ", flush=True)

    for engine in "relight", "path":
        if served := [gap for gap in gaps if gap.engine == engine]:
            sizes = np.abs([gap.gap for gap in served])
            print(
                f"{engine}: {len(served)} scenes, {sum(gap.is_miss for gap in served)} misses; "
                f"median gap {np.median(sizes):.2%}; {np.sum(sizes > BOUND)} past {BOUND:.0%}; "
                f"{sum(gap.standard_error > BOUND for gap in served)} with more noise than that"
            )
    print(f"The self-check turned down {turned_down}.")
    return not any(gap.is_miss for gap in gaps)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder to leave the scene files in")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(not check(range(options.first, options.first + options.count), folder))


if __name__ == "__main__":
    main()
