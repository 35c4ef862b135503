"""A figure laid out in points from its top left, with text that is measured to fit."""

import re
import textwrap
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Rectangle
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from iblrender.base.errors import InputError
from iblrender.base.text import printable
from iblrender.figures.style import FONT_SIZE, WIDTHS

LINE = 1.3 * FONT_SIZE
GAP = 2.0
_SLACK = 1.06  # hinting widens text at low resolutions
_LONGEST_NAME = 400
_BREAKS = re.compile(r"(\s+|(?<=\w[_/-]))")


class Sheet:
    def __init__(self, width: str) -> None:
        if width not in WIDTHS:
            raise InputError(f"width {width!r}: choose from {', '.join(WIDTHS)}.")
        self.width = WIDTHS[width]
        self.figure = Figure(facecolor="white")
        self.canvas = self.figure.add_axes((0, 0, 1, 1))
        self.canvas.set_axis_off()
        self._plots: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def picture(self, x: float, y: float, side: float, image: NDArray[Any], **how: Any) -> Any:
        """Centred in a square."""
        height, width = np.array(image.shape[:2]) * side / max(image.shape[:2])
        left, top = x + (side - width) / 2, y + (side - height) / 2
        extent = (left, left + width, top + height, top)
        return self.canvas.imshow(
            image, extent=extent, aspect="auto", interpolation="hanning", **how
        )

    def fisheye(self, x: float, y: float, side: float, image: NDArray[Any]) -> None:
        # A little inside the rim, whose texels are stepped.
        rim = Circle((x + side / 2, y + side / 2), 0.487 * side, transform=self.canvas.transData)
        self.picture(x, y, side, image).set_clip_path(rim)

    def frame(self, x: float, y: float, side: float, fill: str) -> None:
        """An outline for a pale map, whose fill shows where the map has no value."""
        self.canvas.add_patch(Rectangle((x, y), side, side, color=fill, linewidth=0, zorder=-1))
        self.canvas.add_patch(Rectangle((x, y), side, side, fill=False, color="0.7", linewidth=0.4))

    def text(
        self,
        x: float,
        y: float,
        width: float,
        text: str,
        *,
        align: str = "center",
        lines: int = 1,
        size: float = FONT_SIZE,
        bold: bool = False,
        centred: bool = False,
    ) -> float:
        """Wrap into a box, leaving out the middle if need be. Returns the height taken.

        `y` is its top, or if `centred` its middle.
        """
        font = FontProperties(size=size, weight="bold" if bold else "normal")
        wrapped = _fitted(printable(text), width, lines, font)
        y -= centred * 1.3 * size * len(wrapped) / 2
        anchor = x + {"left": 0, "center": width / 2, "right": width}[align]
        for number, line in enumerate(wrapped):
            baseline = y + (1.3 * number + 0.95) * size
            self.canvas.text(anchor, baseline, line, ha=align, fontproperties=font)
        return 1.3 * size * len(wrapped)

    def plot(self, x: float, y: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        axes.tick_params(labelsize=FONT_SIZE - 1, length=2, width=0.6, pad=1.5)
        self._plots.append((axes, (x, y, width, height)))
        return axes

    def colour_bar(
        self, x: float, y: float, width: float, colours: str, ticks: tuple[str, ...], label: str
    ) -> float:
        """With ticks at both ends and evenly between. Returns the height taken."""
        ramp = np.linspace(0, 1, 256)[None]
        self.canvas.imshow(ramp, colours, extent=(x, x + width, y + 5, y), aspect="auto")
        part = width / len(ticks)
        for number, tick in enumerate(ticks):
            align = "left" if number == 0 else "right" if number == len(ticks) - 1 else "center"
            self.text(x + number * part, y + 6, part, tick, align=align, size=FONT_SIZE - 1)
        return 6 + LINE + self.text(x, y + 6 + LINE, width, label, lines=3)

    def finish(self, height: float) -> Figure:
        self.figure.set_size_inches(self.width / 72, height / 72)
        self.canvas.set(xlim=(0, self.width), ylim=(height, 0))
        for axes, (x, y, across, down) in self._plots:
            axes.set_position(
                (x / self.width, 1 - (y + down) / height, across / self.width, down / height)
            )
        return self.figure


@lru_cache(maxsize=512)  # measuring is slow, and captions repeat
def _fitted(text: str, width: float, most_lines: int, font: FontProperties) -> list[str]:
    def overshoot(lines: list[str]) -> float:
        widths = (text_to_path.get_text_width_height_descent(s, font, False)[0] for s in lines)
        return float(_SLACK * max(widths, default=0) / width)

    per_line = min(len(text), _LONGEST_NAME) or 1
    while True:
        wrapper = textwrap.TextWrapper(per_line)
        wrapper.wordsep_re = _BREAKS
        lines = wrapper.wrap(text)
        if len(lines) > most_lines:
            # Names of methods tend to differ at their ends.
            room = per_line * most_lines - 1
            short = (
                text
                if len(text) <= room
                else text[: room // 2] + "…" + text[len(text) - room // 2 :]
            )
            lines = [short[at : at + per_line] for at in range(0, len(short), per_line)]
        excess = overshoot(lines)
        if excess <= 1 or per_line == 1:
            return lines
        per_line = max(1, min(per_line - 1, int(max(map(len, lines)) / excess) + 1))
