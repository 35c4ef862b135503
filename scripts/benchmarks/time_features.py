"""Each verb and each public function, on small and large inputs. Prints Markdown."""

import shutil
import sys
import time
from pathlib import Path

import click
from peer import machine, print_table, stock
from shell import timed

import iblrender
from iblrender import Sky, figures, parametric, read_sky
from iblrender.sky import degrade
from iblrender.sky.reading import write_sky
from iblrender.sky.resample import resample
from iblrender.testing import assert_same_lighting

SIZES = {
    "32×128": ("skylatlong", 32),
    "256² fisheye": ("skyangular", 256),
    "1k": ("latlong", 512),
    "4k": ("latlong", 2048),
    "16k": ("latlong", 8192),
}
SLOW_SECONDS = 1.5  # what takes longer is timed only once


def quickest(function):
    times = []
    while len(times) < 3 and min(times, default=0) < SLOW_SECONDS:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def text(seconds):
    return f"{1e3 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def shell(*arguments, fresh=None):
    def run():
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        timed(*arguments)

    return run


def by_size(truth, model, scratch):
    """Functions get new Sky objects each time, so that nothing is remembered of them."""
    skies = [read_sky(truth), read_sky(model)]

    def on_new(function, count=1):
        seconds = []
        while len(seconds) < 3 and min(seconds, default=0) < SLOW_SECONDS:
            copies = [Sky(sky.radiance, sky.projection) for sky in skies[:count]]
            start = time.perf_counter()
            function(*copies)
            seconds.append(time.perf_counter() - start)
        return min(seconds)

    run, out = scratch / "run", scratch / "out.exr"
    verbs = {
        "inspect": shell("inspect", truth),
        "convert, to a 256² fisheye": shell(
            "convert", truth, out, "--to", "skyangular", "--height", 256
        ),
        "degrade --sun-size": shell("degrade", truth, out, "--sun-size", 5),
        "sky --fit": shell("sky", out, "--fit", truth),
        "render": shell("render", truth, "--out", out),
        "compare, one pair": shell("compare", truth, model, "--out", run, fresh=run),
        "figure dynamic-range": shell("figure", "dynamic-range", truth, "--out", scratch / "a.pdf"),
    }
    return {f"iblrender {name}": quickest(verb) for name, verb in verbs.items()} | {
        "read_sky()": quickest(lambda: read_sky(truth)),
        "Sky()": quickest(lambda: Sky(skies[0].radiance, skies[0].projection)),
        "render(), sphere": on_new(lambda sky: iblrender.render(sky, "sphere")),
        "compare()": on_new(iblrender.compare, 2),
        "assert_same_lighting()": on_new(
            lambda sky: assert_same_lighting(sky, sky.radiance, projection=sky.projection)
        ),
        "degrade.clip()": on_new(lambda sky: degrade.clip(sky, 16)),
        "degrade.change_sun()": on_new(lambda sky: degrade.change_sun(sky, shift_deg=5)),
        "parametric.fit_sky()": on_new(parametric.fit_sky),
    }


def by_run(run, scratch):
    baseline = ["--baseline", scratch / "baseline.json"]
    verbs = {
        "report": shell("report", run),
        "check --update-baseline": shell("check", run, *baseline, "--update-baseline"),
        "check --baseline": shell("check", run, *baseline),
    }
    for kind in "grid", "shadows", "summary":
        verbs[f"figure {kind}"] = shell("figure", kind, run, "--out", scratch / "a.pdf")
    return {f"iblrender {name}": quickest(verb) for name, verb in verbs.items()} | {
        "open_run().scores": quickest(lambda: iblrender.open_run(run).scores),
        "figures.summary()": quickest(lambda: figures.summary(run)),
    }


def others(files, scratch):
    sky, run = read_sky(files[0]), scratch / "run"
    python = {"command": [sys.executable]}

    def evaluate():
        shutil.rmtree(run, ignore_errors=True)
        iblrender.evaluate(*files, out=run)

    return {
        "python -c 'import click'": min(timed("-c", "import click", **python)[0] for _ in range(9)),
        "iblrender --help": min(timed("--help")[0] for _ in range(9)),
        "iblrender doctor": quickest(shell("doctor")),
        "iblrender demo": quickest(
            shell("demo", "--out", scratch / "demo", fresh=scratch / "demo")
        ),
        "iblrender sky": quickest(shell("sky", scratch / "out.exr")),
        "iblrender figure clipping": quickest(
            shell("figure", "clipping", files[0], "--out", scratch / "a.pdf")
        ),
        "evaluate(), one 1k pair": quickest(evaluate),
        "render(), sphere by path, 128²": quickest(
            lambda: iblrender.render(sky, "sphere", engine="path")
        ),
        "render(), sphere by path, 1024²": quickest(
            lambda: iblrender.render(sky, "sphere", resolution=1024)
        ),
        "iblrender render, stage by path, 1024², 32 spp": quickest(
            shell(
                "render",
                files[0],
                "--resolution",
                1024,
                "--spp",
                32,
                "--out",
                scratch / "stage.png",
            )
        ),
        "Stock Mitsuba, sphere, 128², 1024 spp": stock(sky, "sphere", 1024)[1],
    }


def print_columns(columns):
    names = next(iter(columns.values()))
    print_table(
        ["", *columns], [[name, *(text(c[name]) for c in columns.values())] for name in names]
    )


@click.command(help=__doc__)
@click.argument("sky", type=click.Path(exists=True, dir_okay=False))
@click.option("--run", "large_run", type=Path, help="A large run, as benchmark_runs.py leaves one.")
@click.option("--size", "sizes", multiple=True, default=list(SIZES), type=click.Choice(list(SIZES)))
@click.option("--scratch", type=Path, default="outputs/features")
def main(sky, large_run, sizes, scratch):
    print(machine(), end="\n\n")
    original = degrade.rotate(read_sky(sky), 100)
    files = {
        name: [scratch / f"{side}-{height}.exr" for side in ("truth", "model")]
        for name, (_, height) in SIZES.items()
    }
    for name in {*sizes, "1k"}:
        for path, source in zip(files[name], (original, degrade.clip(original, 4096)), strict=True):
            if not path.exists():
                write_sky(path, resample(source, *SIZES[name]))
    print_columns({name: by_size(*files[name], scratch) for name in sizes})
    print_columns({"Time": others(files["1k"], scratch)})
    runs = [scratch / "run", *filter(None, [large_run])]
    print_columns({f"Pairs: {len(iblrender.open_run(r).rows):,}": by_run(r, scratch) for r in runs})


if __name__ == "__main__":
    main()
