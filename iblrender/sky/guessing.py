"""Guess a projection from an image's shape, and check the guess against what the image shows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.sky.cube_layouts import (
    FACE_CELLS,
    HORIZONTAL_CROSS,
    VERTICAL_CROSS,
    cell_counts,
    cells_of,
    faces_of,
)
from iblrender.sky.projections import projections_shaped

HOW_TO_NAME = "give --projection (projection= in Python)"
# Backgrounds may carry labels or a codec's noise, so a tenth of the samples may disagree.
_MOST = 0.9
# A background varies by less than this share of the light that is typical of the picture.
_FLAT = 0.02
# Samples along a cell's side, or along a cube's edge.
_CELL_SAMPLES, _EDGE_SAMPLES = 8, 32
# Across a cube's true edges, light changes less than it does over an eighth of a face. Faces in
# a wrong order change several times as much. The allowance in EV covers a flat sky.
_SEAM_RATIO, _SEAM_ALLOWANCE_EV = 1.5, 0.05
# Where a scene is too busy for that to tell, another order may still join this much better.
_BETTER_JOIN = 0.7
# The two borders, numbered 4 × face + side, that meet at each of the cube's twelve edges.
_MEETING_BORDERS = np.array(
    [[16, 17, 18, 19, 0, 1, 2, 4, 7, 6, 20, 22], [10, 3, 12, 5, 9, 23, 13, 11, 21, 15, 8, 14]]
)
# Below this many texels a side, an image has too little content to judge.
_SMALLEST_SIDE = 8


@dataclass(frozen=True)
class Guess:
    projection: str | None
    """None if the shape does not tell, or if the content rules out what it tells."""
    refusal: str = ""
    """Then why, and what to do."""
    is_plain_rectangle: bool = False
    """Whether nothing speaks against a latlong map that is stored at an aspect of its own."""


def guess_projection(image: FloatArray) -> Guess:
    """For (H, W, 3) pixels, or the (6, N, N, 3) faces of a cube."""
    height, width = image.shape[-3:-1]
    cells = (6, 1) if image.ndim == 4 else cell_counts(height, width)
    if cells in (VERTICAL_CROSS, HORIZONTAL_CROSS):
        if is_cross(image):
            return Guess("cube")
        found = "has the shape of a cube's cross, but the cells beside the cross are not empty"
        return Guess(None, _ruled_out(found), cells == HORIZONTAL_CROSS)
    if cells:
        if _faces_join(faces_of(image)):
            return Guess("cube")
        found = (
            "has the shape of six cube faces, but they do not join in the order "
            "+X, −X, +Y, −Y, +Z, −Z of OpenGL and Direct3D"
        )
        return Guess(None, _ruled_out(found))

    shaped = projections_shaped(height, width)
    if shaped == ["latlong"] and (found_discs := _fisheyes(image)):
        found = f"has the shape of a latlong map, but shows {found_discs}"
        return Guess(None, _ruled_out(found))
    if len(shaped) == 1:
        return Guess(shaped[0])
    if shaped:
        choices = ", ".join([*shaped, "latlong"])
        return Guess(
            None, f"a square does not tell the projection: {HOW_TO_NAME}, one of {choices}."
        )
    return Guess(
        None,
        f"its shape, {height}×{width}, is that of no projection. If its width spans 360° and its "
        f"height runs from the zenith to the nadir or the horizon, {HOW_TO_NAME}: latlong or "
        "skylatlong. A fisheye must first be cropped to its disc, and a cube laid out as a cross.",
        is_plain_rectangle=True,
    )


def is_cross(image: FloatArray) -> bool:
    """Whether an image has a cross's shape, and one flat background in the cells beside it."""
    counts = cell_counts(*image.shape[:2])
    if counts is None or counts not in (VERTICAL_CROSS, HORIZONTAL_CROSS):
        return False
    cells = cells_of(image, counts)
    # Only the middle of each cell, as some programs pad the faces.
    middle = (np.linspace(0.25, 0.75, _CELL_SAMPLES) * cells.shape[2]).astype(int)
    light = _light(cells[:, :, middle[:, None], middle])
    is_face = np.zeros(counts, bool)
    is_face[tuple(np.transpose(FACE_CELLS[counts]))] = True
    return _is_flat(light[~is_face], _typical(light[is_face]))


def has_lit_corners(disc: FloatArray) -> bool:
    """Whether the corners round a disc show a picture, and no mere background."""
    if len(disc) < _SMALLEST_SIDE:
        return False
    corners, inside = _round_discs(disc, (0.5,))
    return bool(corners.any()) and not _is_flat(corners, 5 * _typical(inside))


def _ruled_out(found: str) -> str:
    return f"{found}. Convert it first or, if you know better, {HOW_TO_NAME}."


def _light(rgb: FloatArray) -> FloatArray:
    """Luminance, with 0 for whatever is no light."""
    return luminance(np.where((rgb > 0) & (rgb < np.inf), rgb, 0))


def _typical(light: FloatArray) -> float:
    """The upper quartile, since half of a picture may be black ground."""
    return float(np.sort(light, axis=None)[3 * light.size // 4])


def _is_flat(light: FloatArray, level: float) -> bool:
    ordered = np.sort(light, axis=None)
    spare = int((1 - _MOST) / 2 * len(ordered))
    return bool(ordered[-1 - spare] - ordered[spare] <= _FLAT * level)


def _fisheyes(image: FloatArray) -> str | None:
    if len(image) < _SMALLEST_SIDE:
        return None
    for name, centres in ("two fisheyes side by side", (0.5, 1.5)), ("one fisheye", (1.0,)):
        outside, inside = _round_discs(image, centres)
        background = np.sort(outside)[len(outside) // 2]
        contrast = np.sort(np.abs(inside - background))[int((1 - _MOST) * len(inside))]
        if contrast > 0 and _is_flat(outside, 10 * contrast):
            return name
    return None


def _round_discs(image: FloatArray, centres: tuple[float, ...]) -> tuple[FloatArray, FloatArray]:
    """Light outside discs that fill an image's height, and inside them near the top.

    `centres` are the discs' distances from the left edge, in heights.
    """
    height, width = image.shape[:2]
    (outside, inside) = (
        _light(image[(down * height).astype(int), (across * height).astype(int)])
        for across, down in _places_round_discs(centres, width // height)
    )
    return outside, inside


@cache
def _places_round_discs(
    centres: tuple[float, ...], aspect: int
) -> list[tuple[FloatArray, FloatArray]]:
    down, across = (np.mgrid[:16, : 16 * aspect] + 0.5) / 16
    radius = 2 * np.min([np.hypot(across - centre, down - 0.5) for centre in centres], axis=0)
    # Clear of the rim on both sides. The lower half of a disc may be black ground.
    outside, inside = radius > 1.1, (radius < 0.85) & (down < 0.4)
    return [(across[chosen], down[chosen]) for chosen in (outside, inside)]


def _faces_join(faces: list[FloatArray]) -> bool:
    size = len(faces[0])
    if size < _SMALLEST_SIDE:
        return True
    edges = _borders(faces, 0)
    floor = _FLAT * _typical(edges) + float(np.finfo(np.float32).tiny)

    def change_ev(light: FloatArray, other: FloatArray) -> float:
        return float(np.abs(np.log2(light + floor) - np.log2(other + floor)).mean())

    def seams_ev(borders: FloatArray) -> float:
        first, second = borders.reshape(24, -1)[_MEETING_BORDERS]
        return change_ev(first, second[:, ::-1])

    # What other programs write: opposite sides swapped, or the floor and the ceiling turned.
    rivals = [edges[[1, 0, 2, 3, 4, 5]], edges[[0, 1, 2, 3, 5, 4]]]
    for turn in 1, 2, 3:
        up, down = np.roll(edges[2:3], turn, axis=1), np.roll(edges[3:4], -turn, axis=1)
        rivals.append(np.concatenate([edges[:2], up, down, edges[4:]]))
    within_faces_ev = change_ev(edges, _borders(faces, size // 8))
    most_ev = min(_SEAM_RATIO * within_faces_ev, min(map(seams_ev, rivals)) / _BETTER_JOIN)
    return seams_ev(edges) <= most_ev + _SEAM_ALLOWANCE_EV


def _borders(faces: list[FloatArray], inset: int) -> FloatArray:
    """Light along each face's top, right, bottom and left, clockwise: shape (6, 4, samples)."""
    along = ((np.arange(_EDGE_SAMPLES) + 0.5) / _EDGE_SAMPLES * len(faces[0])).astype(int)
    return _light(np.array([[np.rot90(f, turn)[inset, along] for turn in range(4)] for f in faces]))
