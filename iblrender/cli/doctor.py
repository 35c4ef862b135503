"""iblrender doctor"""

import click

from iblrender.base.errors import RendererError
from iblrender.cli.feedback import say


@click.command("doctor")
def command() -> None:
    """Show which Mitsuba variants work here, by rendering with each."""
    from iblrender.engines import cache_folder, library_versions, try_variant
    from iblrender.settings import VARIANTS

    say(", ".join(f"{name} {version}" for name, version in library_versions().items()))
    working = []
    for variant in VARIANTS[1:]:
        problem = try_variant(variant)
        say(f"{variant:<8}{problem or 'works: it rendered a furnace test correctly'}")
        working += [] if problem else [variant]
    say(f"Traced scenes are kept in {cache_folder()}")
    if not working:
        raise RendererError("No variant works. Install iblrender again in a new environment.")
    say(f"--variant auto uses {working[0]}")
