"""iblrender report"""

import click

from iblrender.cli.feedback import say


@click.command("report")
@click.argument("folder", metavar="RUN")
def command(folder: str) -> None:
    """Write a run's report.html again. It is one file, and works offline."""
    from iblrender.report import write_report
    from iblrender.runs.run import open_run

    say(str(write_report(open_run(folder))))
