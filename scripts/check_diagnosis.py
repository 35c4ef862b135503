"""How often the diagnosis names a planted fault, and how often it accuses a sky falsely."""

from collections import Counter
from itertools import permutations

import click
from benchmarks.peer import print_table
from benchmarks.skies import sky_files

from iblrender import read_sky, resample
from iblrender.lighting import Light
from iblrender.metrics.comparison import Comparison
from iblrender.parametric import fit_sky
from iblrender.scoring.diagnosis import diagnose
from iblrender.sky import degrade

WHOLE_SKY = {
    "exposure": [lambda s: degrade.expose(s, 0.5), lambda s: degrade.expose(s, -3)],
    "turned": [lambda s, by=by: degrade.rotate(s, by) for by in (90, 180, -23)],
    "mirrored": [degrade.mirror, lambda s: degrade.rotate(degrade.mirror(s), 90)],
    "upside down": [degrade.flip],
    "gamma": [degrade.gamma_encode],
    "swapped": [degrade.swap_red_and_blue],
    "cast": [lambda s: degrade.colour_cast(s, (1.25, 1, 0.8))],
    "dead channel": [lambda s: degrade.colour_cast(s, (1, 1, 0))],
}
GRID = {"coarse grid": [lambda s: resample(s, "skylatlong", 32)]}
SUN = {
    "clipped": [lambda s: degrade.clip(s, 2 ** (s.ev - 3)), lambda s: degrade.clip(s, 16)],
    "wide sun": [lambda s, to=to: degrade.change_sun(s, diameter_deg=to) for to in (5, 15)],
    "misplaced sun": [lambda s, by=by: degrade.change_sun(s, shift_deg=by) for by in (3, -30)],
    "weak sun": [lambda s: degrade.change_sun(s, gain=0.5)],
    "strong sun": [lambda s: degrade.change_sun(s, gain=2)],
}


def kinds(reference, candidate):
    return [finding.kind for finding in diagnose(Comparison(reference, candidate))]


def planted(light):
    """Each fault that suits the sky, with what the diagnosis names."""
    for kind, spoils in (WHOLE_SKY | GRID | (SUN if light.cap.is_sun else {})).items():
        yield from ((kind, kinds(light, Light(spoil(light.sky)))) for spoil in spoils)


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
def main(folder):
    # Captures tend to have their suns at one bearing.
    skies = (degrade.rotate(read_sky(file), 67.5 * n) for n, file in enumerate(sky_files(folder)))
    lights = list(map(Light, skies))
    named = [(light.sky.name, *case) for light in lights for case in planted(light)]
    for name, kind, found in named:
        if found != [kind]:
            print(f"{name}: {kind} is called {found}")
    alone = sum(found == [kind] for _, kind, found in named)
    among = sum(kind in found for _, kind, found in named)
    print(f"Of {len(named)} planted faults, {among} are named, and {alone} with no other.")

    innocent = {
        "Unrelated skies": list(permutations(lights, 2)),
        "Fitted skies": [(a, Light(fit_sky(a.sky, m))) for a in lights for m in ("hosek", "cie")],
    }
    rows = []
    for label, pairs in innocent.items():
        found = Counter(k for pair in pairs for k in kinds(*pair) if k in (*WHOLE_SKY, "clipped"))
        rows.append([label, str(len(pairs)), ", ".join(f"{k} {n}" for k, n in found.items())])
    print_table(["Candidates", "Pairs", "Faults of the whole map, or clipping, named"], rows)


if __name__ == "__main__":
    main()
