"""Radiance RGBE pictures: what OpenImageIO leaves to its caller."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.base.text import counted
from iblrender.images import oiio
from iblrender.images.decoded import Decoded, View, as_rgb
from iblrender.images.encoding import convert_to_bt709

# Headers log every command that made the picture, and still stay far below this.
_HEADER_BYTES = 2**16
_MANTISSA_BITS = 8
# Keeps the encoder's own arithmetic from landing just under a whole mantissa.
_NUDGE = 1 + 2**-12
_DAMAGE = "truncated, or in Radiance's run-length form from before 1991"
_DEFAULT_VIEW = "-vtv -vh 45 -vv 45 -vd 0 1 0 -vu 0 0 1"


def read(path: Path) -> Decoded:
    with path.open("rb") as stream:
        header, _, body = stream.read(_HEADER_BYTES).partition(b"\n\n")
    if re.match(rb"[-+][XY] +\d", body) and b"FORMAT=" not in header:
        raise InputError(
            f"{path}: has no FORMAT line, as in Radiance's earliest form. "
            "Save it again with a current program."
        )
    variables: dict[str, list[str]] = {}
    # Indented lines describe the files that this one was made from, and do not count.
    for name, text in re.findall(r"^([A-Z]+)=(.*)", header.decode("latin-1"), re.MULTILINE):
        variables.setdefault(name, []).append(text.strip())
    if "32-bit_rle_xyze" in variables.get("FORMAT", ()):
        raise InputError(f"{path}: holds XYZE, not RGBE. Convert it, as with `ra_xyze -r`.")
    if gammas := [g for (g,) in _numbers(path, variables, "GAMMA", 1) if g != 1]:
        raise InputError(
            f"{path}: its header says GAMMA={gammas[-1]:g}, so it may not be linear. "
            "If it is, remove that line."
        )
    with oiio.opened(path, "hdr") as file:
        pixels = as_rgb(oiio.stored_values(path, file, _DAMAGE), path, copy=False)

    notes: tuple[str, ...] = ()
    for name, count in ("EXPOSURE", 1), ("COLORCORR", 3):
        factors = _numbers(path, variables, name, count).prod(axis=0)
        if not (factors > 0).all():
            raise InputError(f"{path}: the {name} in its header is not positive.")
        if (factors != 1).any():
            pixels /= factors.astype(np.float32)
            notes += (f"divided by its header's {name} of {' '.join(f'{x:g}' for x in factors)}",)
    for primaries in _numbers(path, variables, "PRIMARIES", 8)[-1:]:
        notes += convert_to_bt709(path, pixels, primaries.tolist())
    return Decoded(pixels, notes, view=_view(path, variables.get("VIEW", [])))


def write(path: Path, pixels: FloatArray, metadata: Mapping[str, str]) -> None:
    # The encoder rounds down, which would take up to 0.8% from a sun. Round to nearest first.
    rounded = as_rgb(pixels, path, copy=True)
    for row in rounded:
        # A mantissa that rounds up to 256 takes the next exponent.
        exponent = np.frexp(row.max(axis=-1, keepdims=True) * (256 / 255.5))[1]
        shift = _MANTISSA_BITS - exponent
        row[:] = np.ldexp(np.rint(np.ldexp(row, shift)), -shift) * _NUDGE
    oiio.write(path, rounded, metadata)


def _numbers(path: Path, variables: Mapping[str, list[str]], name: str, count: int) -> FloatArray:
    """A variable's lines, shape (lines, count). Programs write zeros for one that is not set."""
    lines = variables.get(name, [])
    try:
        numbers = np.array([line.split() for line in lines], float).reshape(len(lines), count)
    except ValueError:
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(f"{path}: the {name} in its header is not {counted(count, 'number')}.")
    return numbers[numbers.any(axis=1)]


def _view(path: Path, lines: list[str]) -> View | None:
    """Later options replace earlier ones, within a line and across lines."""
    if not any(lines):
        return None
    text = " ".join(lines)
    words = f"{_DEFAULT_VIEW} {text}".split()
    last = {word: at for at, word in enumerate(words)}

    def after(option: str, count: int) -> tuple[float, ...]:
        return tuple(float(words[last[option] + 1 + step]) for step in range(count))

    lens = [word[3:] for word in words if word.startswith("-vt")][-1]
    try:
        return View(text, lens, after("-vh", 1) + after("-vv", 1), after("-vd", 3), after("-vu", 3))
    except (ValueError, IndexError) as error:
        raise InputError(f"{path}: its line VIEW= {text} cannot be read. Mend it.") from error
