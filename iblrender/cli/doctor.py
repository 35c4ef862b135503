"""iblrender doctor"""

import click

from iblrender.base.errors import RendererError
from iblrender.cli.feedback import say


@click.command("doctor")
def command() -> None:
    """Show which Mitsuba variants work here, by rendering with each."""
    from iblrender.engines import cache_folder, library_versions, try_variant
    from iblrender.engines.variants import BY_PREFERENCE, choose_variant

    say(", ".join(f"{name} {version}" for name, version in library_versions().items()))
    problems = {}
    for variant in BY_PREFERENCE:
        problems[variant] = try_variant(variant)
        say(f"{variant:<8}{problems[variant] or 'works: it rendered a known picture correctly'}")
    say(f"Traced scenes are kept in {cache_folder()}")
    if all(problems.values()):
        raise RendererError("No variant works. Install iblrender again in a new environment.")
    say(f"--variant auto uses {choose_variant('auto')}")
