"""A scene's XML as Mitsuba objects, with the film and sampler that the engines count on."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.engines.mesh_scene import parse_framed, parse_unframed
from iblrender.engines.native import Jit, mi
from iblrender.scene import Scene
from iblrender.settings import RESOLUTION_RANGE

_MITSUBA_FILM = (768, 576)  # what a sensor with no film, or a film with no size, gets
_SPECTRUM_FILE = re.compile(rb"""<spectrum\s[^>]*\bfilename\s*=\s*["']([^"']+)""")


@dataclass(frozen=True)
class Description:
    """What a scene's files say. Equal descriptions render alike."""

    scene: Scene
    width: int
    height: int
    max_depth: int
    """Mitsuba's path length; -1 is unlimited."""
    hides_sky: bool
    digest: str
    """A hash of every file that the scene reads."""
    whole_sphere: bool = False
    """Whether it is to be lit from below the horizon too."""

    @property
    def pixels(self) -> int:
        return self.width * self.height


def describe(scene: Scene, resolution: int | None) -> Description:
    """A user's files are read each time, since they may have been edited."""
    return (_describe_once if scene.built_in else _describe)(scene, resolution)


def _describe(scene: Scene, resolution: int | None) -> Description:
    with _opening(scene):
        state = _parse(scene)
        digest = _digest(scene, state)  # the parser may have added to the search path
    if _nodes(state, mi.ObjectType.Emitter):
        raise InputError(f"{scene.path}: has an emitter. Remove it: only the sky lights a scene.")
    if _nodes(state, mi.ObjectType.Medium):
        raise InputError(f"{scene.path}: has a medium. Remove it: only surfaces are rendered.")
    if (sensors := len(_nodes(state, mi.ObjectType.Sensor))) != 1:
        raise InputError(f"{scene.path}: has {sensors} sensors. Give it exactly one.")
    integrators = [node.props for node in _nodes(state, mi.ObjectType.Integrator)]
    depths = [
        2 if props.plugin_name() == "direct" else props["max_depth"]
        for props in integrators
        if props.plugin_name() == "direct" or "max_depth" in props
    ]
    return Description(
        scene,
        *_film_size(scene, _nodes(state, mi.ObjectType.Film), resolution),
        max_depth=depths[0] if depths else -1,
        hides_sky=any(props.get("hide_emitters", False) for props in integrators),
        digest=digest,
    )


def _digest(scene: Scene, state: Jit) -> str:
    resolve = mi.file_resolver().resolve
    texts = [Path(str(file)).read_bytes() for file in state.files]
    named = [resolve(node.props["filename"]) for node in state.nodes if "filename" in node.props]
    # The parser reads a spectrum's file itself, and keeps no name. One in a comment may be absent.
    spectra = (resolve(name.decode()) for text in texts for name in _SPECTRUM_FILE.findall(text))
    named += [file for file in spectra if Path(str(file)).is_file()]
    digest = hashlib.sha256((scene.material or "").encode())
    for content in chain(texts, (Path(str(file)).read_bytes() for file in named)):
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()


_describe_once = cache(_describe)


def load(
    description: Description,
    emitter: dict[str, object] | None = None,
    zoom: int = 1,
    sampler: str = "multijitter",
) -> Jit:
    """The scene with a box-filtered RGB film, `zoom` times as fine as described.

    Not `ldsampler`: its dimensions are correlated, which biases bounced light by over 1% in places.
    """
    film = {"width": description.width * zoom, "height": description.height * zoom}
    with _opening(description.scene):
        state = _parse(description.scene, to_render=True)
        sensor = _nodes(state, mi.ObjectType.Sensor)[0].props
        replaced = (mi.ObjectType.Film, mi.ObjectType.Sampler)
        for name, child in sensor.items():
            is_node = isinstance(child, mi.Properties.ResolvedReference)
            if is_node and state.nodes[child.index()].type in replaced:
                del sensor[name]
        sensor["film"] = mi.load_dict({"type": "hdrfilm", "rfilter": {"type": "box"}, **film})
        sensor["sampler"] = mi.load_dict({"type": sampler})
        if emitter is not None:
            state.root.props["sky"] = mi.load_dict(emitter)
        _name_instances(state)
        return mi.parser.instantiate(_parser_config(), state)


def _name_instances(state: Jit) -> None:
    """Give each instance the id GROUP/NUMBER, where GROUP is the id of its shapegroup."""
    for number, shape in enumerate(_nodes(state, mi.ObjectType.Shape)):
        if shape.props.plugin_name() != "instance":
            continue
        for _, child in shape.props.items():
            is_node = isinstance(child, mi.Properties.ResolvedReference)
            if is_node and state.nodes[child.index()].type == mi.ObjectType.Shape:
                group = f"_group{child.index()}"
                state.nodes[child.index()].props.set_id(group)
                shape.props.set_id(f"{group}/{number}")
                # Only the scene's own children can be reached once it is loaded.
                state.root.props[group] = child


def _film_size(scene: Scene, films: list[Jit], resolution: int | None) -> tuple[int, int]:
    width, height = _MITSUBA_FILM
    if films:
        if any(name.startswith("crop_") for name in films[0].props.keys()):  # noqa: SIM118
            raise InputError(f"{scene.path}: its film is cropped. Aim the sensor instead.")
        width, height = films[0].props.get("width", width), films[0].props.get("height", height)
    longer = max(width, height)
    if resolution is None and longer > RESOLUTION_RANGE[1]:
        raise InputError(
            f"{scene.path}: its film is over {RESOLUTION_RANGE[1]} pixels. Give a --resolution."
        )
    scale = (resolution or longer) / longer
    return max(1, round(width * scale)), max(1, round(height * scale))


def _nodes(state: Jit, kind: Jit) -> list[Jit]:
    # By index: iterating would hand out copies.
    return [state.nodes[i] for i in range(len(state.nodes)) if state.nodes[i].type == kind]


def _parser_config() -> Jit:
    config = mi.parser.ParserConfig(mi.variant())
    config.merge_meshes = False  # each glass or mirror shape is a target of its own
    config.parallel = False  # keeps the order of shapes, and so the order of sums
    return config


def _parse(scene: Scene, to_render: bool = False) -> Jit:
    config = _parser_config()
    if scene.material:
        state = (parse_framed if to_render else parse_unframed)(config, scene)
    else:
        state = mi.parser.parse_file(config, str(scene.path))
    mi.parser.transform_upgrade(config, state)
    mi.parser.transform_resolve(config, state)
    return state


@contextmanager
def _opening(scene: Scene) -> Iterator[None]:
    """Find files beside the scene, and turn Mitsuba's complaints into one line."""
    before = mi.file_resolver()
    resolver = mi.FileResolver(before)
    resolver.prepend(str(scene.path.parent))
    mi.set_file_resolver(resolver)
    try:
        yield
    except (RuntimeError, OSError) as error:
        cause = " ".join(re.sub(r"\[\w+\.(cpp|h):\d+\]|\u200b", "", str(error)).split())
        raise InputError(f"{scene.path}: Mitsuba cannot load it: {cause}") from error
    finally:
        mi.set_file_resolver(before)
