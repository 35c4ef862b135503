"""Light the sphere and shadow scenes in Blender Cycles, and compare with iblrender.

Blender's module goes in an environment of its own, which needs Python 3.11.
"""

import json
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
from benchmarks.peer import machine, print_table
from benchmarks.skies import real_cases

from iblrender import render
from iblrender.base.color import luminance
from iblrender.images import read_image, write_image
from iblrender.rendered import image_error
from iblrender.sky.degrade import change_sun
from iblrender.sky.sun import brightest_cap

MEAN_LIMIT, SHIFT_LIMIT = 0.005, 1.0


def blender_python(folder):
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "bpy==4.5.*"], check=True)
    return python


def shadow_shift(picture, theirs, sunless):
    """Pixels between the centres of the two pictures' shadows, where the sun's light is lost."""
    centres = []
    for image in picture, theirs:
        sunlight = luminance(image - sunless)
        # The corners are open ground, and at most one of them is in the shadow.
        open_ground = np.median(sunlight[:: len(sunlight) - 1, :: len(sunlight) - 1])
        shaded = sunlight < open_ground / 2
        centres.append(np.argwhere(shaded).mean(axis=0))
    return float(np.linalg.norm(centres[0] - centres[1]))


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--samples", default=512)
@click.option("--out", type=Path, default="outputs/cycles")
@click.option("--environment", type=Path, default="outputs/bpy")
def main(folder, samples, out, environment):
    cases = list(real_cases(folder, 3))
    for case in cases:
        write_image(out / f"{case.name}.exr", np.concatenate([case.sky.dome, 0 * case.sky.dome]))
    command = [blender_python(environment), Path(__file__).with_name("cycles_scenes.py")]
    subprocess.run([*command, out.resolve(), str(samples)], check=True, stdout=subprocess.DEVNULL)
    seconds = json.loads((out / "seconds.json").read_text())
    print(f"{machine()}; Blender {seconds['version']}, {samples} samples\n")

    rows, passed = [], True
    for scene in "sphere", "shadow":
        means, errors, shifts = [], [], []
        for case in cases:
            image = render(case.sky, scene).image
            theirs = read_image(out / scene / f"{case.name}.exr")
            means.append(abs(luminance(image).mean() / luminance(theirs).mean() - 1))
            errors.append(image_error(image, theirs))
            if brightest_cap(case.sky).is_sun and case.kind != "night":
                sunless = render(change_sun(case.sky, gain=0), scene).image
                shifts.append(shadow_shift(image, theirs, sunless))
            print(case.name, scene, means[-1], errors[-1], shifts[-1:], file=sys.stderr)
        cycles = np.mean([seconds[f"{scene}/{case.name}.exr"] for case in cases])
        figures = [f"{max(means):.2%}", f"{max(shifts):.2f} px", f"{np.median(errors):.2%}"]
        rows.append([scene, *figures, f"{cycles:.1f} s"])
        passed &= max(means) < MEAN_LIMIT and max(shifts) < SHIFT_LIMIT
    header = ["Scene", "Largest gap in the mean", "Largest shift of a shadow", "Median image error"]
    print_table([*header, "Cycles"], rows)
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
