"""Every render of a run as an EXR file, where the user asks for them."""

from collections.abc import Container
from pathlib import Path
from urllib.parse import quote

from iblrender.images import write_image
from iblrender.runs.jobs import Pictures
from iblrender.runs.sources import Pair

_STAMP = "key"  # written last: says which result the files belong to


def save_renders(run: Path, pair: Pair, key: str, pictures: Pictures) -> None:
    folder = _folder(run, pair)
    _empty(folder)
    for name, image in pictures.items():
        side, is_scene, scene = name.partition("/scene/")
        if is_scene:
            write_image(folder / f"{scene}-{side}.exr", image)
    (folder / _STAMP).write_text(key)


def has_renders(run: Path, pair: Pair, key: str) -> bool:
    stamp = _folder(run, pair) / _STAMP
    return stamp.exists() and stamp.read_text() == key


def drop_other_renders(run: Path, keys: Container[str]) -> None:
    """They would stand beside scores that they do not belong to."""
    for stamp in list(run.glob(f"renders/*/*/{_STAMP}")):
        if stamp.read_text() not in keys:
            _empty(stamp.parent)


def _empty(folder: Path) -> None:
    for pattern in _STAMP, "*-reference.exr", "*-candidate.exr":
        for file in list(folder.glob(pattern)):
            file.unlink()


def _folder(run: Path, pair: Pair) -> Path:
    """One level for each name, whatever slashes or dots it holds."""
    names = (quote(name, safe=" ,[]()+=&") for name in (pair.method, pair.sky))
    return run.joinpath("renders", *(n if n.strip(".") else n.replace(".", "%2E") for n in names))
