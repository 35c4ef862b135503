"""A mesh file as a scene: set on a ground and framed, whatever its units and place."""

import math
from pathlib import Path

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.errors import InputError
from iblrender.engines.native import Jit, mi
from iblrender.scene import Scene

_TEMPLATE = Path(__file__).with_suffix(".xml")
# As on the stage, the camera looks along -X, and low enough for the sky to show.
_FOV_DEG, _PITCH_DEG = 42, 14
_TURN_DEG = 115  # of the mesh: its +Z, which is most models' front, faces the camera's right
_FILLED = 0.74  # of the picture's width or height; the rest is for the shadow
_LIFT = 1e-3  # of the mesh's radius: a flat base must not lie in the ground
_COARSEST_STEP = 1e-3  # of the mesh's radius, between coordinates: half a pixel at 1024
# A mesh is shaded flat if so much of its area has smoothed normals so far from the true ones.
_CREASED_SHARE, _CREASE_DEG = 0.15, 30


def parse_unframed(config: Jit, scene: Scene, shows_backs: bool = False) -> Jit:
    """The parser's state, with the mesh as yet unread."""
    is_glass = scene.material == "glass"
    state = mi.parser.parse_file(
        config,
        str(_TEMPLATE),
        format=_format(scene),
        material="both_sides" if shows_backs and not is_glass else scene.material,
        opaque="matte" if is_glass else scene.material,
        fov=_FOV_DEG,
    )
    _properties(state, _format(scene))["filename"] = str(scene.path)
    return state


def parse_framed(config: Jit, scene: Scene) -> Jit:
    """The parser's state, with the mesh scaled to a radius of 1, on the ground and in view."""
    file = {"type": _format(scene), "filename": str(scene.path)}
    # Mitsuba fails obscurely if it is to smooth the normals of no faces.
    if not mi.load_dict(file | {"face_normals": True}).face_count():
        raise InputError(f"{scene.path}: has no faces. Give a mesh, not points or lines.")
    mesh = mi.load_dict(file)
    faces = np.array(mesh.faces_buffer()).reshape(-1, 3)
    vertices, normals = (
        np.array(values, float).reshape(-1, 3)
        for values in (mesh.vertex_positions_buffer(), mesh.vertex_normals_buffer())
    )
    corners = vertices[faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    if not areas.any():
        raise InputError(f"{scene.path}: its faces have no area. Give a mesh with a surface.")
    points = vertices[np.unique(faces)]
    low, high = points.min(axis=0), points.max(axis=0)
    centre, radius = (low + high) / 2, float(np.linalg.norm(high - low)) / 2
    if np.spacing(np.float32(np.abs(points).max())) > _COARSEST_STEP * radius:
        raise InputError(
            f"{scene.path}: lies so far from the origin that single precision would deform it. "
            "Move it to the origin."
        )

    height = (centre[1] - low[1]) / radius + _LIFT
    placed = mi.ScalarTransform4f().translate([0, height, 0]).rotate([0, 1, 0], _TURN_DEG)
    placed = placed.scale(1 / radius).translate((-centre).tolist())
    state = parse_unframed(config, scene, _shows_backs(corners - centre, areas))
    shape = _properties(state, _format(scene))
    shape["to_world"] = placed
    is_creased = _is_creased(faces, areas, normals)
    shape["face_normals"] = is_creased
    # A closed mesh may be wound inside out.
    outward = areas if is_creased else normals[faces[:, 0]] * np.linalg.norm(areas, axis=1)[:, None]
    shape["flip_normals"] = bool(np.sum(outward * (corners.mean(axis=1) - centre)) < 0)
    matrix = np.array(placed.matrix, float)
    _properties(state, "perspective")["to_world"] = _view_of(
        points @ matrix[:3, :3].T + matrix[:3, 3]
    )
    return state


def _shows_backs(corners: FloatArray, areas: FloatArray) -> bool:
    """Whether a mesh is open, or has parts wound both ways. Equal vertices count as one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    places = np.ascontiguousarray(corners.reshape(-1, 3) + 0.0).view("V24")
    starts = np.unique(places, return_inverse=True)[1].reshape(-1, 3)
    ends = np.roll(starts, 1, axis=1)
    forward, backward = starts * starts.size + ends, ends * starts.size + starts
    if not np.array_equal(np.sort(forward, axis=None), np.sort(backward, axis=None)):
        return True
    edges = coo_array((np.ones(starts.size, bool), (starts.ravel(), ends.ravel())))
    part = connected_components(edges, directed=False)[1][starts[:, 0]]
    volumes = np.bincount(part, np.sum(areas * corners[:, 0], axis=1))
    return bool(volumes.min() < 0 < volumes.max())


def _is_creased(faces: IntArray, areas: FloatArray, normals: FloatArray) -> bool:
    """Whether smooth shading would round off its edges, as those of a cube with no normals."""
    sizes = np.linalg.norm(areas, axis=1)
    cosines = np.abs(np.einsum("fca,fa->fc", normals[faces], areas)).min(axis=1)
    bent = cosines < math.cos(math.radians(_CREASE_DEG)) * sizes
    return bool(sizes[bent].sum() > _CREASED_SHARE * sizes.sum())


def _view_of(points: FloatArray) -> Jit:
    """The nearest place of the camera from which all the points lie in the filled part."""
    pitch = math.radians(_PITCH_DEG)
    back = np.array([math.cos(pitch), math.sin(pitch), 0])
    sideways = np.array([[0, 0, 1], [-math.sin(pitch), math.cos(pitch), 0]])
    slope = _FILLED * math.tan(math.radians(_FOV_DEG / 2))
    across, depth = points @ sideways.T, (points @ back)[:, None] * slope
    most, least = (across + depth).max(axis=0), (across - depth).min(axis=0)
    origin = (most + least) / 2 @ sideways + back * (most - least).max() / (2 * slope)
    return mi.ScalarTransform4f().look_at(origin.tolist(), (origin - back).tolist(), [0, 1, 0])


def _format(scene: Scene) -> str:
    return scene.path.suffix.lower().removeprefix(".")


def _properties(state: Jit, plugin: str) -> Jit:
    # By index: iterating would hand out copies.
    nodes = (state.nodes[index].props for index in range(len(state.nodes)))
    return next(props for props in nodes if props.plugin_name() == plugin)
