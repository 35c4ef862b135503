"""NumPy and SciPy constants, as tensors on whichever device they are needed."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch


class Constants:
    """Not buffers: a model's .half() must not round them, nor its checkpoints carry them."""

    def __init__(self) -> None:
        self._made: dict[Hashable, list[torch.Tensor]] = {}

    def get(
        self, name: Hashable, like: torch.Tensor, make: Callable[[], Any]
    ) -> list[torch.Tensor]:
        """The arrays that `make` returns, on the device of `like`. Floats take its type too."""
        key = name, like.device, like.dtype
        if key not in self._made:
            # One made during validation must still serve a training step.
            with torch.inference_mode(False):
                self._made[key] = [
                    torch.tensor(
                        np.ascontiguousarray(array),
                        dtype=like.dtype if array.dtype.kind == "f" else torch.int64,
                        device=like.device,
                    )
                    for array in make()
                ]
        return self._made[key]
