"""Traced scenes on disk. An entry holds plain arrays, and is whole or absent."""

import hashlib
import logging
import os
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from iblrender.base.errors import InputError
from iblrender.base.files import replacing
from iblrender.engines.loading import Description
from iblrender.engines.native import dr, mi
from iblrender.engines.sources import source_digest

Arrays = dict[str, Any]

_BUDGET_BYTES = 10**9  # the built-in scenes take about half of it, small and at print size
# An entry used since then may belong to the present run, whose parent process began a bit earlier.
_IN_USE_SINCE = time.time() - 600


def cache_folder() -> Path:
    return Path(os.environ.get("IBLRENDER_CACHE_DIR") or platformdirs.user_cache_dir("iblrender"))


def load_or_trace(description: Description, part: str, trace: Callable[[], Arrays]) -> Arrays:
    """The result of `trace`, which traces that scene in Mitsuba's present variant."""
    scene = description.digest, description.width, description.height, description.whole_sphere
    return load_or_compute(part, (*scene, mi.variant(), mi.__version__, dr.__version__), trace)


def load_or_compute(part: str, facts: tuple[object, ...], trace: Callable[[], Arrays]) -> Arrays:
    """The result of `trace`, which depends on `facts` and on its own code alone.

    An edit to its module, or to one that it imports, retires the stored copy.
    """
    key = hashlib.sha256(repr((*facts, source_digest(trace.__module__))).encode()).hexdigest()[:32]
    path = cache_folder() / f"traced-{part}-{key}.npz"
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
        with replacing(path) as draft:
            np.savez(draft, names=sorted(arrays), **arrays)
    except InputError as error:
        _warn_once(path.parent, getattr(error.__cause__, "strerror", None))
    _evict(path.parent)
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


def _evict(folder: Path) -> None:
    """Drop the entries unused for longest until the rest fit the budget. Those in use stay."""
    with suppress(OSError):  # another process is evicting too
        entries = [(entry.stat(), entry) for entry in folder.glob("traced-*.npz")]
        total = 0
        for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
            total += status.st_size
            if total > _BUDGET_BYTES and status.st_mtime < _IN_USE_SINCE:
                entry.unlink()


def _mark_used(path: Path) -> None:
    with suppress(OSError):  # a read-only cache still serves
        os.utime(path)
