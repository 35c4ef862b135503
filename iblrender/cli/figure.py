"""iblrender figure"""

from typing import Any

import click

from iblrender.base.errors import InputError
from iblrender.cli.feedback import print_notes, say
from iblrender.cli.render_options import resolution_option
from iblrender.cli.sky_options import projection_option, refuse_to_overwrite

# Each kind's options, beside --width. Those with a projection take a sky, the others a run.
_KINDS = {
    "dynamic-range": {"projection"},
    "clipping": {"projection", "resolution", "levels_ev"},
    "grid": {"sky", "resolution"},
    "shadows": {"sky", "resolution"},
    "summary": set(),
}


@click.command("figure")
@click.argument("kind", type=click.Choice(list(_KINDS)), metavar="KIND")
@click.argument("source", metavar="INPUT")
@click.option("--out", required=True, metavar="FILE", help="A .pdf, .svg or .png file.")
@click.option("--width", type=click.Choice(["column", "page"]), help="3.25 or 6.875 inches.")
@click.option(
    "--sky", metavar="NAME", help="Which of a run's skies. Default: that of median error."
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
    grid           a run   methods by scenes, with error maps
    shadows        a run   mattes, their differences and penumbrae
    summary        a run   errors by method and by sun elevation
    """
    from iblrender import figures
    from iblrender.figures.style import check_format
    from iblrender.sky import read_sky

    given = {name: value for name, value in options.items() if value not in (None, ())}
    for option in ctx.command.params:
        if option.name in given.keys() - _KINDS[kind] - {"width"}:
            raise InputError(f"{option.opts[0]}: has no meaning for the figure {kind}.")
    check_format(out)
    subject: Any = source
    if "projection" in _KINDS[kind]:
        subject = read_sky(source, given.pop("projection", None))
        refuse_to_overwrite(source, out)
        print_notes(source, subject.notes)
    figures.save(getattr(figures, kind.replace("-", "_"))(subject, **given), out)
    say(out)
