"""Which folder a run goes in, and whether the last command aimed at it was carried out."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

STORE_NAME = "run.sqlite"
_PENDING_NAME = "last-command-unfinished"


def run_folder(reference: str | os.PathLike[str], out: str | os.PathLike[str] | None) -> Path:
    """The default is the same for the same reference, so that the same command resumes."""
    if out is not None:
        return Path(out)
    whole = Path(os.path.realpath(reference))
    tag = hashlib.sha256(os.fsencode(whole)).hexdigest()[:6]
    return Path("outputs", f"{whole.stem[:60]}-{tag}")


def begin_command(folder: Path) -> None:
    """Mark a run in the folder as an earlier command's. It still opens, but fails a check."""
    with suppress(OSError):  # opening the store will say what is wrong with the folder
        if (folder / STORE_NAME).is_file():
            (folder / _PENDING_NAME).touch()


def end_command(folder: Path) -> None:
    (folder / _PENDING_NAME).unlink(missing_ok=True)


def is_superseded(folder: Path) -> bool:
    return (folder / _PENDING_NAME).exists()
