"""Large sets of skies, and commands timed from the shell."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil
from skies import sky_files

from iblrender import read_sky
from iblrender.images import write_image

COMMAND = [sys.executable, "-m", "iblrender"]


def write_pairs(folder, root, count):
    """Real skies, turned and rescaled, as .hdr files that are all different."""
    skies = [read_sky(path).radiance for path in sky_files(folder)]

    def write(number):
        rng, sky = np.random.default_rng(number), skies[number % len(skies)]
        columns, gain = rng.integers(sky.shape[1]), 2 ** rng.uniform(-1, 1)
        for side, slip, error in (
            ("truth", 0, 1),
            ("model", rng.integers(12), rng.uniform(0.7, 1.2)),
        ):
            path = Path(root, side, f"{number // 50:03}", f"{number:05}.hdr")
            if not path.exists():
                write_image(path, np.roll(sky, columns + slip, axis=1) * np.float32(gain * error))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(count)))


def timed(*arguments, command=COMMAND, env=None):
    """Seconds, and the peak bytes of it and its workers together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [*command, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
    ) as child:
        with ThreadPoolExecutor(1) as pool:
            finished = pool.submit(lambda: (child.communicate()[1], time.perf_counter()))
            while not finished.done():
                try:
                    family = [child, *child.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                except psutil.NoSuchProcess:
                    pass
                wait([finished], timeout=0.25)
        complaint, end = finished.result()
    if child.returncode > 1:
        raise RuntimeError(complaint.decode())
    return end - start, peak
