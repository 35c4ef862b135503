"""Whether a variant works, found by rendering a scene whose answer is known."""

import numpy as np

from iblrender.engines.rendering import render_scene
from iblrender.engines.variants import find_problem
from iblrender.scene import find_scene
from iblrender.settings import Settings
from iblrender.sky import Sky

_TOLERANCE = 0.03  # the ball's own faint shadow, and the noise of so few samples


def try_variant(variant: str) -> str | None:
    """What is wrong with it, with the remedy; None if it renders correctly."""
    if problem := find_problem(variant):
        return problem
    settings = Settings("path", variant, resolution=32, spp=32)
    picture = render_scene(Sky(np.ones((16, 32, 3))), find_scene("shadow"), settings)
    # Under a uniform sky, open ground returns its albedo.
    lost = float(np.nanmedian(picture.matte))
    if not abs(lost) < _TOLERANCE:
        return f"it renders a furnace test {abs(lost):.0%} off; use another --variant"
    return None
