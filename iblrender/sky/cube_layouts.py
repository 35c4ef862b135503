"""The other ways in which programs lay out a cube's faces. Each becomes the vertical cross."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.sky.bands import overlaps
from iblrender.sky.mappings.cube import cross_of

# By rows and columns of cells, where the faces lie: right, left, up, down, front and back.
# The strips are in the order of Direct3D and OpenGL: +X, −X, +Y, −Y, +Z, −Z, with +Z in front.
VERTICAL_CROSS, HORIZONTAL_CROSS = (4, 3), (3, 4)
FACE_CELLS = {
    VERTICAL_CROSS: [(1, 2), (1, 0), (0, 1), (2, 1), (1, 1), (3, 1)],
    HORIZONTAL_CROSS: [(1, 2), (1, 0), (0, 1), (2, 1), (1, 1), (1, 3)],
    (1, 6): [(0, cell) for cell in range(6)],
    (6, 1): [(cell, 0) for cell in range(6)],
}


def cell_counts(height: int, width: int) -> tuple[int, int] | None:
    """The rows and columns of cells in the cube layout of this shape, if there is one."""
    return next(((rows, cols) for rows, cols in FACE_CELLS if height * cols == width * rows), None)


def cells_of(image: FloatArray, counts: tuple[int, int]) -> FloatArray:
    """A view of an image by cell, shape (rows, columns, N, N, 3)."""
    rows, columns = counts
    size = len(image) // rows
    return image.reshape(rows, size, columns, size, 3).swapaxes(1, 2)


def faces_of(image: FloatArray) -> list[FloatArray]:
    """The six faces of a horizontal cross, a strip or a (6, N, N, 3) array, in `cross_of` order."""
    if image.ndim == 4:
        return list(image)
    counts = cell_counts(*image.shape[:2])
    assert counts is not None
    return [cells_of(image, counts)[cell] for cell in FACE_CELLS[counts]]


def as_vertical_cross(image: FloatArray) -> FloatArray:
    """Any layout of a cube as the vertical cross. An image of another shape is left as it is."""
    if image.ndim == 3 and cell_counts(*image.shape[:2]) in (None, VERTICAL_CROSS):
        return image
    return cross_of(faces_of(image))


def cross_from_envmap_cube(image: FloatArray) -> FloatArray:
    """The vertical cross of a (6N, N, 3) OpenEXR cube map.

    OpenEXR's +Z is the middle of its latlong maps, so it becomes the front, as that middle does.
    """
    left, right, up, down, front, back = map(_centred, faces_of(image))
    return cross_of([right, left, up[::-1, ::-1], down[::-1, ::-1], front, back])


def _centred(face: FloatArray) -> FloatArray:
    """OpenEXR's outer samples lie on the cube's edges. Share each among the texels it covers."""
    from scipy.sparse import csr_array

    size = len(face)
    sample_edges = np.clip((np.arange(size + 1) - 0.5) / max(size - 1, 1), 0, 1)
    sample_edges[-1] = 1
    into, out_of, length = overlaps(sample_edges, np.linspace(0, 1, size + 1))
    shares = csr_array(((length * size).astype(np.float32), (into, out_of)), shape=(size, size))
    for _ in range(2):  # Down, and then across.
        face = (shares @ face.reshape(size, -1)).reshape(face.shape).swapaxes(0, 1)
    return face
