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
        strength = np.abs(self.weight[order]).sum(axis=1, dtype=np.float64)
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


def merged(
    pixels: IntArray, keys: IntArray, weights: FloatArray, directions: FloatArray | None
) -> Links:
    """One link for all of a pixel's samples that end in one bin: to it, or to their direction."""
    strengths = np.abs(weights) @ np.ones(3, np.float32)
    if not strengths.any():
        return joined([])
    samples = keys.shape[1]
    order = (np.argsort(keys, axis=1) + np.arange(0, keys.size, samples)[:, None]).ravel()
    order = order[strengths[order] > 0]
    owners, keys = pixels[order // samples].astype(np.uint32), keys.ravel()[order]
    first = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | (owners[1:] != owners[:-1])))
    sources: np.ndarray = keys[first]
    if directions is not None:
        sources = np.add.reduceat(directions[order] * strengths[order, None], first)
        sources /= np.maximum(np.linalg.norm(sources, axis=1, keepdims=True), 1e-30)
    return Links(owners[first], sources, np.add.reduceat(weights[order], first))


def joined(parts: list[Links]) -> Links:
    parts = [part for part in parts if len(part.pixel)]
    if not parts:
        return Links(np.zeros(0, np.uint32), np.zeros(0, np.uint64), np.zeros((0, 3), np.float32))
    return Links(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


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
