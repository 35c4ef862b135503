"""iblrender check"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iblrender.base.errors import InputError
from iblrender.base.text import counted
from iblrender.cli.feedback import say

if TYPE_CHECKING:
    from iblrender.checks.outcome import Check

_FAILED = 1
_MOST_LINES = 5  # of one check; the JUnit file has them all
_MOST_LISTED = 12  # with more checks, only their number is given
_FILE = click.Path(path_type=Path)


@click.command("check")
@click.argument("folder", metavar="RUN", type=_FILE)
@click.option(
    "--limit",
    "limits",
    multiple=True,
    metavar="METRIC[:ON]=VALUE",
    help="The most that a metric may lie from its ideal. Repeat for more.",
)
@click.option("--on", metavar="mean|worst|pNN", help="What a limit applies to. Default: mean.")
@click.option("--method", "methods", multiple=True, metavar="LABEL", help="Default: each method.")
@click.option(
    "--config",
    "config_file",
    type=_FILE,
    metavar="FILE.toml",
    help="Default: [tool.iblrender] in pyproject.toml.",
)
@click.option("--baseline", type=_FILE, metavar="FILE", help="Fail if any sky is worse than here.")
@click.option(
    "--metric",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Hold only these to the baseline, as in 'shadow.*'.",
)
@click.option("--update-baseline", is_flag=True, help="Write the run's scores to the baseline.")
@click.option("--junit", type=_FILE, metavar="FILE", help="Also write the checks as JUnit XML.")
def command(folder: Path, junit: Path | None, **options: Any) -> None:
    """Fail if a run's lighting is wrong, or worse than before.

    With no limit and no baseline, default limits apply to the worst sky. The exit code is 1 for a
    failed check, and 2 for bad input.
    """
    from iblrender.checks.junit import write_junit
    from iblrender.checks.outcome import Check

    pictures = (
        f"Pictures: {folder / 'report.html'}. "
        f"For any sky: iblrender figure grid {folder} --sky NAME --out sky.png"
    )
    try:
        checks = _checks(folder, **options)
    except InputError as error:
        if junit:  # or CI would show an earlier file, or none
            write_junit(junit, [Check("iblrender", "input", [str(error)])])
        raise
    if junit:
        write_junit(junit, checks, pictures)
    _print(checks)
    if any(check.failures for check in checks):
        say(pictures)
        raise click.exceptions.Exit(_FAILED)


def _checks(
    folder: Path,
    limits: tuple[str, ...],
    on: str | None,
    methods: tuple[str, ...],
    config_file: Path | None,
    baseline: Path | None,
    patterns: tuple[str, ...],
    update_baseline: bool,
) -> list["Check"]:
    from iblrender.checks.baseline import write_baseline
    from iblrender.checks.checking import check_run, completeness
    from iblrender.checks.config import read_config
    from iblrender.checks.limits import parse_limit
    from iblrender.runs.run import open_run

    config = read_config(config_file, on)
    typed = [parse_limit(text, config.on) for text in limits]
    own = {method: [*stored, *typed] for method, stored in config.method_limits.items()}
    config = replace(
        config,
        limits=[*config.limits, *typed],
        method_limits=own,
        baseline=baseline or config.baseline,
    )
    if (update_baseline or patterns) and not config.baseline:
        raise InputError(
            "--update-baseline and --metric need a baseline. Name it with --baseline FILE."
        )
    if update_baseline and (methods or patterns):
        raise InputError(
            "--update-baseline accepts every score of the run. Leave out --method and --metric."
        )
    run = open_run(folder)
    if update_baseline and config.baseline:
        if any(check.failures for check in completeness(run)):
            say(f"{config.baseline}: not written, as the run is incomplete.")
            return completeness(run)
        write_baseline(run, config.baseline)
        say(f"{config.baseline}: written, with {counted(len(run.rows), 'pair')}.")
    return check_run(run, config, methods, patterns)


def _print(checks: list["Check"]) -> None:
    for check in checks:
        if not check.failures and len(checks) <= _MOST_LISTED:
            say(f"passed  {check.method}: {check.name}")
        for word, lines in ("FAILED", check.failures), ("better", check.improvements):
            for line in lines[:_MOST_LINES]:
                say(f"{word}  {check.method}: {line}")
            if len(lines) > _MOST_LINES:
                say(f"{word}  {check.method}: {len(lines) - _MOST_LINES:,} more like this")
    failed = sum(bool(check.failures) for check in checks)
    outcome = (
        f"{failed} of {len(checks)} checks failed" if failed else f"All {len(checks)} checks passed"
    )
    values, skipped = sum(c.checked for c in checks), sum(c.skipped for c in checks)
    say(
        f"{outcome}, on {counted(values, 'value')}; "
        f"{skipped:,} skipped as the reference leaves them undefined."
    )
