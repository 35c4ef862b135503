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
MATERIALS = ("matte", "glossy", "metal", "glass")
"""What a mesh file can be made of. The first is the default."""
_MESH_SUFFIXES = (".obj", ".ply")


@dataclass(frozen=True)
class Scene:
    """A Mitsuba XML file or a mesh file, and which masks and probes it has."""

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
    material: str | None = None
    """That of a mesh file; None for any other scene."""

    @property
    def source(self) -> str:
        """The text from which `find_scene` finds a user's scene again."""
        return f"{self.path}:{self.material}" if self.material else str(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's workers may have iblrender installed in another place.
        if self.built_in and self.path.parent == _FOLDER:
            return find_scene, (self.name,)
        return Scene, astuple(self)


def find_scene(scene: str | os.PathLike[str] | Scene) -> Scene:
    """A built-in scene by its name, or a user's own by the path of its XML or mesh file.

    A mesh's path may end in a colon and one of `MATERIALS`.
    """
    if isinstance(scene, Scene):
        return scene
    if isinstance(scene, str) and scene in BUILT_IN_SCENES:
        path = _FOLDER / f"{scene}.xml"
        return Scene(scene, path, True, scene in _PLAN_VIEWS, _PLAN_VIEWS.get(scene))
    if isinstance(scene, str) and scene in (*BALLS, ARRAY):
        return Scene(scene, Path(scene), built_in=True, analytic=True)
    file, material = _split_material(os.fspath(scene))
    path = Path(file)
    if path.suffix.lower() in _MESH_SUFFIXES:
        material = MATERIALS[0] if material is None else material.lower()
        if material not in MATERIALS:
            raise InputError(f"material {material!r}: choose from {', '.join(MATERIALS)}.")
    elif path.suffix.lower() != ".xml":
        raise InputError(
            f"{scene}: no such scene. Name one of {', '.join(BUILT_IN_SCENES)}, "
            "a Mitsuba .xml file, or an .obj or .ply mesh."
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the scene.")
    name = path.stem if material in (None, MATERIALS[0]) else f"{path.stem}_{material}"
    # A user's sphere.xml must not pass its numbers off as those of the built-in scene.
    reserved = name in (*BUILT_IN_SCENES, "sky", "lighting")
    # Not resolved in full: a link to a mesh may lead to a name that does not tell its format.
    path = path.parent.resolve() / path.name if material else path.resolve()
    return Scene(f"own_{name}" if reserved else name, path, built_in=False, material=material)


def with_material(scenes: Iterable[str | os.PathLike[str]], material: str | None) -> list[str]:
    """The scenes, with the material added to each mesh file that names none."""
    texts = [os.fspath(scene) for scene in scenes]
    if material is None:
        return texts
    bare = [text.lower().endswith(_MESH_SUFFIXES) for text in texts]
    if not any(bare):
        raise InputError(f"material {material!r}: no scene is an .obj or .ply mesh that needs one.")
    return [
        f"{text}:{material}" if is_bare else text for text, is_bare in zip(texts, bare, strict=True)
    ]


def scene_file(source: str) -> str:
    """The path within a `Scene.source`."""
    return _split_material(source)[0]


def _split_material(text: str) -> tuple[str, str | None]:
    file, _, material = text.rpartition(":")
    return (file, material) if file.lower().endswith(_MESH_SUFFIXES) else (text, None)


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
