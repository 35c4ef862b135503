"""Check unchanged skies against their baseline, under other seeds and both engines."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
from benchmarks.peer import print_table
from benchmarks.skies import real_cases

from iblrender import evaluate
from iblrender.checks.baseline import write_baseline
from iblrender.checks.checking import check_run
from iblrender.checks.config import Config
from iblrender.sky import degrade
from iblrender.sky.reading import write_sky
from iblrender.sky.resample import resample

# A copy would be no test: with one seed for both skies, its scores are exactly ideal.
MODELS = [
    lambda sky: resample(sky, "skylatlong", 64),
    lambda sky: degrade.clip(degrade.expose(sky, 0.5), 256),
    lambda sky: degrade.rotate(sky, 3),
]
PATH_EVERY = 5  # a check by path takes as long as fifty by relight


@click.command(help=__doc__)
@click.argument("folder", metavar="SKY_FOLDER", type=click.Path(exists=True, file_okay=False))
@click.option("--checks", default=208)
def main(folder, checks):
    cases, alarms, counts, gaps = list(real_cases(folder, 2)), [], {}, {}
    for number, case in enumerate(cases):
        with TemporaryDirectory() as name:
            truth, model, baseline = (
                Path(name, f) for f in ("truth.exr", "model.exr", "base.json")
            )
            write_sky(truth, case.sky)
            write_sky(model, MODELS[number % len(MODELS)](case.sky))
            first = evaluate(truth, model, out=Path(name, "run"))
            write_baseline(first, baseline)
            for seed in range(1, 1 + checks // len(cases)):
                engine = "relight" if (seed + number) % PATH_EVERY else "path"
                run = evaluate(truth, model, out=Path(name, "run"), engine=engine, seed=seed)
                counts[engine] = counts.get(engine, 0) + 1
                failures = (
                    f for c in check_run(run, Config(baseline=baseline)) for f in c.failures
                )
                alarms += [f"{case.name}, {engine}, seed {seed}: {failure}" for failure in failures]
                note_gaps(gaps, engine, first, run)
    print(
        f"{len(alarms)} false alarms in {sum(counts.values())} checks: {counts}",
        *alarms,
        "",
        sep="\n",
    )
    rows = [
        [name, *(f"{gap:.0%}" for gap in by_engine.values())] for name, by_engine in gaps.items()
    ]
    print_table(
        ["Largest gap, over its bound", "Another seed", "path, beyond 3 standard errors"], rows
    )
    raise SystemExit(bool(alarms))


def note_gaps(gaps, engine, first, run):
    before, now = first.rows[0], run.rows[0]
    for name, metric in run.overview.metrics.items():
        if bound := metric.engine_bound(before.value(name)):
            gap = abs(now.value(name) - before.value(name)) - 3 * now.scores.standard_errors.get(
                name, 0
            )
            largest = gaps.setdefault(name, {"relight": 0, "path": 0})
            largest[engine] = max(largest[engine], gap / bound)


if __name__ == "__main__":
    main()
