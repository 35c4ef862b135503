"""The choices that shape a render."""

from dataclasses import dataclass
from numbers import Integral

from iblrender.base.errors import InputError

ENGINES = ("relight", "path")
ANALYTIC = "analytic"
"""The engine of the published protocols' scenes. It serves no other, and is never chosen."""
VARIANTS = ("auto", "cuda", "llvm", "scalar")

DEFAULT_RESOLUTION = 128
PRINT_RESOLUTION = 512  # 300 dpi on the largest picture of a figure
# Below 32 pixels some panels cover no whole pixel; above 4096 a render passes 2 GB.
RESOLUTION_RANGE = (32, 4096)
DEFAULT_SPP = 128  # about 1% of noise in the path engine
SPP_RANGE = (8, 2**20)
SEED_RANGE = (0, 2**32 - 1)


@dataclass(frozen=True)
class Settings:
    engine: str | None = None
    """None is `relight` wherever it can serve, else `path`."""
    variant: str = "auto"
    resolution: int | None = None
    """Pixels on the longer side. None is the size in the scene's file."""
    seed: int = 0
    spp: int = DEFAULT_SPP
    """Samples per pixel of the path engine."""
    whole_sphere: bool = False
    """Whether light comes from below the horizon too."""

    def __post_init__(self) -> None:
        if self.engine is not None:
            _check_choice("engine", self.engine, ENGINES)
        _check_choice("variant", self.variant, VARIANTS)
        if self.resolution is not None:
            self._check_range("resolution", RESOLUTION_RANGE)
        self._check_range("seed", SEED_RANGE)
        self._check_range("spp", SPP_RANGE)

    def _check_range(self, name: str, limits: tuple[int, int]) -> None:
        value, (low, high) = getattr(self, name), limits
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            raise InputError(f"{name} {value!r}: give a whole number from {low} to {high}.")
        object.__setattr__(self, name, int(value))  # Mitsuba and JSON refuse NumPy's integers


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} {value!r}: choose from {', '.join(choices)}.")
