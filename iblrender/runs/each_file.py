"""Do one thing to every sky of a folder."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.base.progress import counting
from iblrender.base.text import natural_key
from iblrender.runs.pairing import files_by_sky, only_file, without_previews
from iblrender.runs.workers import killed_its_worker, local_workers, worker_count

Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class _Numbered(Generic[Result]):
    number: int
    outcome: Result | Failure


def skies_in(folder: Path) -> tuple[list[Path], list[Failure]]:
    """One file for each sky, in natural order; and the skies that have two."""
    files, failures = [], []
    for versions in files_by_sky(folder).values():
        try:
            files.append(only_file(versions))
        except InputError as error:
            failures.append(Failure(str(error)))
    return in_natural_order(files), failures


def images_in(folder: Path) -> list[Path]:
    """As `skies_in`, but with every file of a sky that is no mere preview."""
    groups = files_by_sky(folder).values()
    return in_natural_order([file for versions in groups for file in without_previews(versions)])


def in_natural_order(files: Sequence[Path]) -> list[Path]:
    """Numbers in names count by their value.

    >>> [file.name for file in in_natural_order([Path("b10.exr"), Path("B9.exr"), Path("a.exr")])]
    ['a.exr', 'B9.exr', 'b10.exr']
    """
    return sorted(
        files, key=lambda file: ([natural_key(part) for part in file.with_suffix("").parts], file)
    )


def output_for(file: Path, folder: Path, out: Path, suffix: str) -> Path:
    """The same place in another tree."""
    return out / file.relative_to(folder).with_suffix(suffix)


def require_inputs_spared(folder: Path, out: Path, outputs: Sequence[Path]) -> None:
    """Refuse, before any work, to write over a file of the folder, under whatever name or link."""
    if _identity(out) == _identity(folder):
        raise InputError(f"{out}: is the input. Give another folder for the output.")
    if os.path.lexists(out) and not os.path.isdir(out):  # noqa: PTH112 - false for a link's loop
        raise InputError(f"{out}: is not a folder. A folder's skies need a folder to go to.")
    inputs = {_identity(file) for versions in files_by_sky(folder).values() for file in versions}
    for output in outputs:
        if (identity := _identity(output)) and identity in inputs:
            raise InputError(
                f"{output}: is an input too, which would be lost. "
                f"Give an output folder outside {folder}."
            )


def map_files(
    work: Callable[[Path], Result],
    files: Sequence[Path],
    description: str,
    workers: int | None,
    variant: str | None = None,
) -> Iterator[Result | Failure]:
    """What `work` gives for each file, in order. `variant` is the one it renders on, if it does."""
    count = worker_count(workers, files, variant)

    def on_death(task: tuple[int, Path]) -> list[_Numbered[Result]]:
        return [_Numbered(task[0], Failure(killed_its_worker(task[1])))]

    early: dict[int, Result | Failure] = {}
    due = 0
    with (
        local_workers(count, renders=variant is not None) as pool,
        counting(len(files), description) as advance,
    ):
        for done in pool.map(partial(_attempt, work), enumerate(files), on_death):
            early[done.number] = done.outcome
            advance(1)
            while due in early:
                yield early.pop(due)
                due += 1


def _attempt(work: Callable[[Path], Result], task: tuple[int, Path]) -> _Numbered[Result]:
    number, file = task
    try:
        # Results own stdout, where OpenEXR prints its warning about damaged pixels.
        with one_blas_thread(), redirect_stdout(sys.stderr):
            return _Numbered(number, work(file))
    except InputError as error:
        return _Numbered(number, Failure(str(error)))
    except MemoryError:
        return _Numbered(number, Failure(f"{file}: needs more memory than this machine has."))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
