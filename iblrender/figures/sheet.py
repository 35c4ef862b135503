"""A figure laid out in points from its top left, with text that is measured to fit."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from iblrender.base.errors import InputError
from iblrender.base.text import printable
from iblrender.figures.style import FONT_SIZE, WIDTHS, method_style
from iblrender.metrics import Declaration

LINE = 1.3 * FONT_SIZE
GAP = 2.0
KEY = 16.0
_SLACK = 1.06  # hinting widens text at low resolutions
_LONGEST_NAME = 400
_BREAKS = re.compile(r"(\s+|(?<=\w[_/-]))")


class Sheet:
    def __init__(self, width: str, subject: Iterable[str] = ()) -> None:
        """`subject` names the skies shown. It is the figure's label, and is not drawn."""
        if width not in WIDTHS:
            raise InputError(f"width {width!r}: choose from {', '.join(WIDTHS)}.")
        self.width = WIDTHS[width]
        self.figure = Figure(facecolor="white")
        self.figure.set_label(", ".join(subject))
        self.canvas = self.figure.add_axes((0, 0, 1, 1))
        self.canvas.set_axis_off()
        self._plots: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def picture(
        self,
        x: float,
        y: float,
        width: float,
        image: NDArray[Any],
        *,
        height: float | None = None,
        **how: Any,
    ) -> Any:
        """Centred in a box, which is square unless it has a `height`."""
        box = np.array([height or width, width])
        size = np.array(image.shape[:2]) * min(box / image.shape[:2])
        top, left = (y, x) + (box - size) / 2
        extent = (left, left + size[1], top + size[0], top)
        return self.canvas.imshow(
            image, extent=extent, aspect="auto", interpolation="hanning", **how
        )

    def sky(self, x: float, y: float, side: float, image: NDArray[Any]) -> None:
        """A fisheye or a panorama, in a square."""
        drawn = self.picture(x, y, side, image)
        if _is_fisheye(image):
            drawn.set_clip_path(_rim(x, y, side, transform=self.canvas.transData))

    def inset(self, x: float, y: float, width: float, image: NDArray[Any]) -> None:
        """A sky over another picture, with a white edge."""
        edge: dict[str, Any] = {"fill": False, "color": "white", "linewidth": 0.5}
        if _is_fisheye(image):
            self.sky(x, y, width, image)
            self.canvas.add_patch(_rim(x, y, width, **edge))
        else:
            height = width * image.shape[0] / image.shape[1]
            self.picture(x, y, width, image, height=height)
            self.canvas.add_patch(Rectangle((x, y), width, height, **edge))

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

    def upright_text(self, x: float, y: float, height: float, text: str, *, size: float) -> None:
        """One line that reads upwards, beside something of that height."""
        font = FontProperties(size=size)
        for line in _fitted(printable(text), height, 1, font):
            how: dict[str, Any] = {"rotation": 90, "ha": "left", "va": "center"}
            self.canvas.text(x + 1, y + height / 2, line, fontproperties=font, **how)

    def key(self, x: float, middle: float, number: int) -> None:
        """A method's line and marker, KEY wide."""
        ends = x + KEY * np.array([0, 0.5, 1])
        self.canvas.plot(ends, [middle] * 3, markevery=[1], markersize=3, **method_style(number))

    def legend(self, y: float, labels: Sequence[str]) -> float:
        """Each method's key and name, in columns. Returns the height taken."""
        wanted = KEY + 4 * GAP + 0.7 * FONT_SIZE * max(map(len, labels))
        across = min(len(labels), max(int(self.width // wanted), 2))
        step = min(self.width / across, wanted)
        for number, label in enumerate(labels):
            x, top = (
                number % across * step + (self.width - across * step) / 2,
                y + number // across * LINE,
            )
            self.key(x + GAP, top + LINE / 2, number)
            self.text(x + KEY + 2 * GAP, top, step - KEY - 3 * GAP, label, align="left")
        return math.ceil(len(labels) / across) * LINE + 2 * GAP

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

    def finish(self, height: float, notes: Sequence[str] = ()) -> Figure:
        """The `notes` go below that height."""
        if notes:
            text, size = " ".join(notes), FONT_SIZE - 1
            height += self.text(0, height, self.width, text, align="left", lines=8, size=size) + GAP
        self.figure.set_size_inches(self.width / 72, height / 72)
        self.canvas.set(xlim=(0, self.width), ylim=(height, 0))
        for axes, (x, y, across, down) in self._plots:
            axes.set_position(
                (x / self.width, 1 - (y + down) / height, across / self.width, down / height)
            )
        return self.figure


def plain_ticks(axis: Axis, most: int) -> None:
    """Few and short, with no offset text to run into a label."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(value, 12):z.3g}".replace("-", "−"))


def no_narrower(limits: tuple[float, float], metric: Declaration) -> tuple[float, float]:
    """An axis spans a metric's tolerance at least, so that rounding errors do not fill it."""
    low, high = limits
    least = 0 if metric.unit in ("radiance", "flux") else metric.tolerance
    return limits if high - low >= least else (low - 0.1 * least, low + least)


def _is_fisheye(image: NDArray[Any]) -> bool:
    return bool(image.shape[0] == image.shape[1])


def _rim(x: float, y: float, side: float, **how: Any) -> Circle:
    """A little inside a fisheye's own, whose texels are stepped."""
    return Circle((x + side / 2, y + side / 2), 0.487 * side, **how)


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
