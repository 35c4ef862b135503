"""Each verb and each public function, once, on small and large skies that it has not seen."""

import shutil
import sys
import time
from pathlib import Path

import click
import numpy as np
from peer import machine, print_table
from shell import timed, write_pairs
from skies import real_cases, sky_files

import iblrender
from iblrender import Sky, figures, parametric, read_sky, resample, write_sky
from iblrender.sky import degrade

SIZES = {
    "32×128": ("skylatlong", 32),
    "256² fisheye": ("skyangular", 256),
    "1k": ("latlong", 512),
    "4k": ("latlong", 2048),
    "16k": ("latlong", 8192),
}
FOLDER_SKIES = 24
DECODE = "import sys, iblrender.images as i; [i.read_image(f).size for f in sys.argv[1:]]"


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def text(took):
    return f"{1e3 * took:.0f} ms" if took < 1 else f"{took:.1f} s"


def shell(commands):
    return {f"iblrender {name}": timed(*command)[0] for name, command in commands.items()}


def written_pair(sky, size, scratch):
    files = [scratch / f"{side}-{size[1]}.exr" for side in ("truth", "model")]
    for path, source in zip(files, (sky, degrade.clip(sky, 4096)), strict=True):
        write_sky(path, resample(source, *size))
    return files


def by_size(truth, model, scratch):
    skies = [read_sky(truth), read_sky(model)]

    def new(side=0):
        """A Sky that remembers nothing."""
        return Sky(skies[side].radiance, skies[side].projection)

    out = scratch / "out.exr"
    fisheye = ["--to", "skyangular", "--height", 256]
    return shell(
        {
            "inspect": ["inspect", truth],
            "convert, to a 256² fisheye": ["convert", truth, out, *fisheye],
            "degrade --sun-size": ["degrade", truth, out, "--sun-size", 5],
            "sky --fit": ["sky", out, "--fit", truth],
            "render": ["render", truth, "--out", out],
            "compare, one pair": ["compare", truth, model, "--out", scratch / truth.stem],
        }
    ) | {
        "Decoding both files": timed("-c", DECODE, truth, model, command=[sys.executable])[0],
        "read_sky()": seconds(read_sky, truth),
        "render(), sphere": seconds(iblrender.render, new(), "sphere"),
        "compare()": seconds(iblrender.compare, new(), new(1)),
        "degrade.change_sun()": seconds(degrade.change_sun, new(), shift_deg=5),
        "parametric.fit_sky()": seconds(parametric.fit_sky, new()),
    }


def by_run(run, scratch):
    baseline, pdf = (
        ["--baseline", scratch / f"{run.parent.name}.json"],
        ["--out", scratch / "a.pdf"],
    )
    drawn = {f"figure {kind}": ["figure", kind, run, *pdf] for kind in ("summary", "gallery")}
    return shell(
        {
            "report": ["report", run],
            "table": ["table", run, "--out", scratch / "a.tex"],
            "check --update-baseline": ["check", run, *baseline, "--update-baseline"],
            **drawn,
        }
    ) | {
        "open_run().scores": seconds(lambda: iblrender.open_run(run).scores),
        "figures.summary()": seconds(figures.summary, run),
    }


def by_folder(folder, scratch):
    root = scratch / "folders"
    write_pairs(folder, root, FOLDER_SKIES)
    truth, model = root / "truth", root / "model"
    protocols = {
        f"compare --protocol {name}": [
            "compare",
            truth,
            model,
            "--protocol",
            name,
            "--out",
            root / name,
        ]
        for name in ("three-spheres", "sphere-array")
    }
    return shell(
        {
            "compare": ["compare", truth, model, "--out", root / "run"],
            **protocols,
            "inspect": ["inspect", truth],
            "convert": ["convert", truth, root / "small", "--to", "skylatlong", "--height", 32],
            "sky --fit": ["sky", root / "fitted", "--fit", truth],
            "render, to a GIF": ["render", truth, "--scene", "sphere", "--out", root / "day.gif"],
        }
    )


def in_memory(folder):
    """For each pair of a batch of small skies, as a validation loop has them."""
    small = [resample(read_sky(path), "skylatlong", 32).radiance for path in sky_files(folder)]
    truths = np.stack([np.roll(sky, 29 * turn, axis=1) for turn in range(1, 5) for sky in small])
    models = np.minimum(np.roll(truths, 1, axis=2), 256)
    pairs = zip(truths[:, :, ::-1], models[:, :, ::-1], strict=True)
    times = {
        "compare() in a loop": seconds(lambda: [iblrender.compare(*map(Sky, p)) for p in pairs]),
        "score()": seconds(iblrender.score, truths, models),
        "score(), shadow alone, no diagnosis": seconds(
            iblrender.score, truths, models, scenes=["shadow"], diagnose=False
        ),
    }
    return {name: took / len(truths) for name, took in times.items()}


def print_columns(columns):
    names = next(iter(columns.values()))
    rows = [[name, *(text(column[name]) for column in columns.values())] for name in names]
    print_table(["", *columns], rows)


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--run", "large_run", type=Path, help="A large run, as time_runs.py leaves one.")
@click.option("--size", "sizes", multiple=True, default=list(SIZES), type=click.Choice(list(SIZES)))
def main(folder, large_run, sizes):
    print(machine(), end="\n\n")
    scratch = Path("outputs/features")
    shutil.rmtree(scratch, ignore_errors=True)
    first, second, *_ = (case.sky for case in real_cases(folder, 1) if case.kind == "sunny")
    # Another sky loads the scenes and the libraries, and compiles the kernels.
    by_size(*written_pair(first, ("skylatlong", 24), scratch), scratch)
    print_columns({n: by_size(*written_pair(second, SIZES[n], scratch), scratch) for n in sizes})
    print_columns({"A 32×128 pair of a batch": in_memory(folder)})
    print_columns({f"A folder of {FOLDER_SKIES} 1k skies": by_folder(folder, scratch)})
    runs = [scratch / "folders/run", *filter(None, [large_run])]
    print_columns({f"{len(iblrender.open_run(r).rows):,} pairs": by_run(r, scratch) for r in runs})
    alone = {
        "--help": ["--help"],
        "doctor": ["doctor"],
        "demo": ["demo", "--out", scratch / "demo"],
    }
    print_columns({"Time": shell(alone)})


if __name__ == "__main__":
    main()
