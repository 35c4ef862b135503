"""Light that goes from patch to patch, summed over its bounces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from iblrender.base.arrays import FloatArray

_NEGLIGIBLE = 1e-4  # of all the light: a bounce that adds less is the last
_LEAK = 1e-5  # at each bounce, so that a sealed white box has an answer


@dataclass(frozen=True, eq=False)
class Exchange:
    matrix: FloatArray
    """Each patch's radiance per unit radiance of each other, (3, patches, patches)."""

    def after(self, bounces: float, first: FloatArray) -> FloatArray:
        """Radiance of the patches, (3, patches, sources), from light of at most so many bounces.

        `first` is their radiance at the first bounce. `bounces` may be 0 or infinite.
        """
        if bounces == np.inf:
            # Here, as every start of the program would wait for it. It has a BLAS of its own.
            from scipy.linalg import lu_solve

            with threadpool_limits(1, "blas"):
                pairs = zip(self._factors, first, strict=True)
                return np.stack([lu_solve(*pair, check_finite=False) for pair in pairs])
        radiance, latest = first * np.float32(bounces > 0), first
        while (bounces := bounces - 1) > 0 and latest.sum() > _NEGLIGIBLE * radiance.sum():
            latest = self.matrix @ latest
            radiance += latest
        return radiance

    @cached_property
    def _factors(self) -> list[Any]:
        from scipy.linalg import lu_factor

        kept = np.eye(self.matrix.shape[1], dtype=np.float32) * np.float32(1 + _LEAK)
        return [lu_factor(kept - part, check_finite=False) for part in self.matrix]
