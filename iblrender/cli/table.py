"""iblrender table"""

from dataclasses import replace

import click

from iblrender.cli.feedback import say


@click.command("table")
@click.argument("folder", metavar="RUN")
@click.option("--out", metavar="FILE", help="A .tex, .md or .csv file. Default: print Markdown.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME[=HEADING]",
    help="A column: a metric, missed_shadows or spurious_shadows. Repeat for more.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="LABEL[=NAME]",
    help="A row. Repeat for more. Default: all, by rank.",
)
@click.option("--caption", metavar="TEXT", help="The caption's first sentence, as plain text.")
@click.option("--label", metavar="KEY", help="For \\ref. Default: tab: and the file's name.")
@click.option(
    "--width",
    type=click.Choice(["column", "page"]),
    default="page",
    help="LaTeX's table or table*. Default: page.",
)
def command(
    folder: str,
    out: str | None,
    metrics: tuple[str, ...],
    methods: tuple[str, ...],
    caption: str | None,
    label: str | None,
    width: str,
) -> None:
    """Write one table for a paper.

    By default it has the columns that papers print under the run's protocol, then its headline
    metrics. The best is in bold and the second underlined, and the caption names the protocol.
    """
    from iblrender.runs.run import open_run
    from iblrender.tables.paper import captioned_markdown, paper_table, write_table

    overview = open_run(folder).overview
    table = paper_table(overview, metrics, methods)
    table = replace(table, title=caption or table.title)
    if out is None:
        for line in captioned_markdown(table, overview.protocol).splitlines():
            say(line)
    else:
        write_table(table, overview.protocol, out, label, width)
        say(out)
