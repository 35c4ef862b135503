"""Which scenes there are, and where their files lie."""

import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from iblrender.base.errors import InputError

SCORED_SCENES = ("sphere", "panels", "shadow", "glass")
BUILT_IN_SCENES = (*SCORED_SCENES, "stage")

_PACKAGE = Path(__file__).parent
# A wheel carries the scenes inside the package; a checkout has them beside it.
_FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"


@dataclass(frozen=True)
class SceneFile:
    name: str
    """What its metrics are called after, as in `NAME.rms_ev`."""
    path: Path
    built_in: bool

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's workers may have iblrender installed in another place.
        return (find_scene, (self.name,)) if self.built_in else (SceneFile, astuple(self))


def find_scene(scene: str | os.PathLike[str]) -> SceneFile:
    """A built-in scene by its name, or a user's own by the path of its XML file."""
    if isinstance(scene, str) and scene in BUILT_IN_SCENES:
        return SceneFile(scene, _FOLDER / f"{scene}.xml", built_in=True)
    path = Path(scene)
    if path.suffix.lower() != ".xml":
        raise InputError(
            f"{scene}: no such scene. Name one of {', '.join(BUILT_IN_SCENES)}, "
            "or a Mitsuba .xml file."
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the scene.")
    # A user's sphere.xml must not pass its numbers off as those of the built-in scene.
    reserved = path.stem in (*BUILT_IN_SCENES, "sky")
    return SceneFile(f"own_{path.stem}" if reserved else path.stem, path.resolve(), built_in=False)


def find_scenes(scenes: Iterable[str | os.PathLike[str]]) -> tuple[SceneFile, ...]:
    """Each scene once, in the order given."""
    names = [scenes] if isinstance(scenes, str | os.PathLike) else scenes
    found: dict[str, SceneFile] = {}
    for scene in map(find_scene, names):
        if found.setdefault(scene.name, scene) != scene:
            raise InputError(
                f"{scene.path}: its metrics would share their names with those of "
                f"{found[scene.name].path}. Rename one of the two."
            )
    return tuple(found.values())
