"""Traced scenes on disk. An entry holds plain arrays, and is whole or absent."""

import hashlib
import logging
import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from iblrender.engines.loading import Description
from iblrender.engines.native import dr, mi

Arrays = dict[str, Any]

_TRACER = (
    "engines/relight/**/*.py",
    *(
        f"engines/{name}.py"
        for name in ("bins", "caustics", "layout", "loading", "rays", "sky_lookup")
    ),
    *(f"sky/{name}.py" for name in ("projections", "mappings/cylinder")),
    "lighting/*.py",
)
_BUDGET_BYTES = 300 * 10**6  # the five built-in scenes take about 220 MB


def cache_folder() -> Path:
    return Path(os.environ.get("IBLRENDER_CACHE_DIR") or platformdirs.user_cache_dir("iblrender"))


def load_or_trace(description: Description, part: str, trace: Callable[[], Arrays]) -> Arrays:
    path = cache_folder() / f"traced-{part}-{_key(description)}.npz"
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {Path(name).stem: _read(archive, name) for name in archive.namelist()}
    except Exception:  # damage to an archive raises a dozen kinds
        arrays = {}
    if arrays.pop("names", np.array([""])).tolist() == sorted(arrays):
        _mark_used(path)
        return arrays
    arrays = trace()
    try:
        _store(path, arrays)
    except OSError as error:
        _warn_once(path.parent, error.strerror)
    return arrays


def _read(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # its checksum is tested at its end, which a damaged shape would not reach
    return array


@cache
def _warn_once(folder: Path, cause: str | None) -> None:
    logging.getLogger("iblrender").warning(
        "%s: cannot keep traced scenes (%s), so each run traces them again. "
        "Set IBLRENDER_CACHE_DIR to a folder that can be written.",
        folder,
        cause,
    )


def _key(description: Description) -> str:
    size = (description.width, description.height)
    facts = (description.digest, size, mi.variant(), mi.__version__, dr.__version__, _code_digest())
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


@cache
def _code_digest() -> str:
    """Any edit to the tracer or its constants retires old entries, with no number to bump."""
    package = Path(__file__).parents[1]
    sources = sorted(source for pattern in _TRACER for source in package.glob(pattern))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _store(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        written = Path(scratch) / path.name
        np.savez(written, names=sorted(arrays), **arrays)
        written.replace(path)
    _evict(path)


def _evict(newest: Path) -> None:
    """Drop the entries unused for longest until the rest fit the budget."""
    with suppress(FileNotFoundError):  # another process is evicting too
        entries = [(entry.stat(), entry) for entry in newest.parent.glob("traced-*.npz")]
        total = 0
        for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
            total += status.st_size
            if total > _BUDGET_BYTES and entry != newest:
                entry.unlink()


def _mark_used(path: Path) -> None:
    with suppress(OSError):  # a read-only cache still serves
        os.utime(path)
