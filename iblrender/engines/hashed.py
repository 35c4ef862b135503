"""A set of 64-bit keys that a kernel can search in constant time, whatever its size."""

import numpy as np

from iblrender.base.arrays import IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import opaque_uint, to_keys, to_uints

_FACTOR = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio; being odd, it keeps keys distinct
SPARE_ROWS = 2  # after the last key: they end a search, and keep an empty table a table


def hashed(keys: IntArray) -> IntArray:
    return np.asarray(keys * np.uint64(_FACTOR))


def padded(rows: np.ndarray) -> np.ndarray:
    """Values for each key, (keys, n), with the spare rows that a failed search points to."""
    return np.pad(rows, ((0, SPARE_ROWS), (0, 0)))


class HashedKeys:
    def __init__(self, hashes: IntArray) -> None:
        """`hashes` come from `hashed`, and are sorted and distinct."""
        bits = max(len(hashes), 1).bit_length()
        buckets = np.bincount((hashes >> np.uint64(64 - bits)).astype(np.intp), minlength=2**bits)
        self._shift = opaque_uint(64 - bits)
        self._bucket_starts = to_uints(np.cumsum(buckets) - buckets)
        self._hashes = to_keys(np.append(hashes, np.full(SPARE_ROWS, 2**64 - 1, np.uint64)))

    def find(self, key: Jit, active: Jit) -> tuple[Jit, Jit]:
        """The place of each key among the hashes, and whether it is there at all."""
        wanted = key * mi.UInt64(_FACTOR)
        bucket = mi.UInt32(wanted >> mi.UInt64(self._shift))

        def at(place: Jit) -> tuple[Jit, Jit]:
            return place, dr.gather(mi.UInt64, self._hashes, place, active)

        place, held = dr.while_loop(
            at(dr.gather(mi.UInt32, self._bucket_starts, bucket, active)),
            lambda _, held: active & (held < wanted),
            lambda place, _: at(place + 1),
        )
        return place, active & (held == wanted)
