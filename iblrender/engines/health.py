"""Whether a variant works, found by rendering a scene whose answer is known."""

import numpy as np

from iblrender.engines.rendering import render
from iblrender.engines.variants import find_problem
from iblrender.sky import Sky

_TOLERANCE = 0.03  # the ball's own faint shadow, and the noise of so few samples


def try_variant(variant: str) -> str | None:
    """What is wrong with it, with the remedy; None if it renders correctly."""
    if problem := find_problem(variant):
        return problem
    uniform = Sky(np.ones((16, 32, 3)))
    picture = render(uniform, "shadow", engine="path", variant=variant, resolution=32, spp=32)
    # Under a uniform sky, open ground returns its albedo.
    lost = float(np.nanmedian(picture.matte))
    if not abs(lost) < _TOLERANCE:
        return f"it renders a furnace test {abs(lost):.0%} off; use another --variant"
    return None
