"""iblrender demo"""

from pathlib import Path

import click

from iblrender.cli.feedback import note
from iblrender.cli.render_options import resolution_option, variant_option


@click.command("demo")
@click.option("--out", default="outputs/demo", metavar="DIR", help="Default: outputs/demo.")
@variant_option
@resolution_option
def command(out: str, variant: str, resolution: int | None) -> None:
    """Spoil a sunny sky three ways, and compare.

    The sky is physically based, and nothing is downloaded. The skies' files go in DIR/skies.
    """
    from iblrender.cli.results import print_problems, print_run
    from iblrender.demo import write_demo_skies
    from iblrender.evaluation import evaluate
    from iblrender.runs.store import open_store

    note("Comparing a clear sky with copies whose sun is clipped, smeared and misplaced.")
    with open_store(Path(out), writing=True):  # claims the folder, or refuses one that is no run
        truth, candidates = write_demo_skies(Path(out, "skies"))
    run = evaluate(truth, candidates, out=out, variant=variant, resolution=resolution)
    print_run(run)
    print_problems(run)
