"""Figure 1 and a Table 1 for Maquignaz's "Can We Model Skies For Image Based Lighting?".

The paper's models and data are not to hand, so each row is a known fault, planted in the
folder's sunny skies.
"""

from importlib.util import find_spec
from pathlib import Path

import click
from benchmarks.peer import print_table
from benchmarks.skies import sky_files

from iblrender import evaluate, figures, read_sky
from iblrender.metrics.text import number_text
from iblrender.parametric import fit_sky
from iblrender.sky import degrade
from iblrender.sky.reading import write_sky
from iblrender.sky.sun import brightest_cap

FAULTS = {
    "clipped at 12 EV": lambda sky: degrade.clip(sky, 2**12),
    "clipped at 4 EV": lambda sky: degrade.clip(sky, 2**4),
    "sun smeared to 10°": lambda sky: degrade.change_sun(sky, diameter_deg=10),
    "sun moved by 10°": lambda sky: degrade.change_sun(sky, shift_deg=10),
    "sun 4× too strong": lambda sky: degrade.change_sun(sky, gain=4),
    "exposure +0.25 EV": lambda sky: degrade.expose(sky, 0.25),
    "Hošek-Wilkie, fitted": fit_sky,
}
# Each column's metric, and which of its aggregates.
PAPERS_COLUMNS = {
    "LDR L1": ("sky.ldr_l1", "mean"),
    "HDR L1": ("sky.hdr_l1", "mean"),
    "LPIPS": ("sky.lpips", "mean"),
    "CLIP-IQA": ("sky.clip_iqa", "mean"),
    "DR": ("sky.ev_ratio", "ratio_of_means"),
    "Illumination": ("sky.illumination_ratio", "ratio_of_means"),
}
OUR_COLUMNS = {
    "NRMSE": ("sphere.nrmse", "mean"),
    "Depth (EV)": ("shadow.depth_ev", "mean"),
    "Direction (°)": ("shadow.direction_deg", "mean"),
    "Softness (°)": ("shadow.softness_deg", "mean"),
    "Caustic (EV)": ("glass.caustic_ev", "mean"),
}


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--out", type=Path, default="outputs/paper")
def main(folder, out):
    skies = {path.stem: read_sky(path) for path in sky_files(folder)}
    skies = {name: sky for name, sky in skies.items() if brightest_cap(sky).is_sun}
    if not skies:
        raise click.ClickException(f"{folder}: holds no sky with a sun.")
    for name, sky in skies.items():
        write_sky(out / "skies/truth" / f"{name}.exr", sky)
        for number, spoil in enumerate(FAULTS.values()):
            write_sky(out / f"skies/{number}/{name}.exr", spoil(sky))
    methods = {label: out / f"skies/{number}" for number, label in enumerate(FAULTS)}
    perceptual = find_spec("open_clip") is not None
    summary = evaluate(out / "skies/truth", methods, out=out / "run", perceptual=perceptual).summary

    columns = {
        k: v for k, v in (PAPERS_COLUMNS | OUR_COLUMNS).items() if v[0] in summary["metrics"]
    }
    rows = []
    for label in FAULTS:
        entry = summary["methods"][label]
        cells = [
            number_text(entry["metrics"][name][statistic]) for name, statistic in columns.values()
        ]
        rows.append([label, *cells, str(entry["missed_shadows"])])
    print_table(["Fault", *columns, "Missed shadows"], rows)
    print(f"{len(skies)} skies, {summary['protocol']}. DR and Illumination are ratios of means.")
    if perceptual:
        print(f"The truth's CLIP-IQA is {entry['metrics']['sky.reference_clip_iqa']['mean']:.3f}.")
    else:
        print("Install the `perceptual` extra for LPIPS and CLIP-IQA.")

    typical = sorted(skies.values(), key=lambda sky: brightest_cap(sky).share)[len(skies) // 2]
    for name, figure in ("1a", figures.dynamic_range(typical)), ("1b", figures.clipping(typical)):
        for suffix in "pdf", "png":
            figures.save(figure, out / f"figure-{name}.{suffix}")
    print(f"Figures, and the run with its report: {out}")


if __name__ == "__main__":
    main()
