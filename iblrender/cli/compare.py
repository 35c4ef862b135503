"""iblrender compare"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

from iblrender.base.errors import InputError
from iblrender.cli.render_options import material_option, render_options
from iblrender.runs.folder import begin_command, run_folder
from iblrender.scene import SCORED_SCENES, with_material


class _Compare(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            # Even after a mistyped option, `check` must not take the earlier run for this one.
            lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
            super().parse_args(lenient, typed)
            begin_command(run_folder(lenient.params["reference"] or "", lenient.params["out"]))
            raise


@click.command("compare", cls=_Compare)
@click.argument("reference")
@click.argument("candidates", metavar="[[LABEL=]CANDIDATE]...", nargs=-1)
@click.option("--out", metavar="DIR", help="The run's folder. Default: one under outputs/.")
@click.option(
    "--protocol",
    default="iblrender",
    metavar="NAME",
    help="three-spheres or sphere-array, as papers report them. Default: iblrender's own.",
)
@click.option(
    "--scene",
    "scenes",
    multiple=True,
    metavar="NAME|FILE",
    help="Or an .xml scene, or an .obj or .ply mesh. Repeat for more. "
    f"Default: {', '.join(SCORED_SCENES)}.",
)
@material_option
@click.option(
    "--projection",
    multiple=True,
    metavar="[LABEL=]NAME",
    help="Without a label, for every file that does not tell its own.",
)
@click.option(
    "--rotate", multiple=True, metavar="LABEL=DEG", help="Turn clockwise, seen from above."
)
@click.option(
    "--mirror", multiple=True, metavar="LABEL", help="Swap left and right, before any turn."
)
@click.option("--flip", multiple=True, metavar="LABEL", help="Undo upside down, first of all.")
@click.option("--exposure", multiple=True, metavar="LABEL=EV", help="Multiply by 2^EV.")
@click.option("--match-exposure", is_flag=True, help="Scale to the reference's median luminance.")
@click.option("--match-resolution", is_flag=True, help="Reduce every sky to the coarsest grid.")
@click.option(
    "--reference-suffix",
    default="_gt",
    metavar="TEXT",
    help="Ends the names of ground-truth files. Default: _gt.",
)
@click.option(
    "--candidate-suffix", default="", metavar="TEXT", help="Ends the names of candidates."
)
@click.option("--whole-sphere", is_flag=True, help="Count the light from below the horizon too.")
@click.option("--unpaired", is_flag=True, help="Compare distributions: no sky has its own truth.")
@click.option("--rank-by", metavar="METRIC", help="Default: lighting.rms_ev.")
@click.option("--common-skies", is_flag=True, help="Rank only on the skies that all methods have.")
@click.option("--perceptual", is_flag=True, help="Add LPIPS and CLIP-IQA.")
@click.option("--weights", metavar="DIR", help="Take their weights from here, not from the hub.")
@render_options
@click.option(
    "--verify",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Render N skies with stock Mitsuba too, and report the largest disagreement.",
)
@click.option("--keep-renders", is_flag=True, help="Keep every render as an EXR file.")
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Default: one per core, as far as memory allows.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--all", "everything", is_flag=True, help="Print every table, cause and problem.")
@click.option("--json", "as_json", is_flag=True, help="Print summary.json in place of the tables.")
def command(
    reference: str,
    candidates: tuple[str, ...],
    scenes: tuple[str, ...],
    material: str | None,
    projection: tuple[str, ...],
    rotate: tuple[str, ...],
    exposure: tuple[str, ...],
    scheduler: str | None,
    everything: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score skies by how they light scenes.

    REFERENCE and each CANDIDATE are files or folders. Given alone, REFERENCE is a CSV manifest, or
    a folder with NAME_gt.exr beside NAME.exr. In options, the ground truth's label is `reference`.
    Under three-spheres it may be a folder of renders: mirror/NAME.exr, and so on for each ball.

    The same command resumes. If any sky cannot be scored, the others are, and the exit code is 2.
    """
    from iblrender.cli.results import print_problems, print_run
    from iblrender.evaluation import evaluate
    from iblrender.runs.pairing import label_paths
    from iblrender.runs.workers import connect

    begin_command(run_folder(reference, options["out"]))
    methods = label_paths([_labelled(text) for text in candidates], Path(reference))
    projections = {label: name.lower() for label, name in map(_split, projection)}
    # Results own stdout, where OpenEXR prints its warning about damaged pixels.
    with connect(scheduler) if scheduler else nullcontext() as client, redirect_stdout(sys.stderr):
        run = evaluate(
            reference,
            methods,
            scenes=with_material(scenes, material) or None,
            projection=projections,
            rotate_deg=_amounts("--rotate", rotate),
            exposure=_amounts("--exposure", exposure),
            client=client,
            **options,
        )
    if as_json:
        click.echo(json.dumps(run.summary, indent=2))
    elif any(not row.failure for row in run.rows):
        print_run(run, everything=everything)
    print_problems(run, everything=everything)
    if any(row.failure for row in run.rows):
        raise click.exceptions.Exit(InputError.exit_code)


def _labelled(text: str) -> tuple[str | None, Path]:
    """A path that exists is never split. Else the first split that leaves one that does."""
    splits = [
        # Not every shell expands the ~ of LABEL=~/skies.
        (text[:at], os.path.expanduser(text[at + 1 :]))  # noqa: PTH111
        for at, character in enumerate(text)
        if character == "=" and 0 < at < len(text) - 1
    ]
    readings = [(None, text), *splits]
    # Unlike Path.exists, this is simply false for a name that is too long.
    existing = (reading for reading in readings if os.path.exists(reading[1]))  # noqa: PTH110
    label, path = next(existing, readings[bool(splits)])
    return label, Path(path)


def _split(text: str) -> tuple[str | None, str]:
    label, _, value = text.rpartition("=")
    return label or None, value


def _amounts(option: str, texts: Iterable[str]) -> dict[str, float]:
    amounts = {}
    for text in texts:
        label, value = _split(text)
        try:
            amounts[label or ""] = float(value if label else "")
        except ValueError as error:
            raise InputError(f"{option} {text}: write it as LABEL=NUMBER.") from error
    return amounts
