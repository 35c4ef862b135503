"""Sparse matrices from directions or bins to pixels, laid out for a kernel to apply."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats, to_uints

_RUN = 8  # of one pixel's links, which one lane sums: scattering each would cost four times as much


@dataclass(frozen=True, eq=False)
class Links:
    """Each adds weight × what is at `source` to a pixel."""

    pixel: IntArray
    source: np.ndarray
    """A direction, or a bin."""
    weight: FloatArray

    def thinned(self, most: int) -> "Links":
        """At most about so many for a pixel: of its faint links, a few stand for all."""
        order = np.argsort(self.pixel, kind="stable")
        strength = self.weight[order].sum(axis=1, dtype=np.float64)
        pixel = self.pixel[order].astype(np.intp)
        chance = np.minimum(strength * most / np.bincount(pixel, strength)[pixel], 1)
        # Evenly spaced through the list, which holds neighbours together.
        kept = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
        weight = self.weight[order[kept]] / chance[kept, None].astype(np.float32)
        return Links(self.pixel[order[kept]], self.source[order[kept]], weight)

    def in_runs(self) -> "Links":
        """With a leading axis of `_RUN` on `source` and `weight`, filled up with zero weights."""
        order = np.argsort(self.pixel, kind="stable")
        pixels, first, counts = np.unique(self.pixel[order], return_index=True, return_counts=True)
        runs = -(-counts // _RUN)
        starts = np.repeat(first - _RUN * (np.cumsum(runs) - runs), runs) + _RUN * np.arange(
            runs.sum()
        )
        ends = np.repeat(first + counts, runs)
        places = starts + np.arange(_RUN)[:, None]
        chosen = order[np.minimum(places, ends - 1)]
        weight = self.weight[chosen] * (places < ends)[..., None]
        return Links(np.repeat(pixels, runs), self.source[chosen], weight)


class DeviceLinks:
    def __init__(self, runs: Links) -> None:
        def vectors(kind: Jit, array: FloatArray) -> Jit:
            return kind(*map(to_floats, array.T))

        self.pixel = to_uints(runs.pixel)
        is_direction = runs.source.ndim == 3
        self.sources = [
            vectors(mi.Vector3f, s) if is_direction else to_uints(s) for s in runs.source
        ]
        self.weights = [vectors(mi.Color3f, weight) for weight in runs.weight]

    def add(self, image: Jit, value_at: Jit) -> None:
        """`value_at` gives the colour at a source. `image` is planar, and of Float64."""
        total = sum(w * value_at(s) for s, w in zip(self.sources, self.weights, strict=True))
        pixels = dr.width(image) // 3
        for channel in range(3):
            dr.scatter_add(image, mi.Float64(total[channel]), self.pixel + channel * pixels)  # type: ignore[index]
