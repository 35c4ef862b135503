"""Every render of a run as an EXR file, where the user asks for them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from iblrender.images import write_image
from iblrender.runs.sources import Pair
from iblrender.scoring.pictures import Pictures
from iblrender.scoring.scores import Row

_STAMP = "key"  # written last: says which result the files belong to
_LONGEST_NAME_BYTES = 255


def save_renders(run: Path, pair: Pair, key: str, pictures: Pictures) -> None:
    folder = _folder(run, pair)
    _empty(folder)
    for name, image in pictures.items():
        side, is_scene, scene = name.partition("/scene/")
        if is_scene:
            write_image(folder / f"{scene}-{side}.exr", image)
    (folder / _STAMP).write_text(key)


def has_renders(run: Path, pair: Pair | Row, key: str) -> bool:
    stamp = _folder(run, pair) / _STAMP
    return stamp.exists() and stamp.read_text() == key


def drop_stale_renders(run: Path, rows: Iterable[Row]) -> None:
    """Delete the renders of pairs whose scores now have another key."""
    for row in rows if (run / "renders").exists() else ():
        if not has_renders(run, row, row.key):
            _empty(_folder(run, row))


def _empty(folder: Path) -> None:
    for pattern in _STAMP, "*-reference.exr", "*-candidate.exr":
        for file in list(folder.glob(pattern)):
            file.unlink()


def _folder(run: Path, pair: Pair | Row) -> Path:
    return run.joinpath("renders", _one_level(pair.method), _one_level(pair.sky))


def _one_level(name: str) -> str:
    """A folder's name that tells this name from all others, and that any file system takes."""
    text = "".join(c if c.isalnum() else quote(c, safe=" ,[]()+=&") for c in name)
    encoded = (text if text.strip(".") else text.replace(".", "%2E")).encode()
    if len(encoded) > _LONGEST_NAME_BYTES:
        digest = hashlib.sha256(encoded).hexdigest()[:16].encode()
        encoded = encoded[: _LONGEST_NAME_BYTES - len(digest) - 1] + b"#" + digest
    return encoded.decode(errors="ignore")  # the cut may fall within a character
