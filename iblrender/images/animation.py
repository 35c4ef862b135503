"""Animated GIFs."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from iblrender.base.files import replacing


def write_animation(
    path: str | os.PathLike[str], frames: Sequence[NDArray[np.uint8]], frames_per_second: float
) -> None:
    """Write (H, W, 3) sRGB frames as a GIF that loops. It appears whole or not at all."""
    import imageio.v3 as imageio

    with replacing(Path(path)) as draft:
        imageio.imwrite(
            draft, list(frames), plugin="pillow", duration=1000 / frames_per_second, loop=0
        )
