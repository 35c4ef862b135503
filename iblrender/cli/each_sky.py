"""Run a verb's work on one sky, or on every sky of a folder."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from iblrender.base.errors import InputError
from iblrender.cli.feedback import note, say
from iblrender.cli.sky_options import Command, refuse_to_overwrite

if TYPE_CHECKING:
    from iblrender.runs.each_file import Failure
    from iblrender.sky import Sky

Result = TypeVar("Result")

workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="For a folder. Default: one per core, as far as memory allows.",
)


def folder_options(*formats: str) -> Callable[[Command], Command]:
    """Add the parameters `file_format` and `workers`."""
    format_option = click.option(
        "--format",
        "file_format",
        type=click.Choice(["exr", "hdr", "pfm", "tif", "npy", *formats], case_sensitive=False),
        help="Of the files written for a folder. Default: exr.",
    )
    return lambda command: format_option(workers_option(command))


@dataclass(frozen=True)
class Written:
    """What to tell the user about one output. Workers hand it back, as they cannot print."""

    line: str
    notes: tuple[str, ...] = ()

    def show(self) -> None:
        for text in self.notes:
            note(text)
        say(self.line)


def is_folder(path: str) -> bool:
    # Unlike Path.is_dir, this is simply false for a name that is too long or out of reach.
    return os.path.isdir(path)  # noqa: PTH112


def notes_on(name: object, notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{name}: {text}" for text in notes)


def save_sky(out: Path, sky: "Sky", earlier_notes: tuple[str, ...] = ()) -> Written:
    from iblrender.sky.reading import write_sky

    notes = earlier_notes + notes_on(out, write_sky(out, sky))
    size = f"{sky.grid.height}×{sky.grid.width}"
    line = f"{out}: {sky.projection}, {size}, Integrated Illumination {sky.illumination:.5g}"
    return Written(line, notes)


def write_each(
    work: Callable[[Path, Path], Written],
    source: str,
    out: str,
    description: str,
    file_format: str | None,
    workers: int | None,
    variant: str | None = None,
) -> None:
    """Call `work` with a sky's file and its output: once, or for each sky of a folder."""
    if not is_folder(source):
        if file_format:
            raise InputError(f"--format: is for a folder. The suffix of {out} chooses its format.")
        refuse_to_overwrite(source, out)
        work(Path(source), Path(out)).show()
        return

    from iblrender.images import READABLE_SUFFIXES
    from iblrender.runs import each_file

    folder, tree, suffix = Path(source), Path(out), f".{file_format or 'exr'}"
    if tree.suffix.lower() in READABLE_SUFFIXES and not is_folder(out):
        raise InputError(f"{out}: names a file, but {source} is a folder. Give a folder for it.")

    def output_for(file: Path) -> Path:
        return each_file.output_for(file, folder, tree, suffix)

    files, failures = each_file.skies_in(folder)
    each_file.require_inputs_spared(folder, tree, [output_for(file) for file in files])
    outcomes = each_file.map_files(
        lambda file: work(file, output_for(file)), files, description, workers, variant
    )
    told: set[str] = set()  # A note on the scene comes with every sky.
    with Tally(failures) as tally:
        for written in tally.successes(outcomes):
            Written(written.line, tuple(text for text in written.notes if text not in told)).show()
            told.update(written.notes)


class Tally:
    """Names each sky that fails. If any did, it ends the command with exit code 2."""

    def __init__(self, failures: Sequence["Failure"] = ()) -> None:
        self._any_failed = False
        for failure in failures:
            self._name(failure)

    def successes(self, outcomes: Iterable["Result | Failure"]) -> Iterator[Result]:
        from iblrender.runs.each_file import Failure

        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self._name(outcome)
            else:
                yield outcome

    def _name(self, failure: "Failure") -> None:
        self._any_failed = True
        note(failure.message)

    def __enter__(self) -> "Tally":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self._any_failed and error_type is None:
            raise click.exceptions.Exit(InputError.exit_code)
