"""Sizes, colours and file formats that all figures share."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from iblrender.base.errors import InputError
from iblrender.base.files import replacing

WIDTHS = {"column": 3.25 * 72, "page": 6.875 * 72}
"""In points, as in CVPR's and most two-column templates."""
FONT_SIZE = 7.0
DIVERGING = "RdBu_r"  # ColorBrewer rates it safe for colour-blind readers
# Okabe and Ito's palette, which is too. Its yellow is too pale for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^"
_SUFFIXES = (".pdf", ".svg", ".png")
_RC: Any = {
    "font.family": "DejaVu Sans",
    "font.size": FONT_SIZE,
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.1,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "iblrender",
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def method_style(number: int) -> dict[str, Any]:
    lap = number // len(COLOURS) % len(_DASHES)
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": _DASHES[lap],
        "marker": _MARKERS[lap],
    }


def check_format(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: a figure needs one of the suffixes {', '.join(_SUFFIXES)}.")


def save(figure: Figure, path: str | os.PathLike[str], dpi: int = 300) -> None:
    """Write a PDF, SVG or PNG file, by its suffix, with fonts that publishers accept."""
    check_format(path)
    with styled(), replacing(Path(path)) as draft:
        figure.savefig(draft, dpi=dpi)
