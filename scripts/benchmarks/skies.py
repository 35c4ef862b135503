"""The skies that the benchmarks use: real ones, turned, and spoiled as models spoil them."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from iblrender import Sky, read_sky
from iblrender.sky.degrade import change_sun, clip, rotate
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap

LOW_SUN_DEG = 12


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    sky: Sky


def sky_files(folder):
    return sorted(p for p in Path(folder).iterdir() if p.suffix.lower() in (".exr", ".hdr"))


def listed_kinds(folder):
    """From a skies.csv beside the folder, with the columns `file` and `kind`."""
    import pandas as pd

    table = Path(folder).with_suffix(".csv")
    return dict(pd.read_csv(table)[["file", "kind"]].to_numpy()) if table.exists() else {}


def turned(sky, name, seed):
    """To an azimuth that depends on the name and the seed alone, by whole columns."""
    columns = sky.radiance.shape[1]
    shift = np.random.default_rng([seed, zlib.crc32(name.encode())]).integers(columns)
    return rotate(sky, 360 * shift / columns)


def real_cases(folder, seed):
    kinds = listed_kinds(folder)
    for path in sky_files(folder):
        sky = turned(read_sky(path), path.name, seed)
        yield Case(path.stem, kinds.get(path.name) or kind_of(sky), sky)


def kind_of(sky):
    cap = brightest_cap(sky)
    if not cap.is_sun:
        return "no sun"
    return "lowsun" if cap.direction[1] < np.sin(np.radians(LOW_SUN_DEG)) else "sunny"


def spoiled_cases(cases):
    """One fault each, dealt round the sunny skies."""
    faults = {
        "clipped at 1": lambda sky: clip(sky, 1),
        "clipped at 16": lambda sky: clip(sky, 16),
        "clipped at 256": lambda sky: clip(sky, 256),
        "smeared to 5°": lambda sky: change_sun(sky, diameter_deg=5),
        "smeared to 20°": lambda sky: change_sun(sky, diameter_deg=20),
        "32×128": lambda sky: resample(sky, "skylatlong", 32),
    }
    sunny = [case for case in cases if case.kind == "sunny"]
    for number, (fault, spoil) in enumerate(faults.items() if sunny else ()):
        case = sunny[(number + 2) % len(sunny)]
        yield Case(f"{case.name}, {fault}", "spoiled", spoil(case.sky))


def all_cases(folder, model_output, seed):
    real = list(real_cases(folder, seed))
    models = (
        [Case(p.stem, "model", read_sky(p)) for p in sky_files(model_output)]
        if model_output
        else []
    )
    return [*real, *spoiled_cases(real), *models]
