"""A path-traced picture, rendered in short passes that make two independent halves."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.progress import track
from iblrender.engines.loading import Description

_SAMPLES_PER_PASS = 2**24  # a few seconds on a CPU: Ctrl-C waits for the pass to end
_FEWEST_STRATA = 64  # with 16, `multijitter` leaves a room 1.4% too dark


@dataclass(frozen=True, eq=False)
class Traced:
    image: FloatArray
    """Linear RGB radiance, (height, width, 3)."""
    half_difference: FloatArray
    """Half the difference of the two halves, which has the noise of `image`."""
    untrusted: str | None = None
    """Why that understates the error, if so."""


def sampler_for(description: Description, spp: int) -> str:
    """The least noisy of Mitsuba's samplers that is right in the passes of `in_halves`."""
    is_right = description.scene.built_in or _pass_spp(description, spp) >= _FEWEST_STRATA
    return "multijitter" if is_right else "independent"


def _pass_spp(description: Description, spp: int) -> int:
    """A power of four, which the sampler stratifies best."""
    most = max(4, min(spp // 2, _SAMPLES_PER_PASS // description.pixels))
    return int(4 ** ((most.bit_length() - 1) // 2))


def in_halves(
    render_pass: Callable[[int, int], FloatArray], description: Description, spp: int, seed: int
) -> Traced:
    """At least `spp` samples for each pixel. `render_pass` takes its own spp and seed."""
    pass_spp = _pass_spp(description, spp)
    passes = 2 * math.ceil(spp / (2 * pass_spp))
    seeds = np.random.SeedSequence(seed).generate_state(passes).tolist()
    halves = np.zeros((2, description.height, description.width, 3))
    for number in track(range(passes), f"Rendering {description.scene.name}"):
        halves[number % 2] += render_pass(pass_spp, seeds[number])
    first, second = (halves / passes).astype(np.float32)
    return Traced(first + second, first - second)
