"""How near the sphere protocols come to the published scripts, and what three spheres cannot see.

DATA_FOLDER holds skies/ and skies.csv, and spheres/ with the scripts' scores.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from iblrender import compare, evaluate, read_sky, render
from iblrender.protocols.three_spheres import prepare
from iblrender.sky.degrade import change_sun, expose, rotate

SCORES = ("rmse", "si_rmse", "angular_deg", "normalised_rmse")
FAULTS = {
    "sun dimmed 100×": lambda sky: change_sun(sky, gain=0.01),
    "4× too bright": lambda sky: expose(sky, 2),
    "turned 10°": lambda sky: rotate(sky, 10),
}


def gaps(scores, row, against):
    names = [name for name in SCORES if pd.notna(row[name])]
    return [(against, 100 * abs(scores[f"{row.scene}.{n}"] / row[n] - 1)) for n in names]


def agreement(data):
    found, psnr = [], []
    for _, row in pd.read_csv(data / "spheres/expected.csv").iterrows():
        protocol = "sphere-array" if row.scene == "array" else "three-spheres"
        skies = (read_sky(data / "skies" / name) for name in (row.ground_truth, row.prediction))
        scores = compare(*skies, protocol=protocol, scenes=[row.scene])
        found += gaps(scores, row, protocol)
        psnr += [scores["array.psnr_db"] - row.psnr_db] if row.scene == "array" else []
    for _, row in pd.read_csv(data / "spheres/expected_example.csv").iterrows():
        with TemporaryDirectory() as folder:
            truth, ours = Path(folder, "truth"), Path(folder, "ours")
            for place, name in (truth / row.scene, row.ground_truth), (ours, row.prediction):
                place.mkdir(parents=True)
                shutil.copyfile(data / "spheres" / name, place / "example.exr")
            options = {"protocol": "three-spheres", "scenes": [row.scene]}
            run = evaluate(truth, ours, out=Path(folder, "run"), **options)
            found += gaps(run.rows[0].scores, row, "stored renders")
    table = pd.DataFrame(found, columns=["case", "gap (%)"])
    print(table.groupby("case").agg(["count", "median", "max"]).round(2))
    print(f"PSNR, ours minus theirs: {min(psnr):+.2f} to {max(psnr):+.2f} dB")


def diffuse_ball(sky):
    return render(prepare(sky), "diffuse", whole_sphere=True).image.mean()


def blind_spots(data):
    rows = []
    for name in pd.read_csv(data / "skies.csv").query("kind == 'sunny'").file:
        sky = read_sky(data / "skies" / name)
        for fault, spoil in FAULTS.items():
            spoiled = spoil(sky)
            protocols = "three-spheres", "sphere-array", "iblrender"
            scores = {k: v for p in protocols for k, v in compare(sky, spoiled, protocol=p).items()}
            shown = "diffuse.si_rmse", "mirror.si_rmse", "array.si_rmse", "lighting.rms_ev"
            change = 100 * (diffuse_ball(spoiled) / diffuse_ball(sky) - 1)
            rows.append(
                {"fault": fault, "diffuse ball (%)": change} | {n: scores[n] for n in shown}
            )
    print(f"Means over {len(rows) // len(FAULTS)} sunny skies")
    print(pd.DataFrame(rows).groupby("fault", sort=False).mean().round(3).to_string())


@click.command(help=__doc__)
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder):
    agreement(data_folder)
    blind_spots(data_folder)


if __name__ == "__main__":
    main()
