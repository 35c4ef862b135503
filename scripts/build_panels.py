"""Write scenes/panels.ply: a flat chart on top of a 16-sided frustum with banded sides.

The body is convex, so no panel shades or lights another. Run it from anywhere after a change.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np

BEARINGS = 16
TOP_RADIUS, FOOT_RADIUS, HEIGHT = 1.2, 2.0, 0.8  # the sides slope at 45 degrees
CHART_HALF_WIDTH = 0.82
FRAME = (0.04, 0.04, 0.04)

# Linear BT.709 albedos. The chart's first row lies towards -Z.
CHART = [
    [(0.50, 0.04, 0.04), (0.60, 0.20, 0.03), (0.75, 0.60, 0.04), (0.07, 0.32, 0.07)],
    [(0.03, 0.28, 0.40), (0.04, 0.06, 0.35), (0.45, 0.08, 0.30), (0.55, 0.32, 0.22)],
    [(0.18, 0.09, 0.05), (0.11, 0.15, 0.05), (0.12, 0.20, 0.35), (0.35, 0.50, 0.06)],
    [(0.80, 0.80, 0.80), (0.40, 0.40, 0.40), (0.20, 0.20, 0.20), (0.10, 0.10, 0.10)],
]
BANDS = [(0.70, 0.70, 0.70), (0.50, 0.10, 0.06), (0.12, 0.35, 0.10), (0.08, 0.16, 0.45)]


def rim(bearing, radius, height):
    # Half a step round, so that a panel faces each of the four axes.
    angle = 2 * np.pi * (bearing + 0.5) / BEARINGS
    return (radius * np.sin(angle), height, radius * np.cos(angle))


def chart():
    edges = np.linspace(-CHART_HALF_WIDTH, CHART_HALF_WIDTH, len(CHART) + 1)
    for row, albedos in enumerate(CHART):
        for column, albedo in enumerate(albedos):
            (x0, x1), (z0, z1) = edges[column : column + 2], edges[row : row + 2]
            yield [(x0, HEIGHT, z0), (x0, HEIGHT, z1), (x1, HEIGHT, z1), (x1, HEIGHT, z0)], albedo


def frame():
    """The top outside the chart: four fans, each from a side of the chart to the rim."""
    signs = [(-1, 1), (1, 1), (1, -1), (-1, -1)]
    corners = [(x * CHART_HALF_WIDTH, HEIGHT, z * CHART_HALF_WIDTH) for x, z in signs]
    for side in range(4):
        arc = [rim(4 * side + step, TOP_RADIUS, HEIGHT) for step in range(-2, 3)]
        start, end = corners[side], corners[(side + 1) % 4]
        yield [start, *arc[:4], end], FRAME
        yield [end, *arc[3:]], FRAME


def sides():
    radii = np.linspace(TOP_RADIUS, FOOT_RADIUS, len(BANDS) + 1)
    heights = np.linspace(HEIGHT, 0, len(BANDS) + 1)
    for bearing in range(BEARINGS):
        for band, albedo in enumerate(BANDS):
            steps = [(0, 0), (0, 1), (1, 1), (1, 0)]
            yield [rim(bearing + b, radii[band + r], heights[band + r]) for b, r in steps], albedo


def ply():
    vertices, faces = {}, []
    for polygon, albedo in [*chart(), *frame(), *sides()]:
        points = [" ".join(f"{round(x, 6) + 0:g}" for x in point) for point in polygon]
        first, *others = [vertices.setdefault(point, len(vertices)) for point in points]
        colour = " ".join(map(str, albedo))
        faces += [f"3 {first} {b} {c} {colour}" for b, c in pairwise(others)]
    header = [
        "ply",
        "format ascii 1.0",
        "comment Written by scripts/build_panels.py",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        *(f"property float albedo_{channel}" for channel in range(3)),
        "end_header",
    ]
    return "\n".join([*header, *vertices, *faces, ""])


if __name__ == "__main__":
    (Path(__file__).parent.parent / "scenes" / "panels.ply").write_text(ply())
