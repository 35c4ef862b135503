"""iblrender figure"""

from typing import Any

import click

from iblrender.base.errors import InputError
from iblrender.cli.each_sky import notes_on
from iblrender.cli.feedback import note, say
from iblrender.cli.render_options import resolution_option
from iblrender.cli.sky_options import projection_option, refuse_to_overwrite

# The options of each kind beside --width, and its keywords for them where those differ.
# Those with a projection take a sky, the others a run.
_KINDS: dict[str, dict[str, str | None]] = {
    "dynamic-range": dict.fromkeys(["projection"]),
    "clipping": dict.fromkeys(["projection", "resolution", "levels_ev"]),
    "gallery": dict.fromkeys(["methods", "error_maps", "resolution"])
    | {"sky": "skies", "scenes": "scene"},
    "grid": dict.fromkeys(["sky", "methods", "scenes", "error_maps", "resolution"]),
    "shadows": dict.fromkeys(["sky", "methods", "resolution"]),
    "summary": dict.fromkeys(["metrics", "methods"]),
    "series": dict.fromkeys(["metrics", "methods", "by"]),
}


@click.command("figure")
@click.argument("kind", type=click.Choice(list(_KINDS)), metavar="KIND")
@click.argument("source", metavar="INPUT")
@click.option("--out", required=True, metavar="FILE", help="A .pdf, .svg or .png file.")
@click.option("--width", type=click.Choice(["column", "page"]), help="3.25 or 6.875 inches.")
@click.option(
    "--sky",
    multiple=True,
    metavar="NAME[=TITLE]",
    help="Repeat for more. Default: that of median error; in a gallery, four that span the errors.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="LABEL[=NAME]",
    help="Repeat for more. Default: all.",
)
@click.option(
    "--scene",
    "scenes",
    multiple=True,
    metavar="NAME",
    help="The stage, or one of the run's. A gallery takes one, and a grid several.",
)
@click.option(
    "--error-maps/--no-error-maps", default=None, help="Default: in a grid, and not in a gallery."
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME[=TITLE]",
    help="Repeat for more. Default: the headline ones.",
)
@click.option(
    "--by", metavar="COLUMN", help="series: a manifest's column, in place of the methods."
)
@click.option(
    "--clip-ev",
    "levels_ev",
    type=click.FloatRange(-100, 100),
    multiple=True,
    metavar="EV",
    help="clipping: a level to clip at. Repeat for more.",
)
@resolution_option
@projection_option
@click.pass_context
def command(ctx: click.Context, /, kind: str, source: str, out: str, **options: Any) -> None:
    """Draw a figure for a paper.

    \b
    KIND           INPUT   Shows
    dynamic-range  a sky   which exposures its light comes from
    clipping       a sky   the stage under it, clipped ever lower
    gallery        a run   skies by methods in one scene, with the sky inset
    grid           a run   methods by scenes, with error maps
    shadows        a run   mattes, their differences and penumbrae
    summary        a run   errors by method and by sun elevation
    series         a run   metrics over checkpoints, or over a manifest's column
    """
    from iblrender import figures
    from iblrender.figures.style import check_format
    from iblrender.sky import read_sky

    given = {name: value for name, value in options.items() if value not in (None, ())}
    for option in ctx.command.params:
        if option.name in given.keys() - _KINDS[kind].keys() - {"width"}:
            raise InputError(f"{option.opts[0]}: has no meaning for the figure {kind}.")
    check_format(out)
    subject: Any = source
    if "projection" in _KINDS[kind]:
        subject = read_sky(source, given.pop("projection", None))
        refuse_to_overwrite(source, out)
        for text in notes_on(source, subject.notes):
            note(text)
    keywords = {_KINDS[kind].get(name) or name: value for name, value in given.items()}
    figure = getattr(figures, kind.replace("-", "_"))(subject, **keywords)
    figures.save(figure, out)
    if figure.get_label() and "sky" not in given:
        note(f"Shown: {figure.get_label()}. Choose others with --sky.")
    say(out)
