"""Which scenes there are, and where their files lie."""

import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Literal

from iblrender.base.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries the scenes inside the package; a checkout has them beside it.
_FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"

Probe = Literal["shadow", "glass"]

# The scenes that are scored by default, each with the probes that stand for its object.
_PLAN_VIEWS: dict[str, Probe | None] = {
    "sphere": None,
    "panels": None,
    "shadow": "shadow",
    "glass": "glass",
}
SCORED_SCENES = tuple(_PLAN_VIEWS)
BUILT_IN_SCENES = tuple(
    dict.fromkeys([*SCORED_SCENES, *sorted(path.stem for path in _FOLDER.glob("*.xml"))])
)
# The scenes of the published protocols.
BALLS, ARRAY = ("mirror", "matte_silver", "diffuse"), "array"


@dataclass(frozen=True)
class Scene:
    """A Mitsuba XML file, and which masks and probes it has."""

    name: str
    """What its metrics are called after, as in `NAME.rms_ev`."""
    path: Path
    built_in: bool
    plan_view: bool = False
    """Whether it is a square view from above of objects on a ground at height 0. Its layout then
    tells the ground, the objects and their panels apart, and it has a matte."""
    probe: Probe | None = None
    """The reading that its renders carry."""
    analytic: bool = False
    """Whether it is a published protocol's, which is code: then its path is only its name."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's workers may have iblrender installed in another place.
        if self.built_in and self.path.parent == _FOLDER:
            return find_scene, (self.name,)
        return Scene, astuple(self)


def find_scene(scene: str | os.PathLike[str] | Scene) -> Scene:
    """A built-in scene by its name, or a user's own by the path of its XML file."""
    if isinstance(scene, Scene):
        return scene
    if isinstance(scene, str) and scene in BUILT_IN_SCENES:
        path = _FOLDER / f"{scene}.xml"
        return Scene(scene, path, True, scene in _PLAN_VIEWS, _PLAN_VIEWS.get(scene))
    if isinstance(scene, str) and scene in (*BALLS, ARRAY):
        return Scene(scene, Path(scene), built_in=True, analytic=True)
    path = Path(scene)
    if path.suffix.lower() != ".xml":
        raise InputError(
            f"{scene}: no such scene. Name one of {', '.join(BUILT_IN_SCENES)}, "
            "or a Mitsuba .xml file."
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the scene.")
    # A user's sphere.xml must not pass its numbers off as those of the built-in scene.
    reserved = path.stem in (*BUILT_IN_SCENES, "sky", "lighting")
    return Scene(f"own_{path.stem}" if reserved else path.stem, path.resolve(), built_in=False)


def find_scenes(scenes: Iterable[str | os.PathLike[str] | Scene]) -> tuple[Scene, ...]:
    """Each scene once, in the order given."""
    names = [scenes] if isinstance(scenes, str | os.PathLike) else scenes
    found: dict[str, Scene] = {}
    for scene in map(find_scene, names):
        if found.setdefault(scene.name, scene) != scene:
            raise InputError(
                f"{scene.path}: its metrics would share their names with those of "
                f"{found[scene.name].path}. Rename one of the two."
            )
    return tuple(found.values())
