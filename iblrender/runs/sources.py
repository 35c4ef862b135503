"""Files, how to read them, and which is compared with which."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from iblrender.lighting import Light
from iblrender.sky import Sky
from iblrender.sky.degrade import expose
from iblrender.sky.reading import read_one_of_many

REFERENCE = "reference"
"""The label of the ground truth, in options and in tables."""


@dataclass(frozen=True)
class Reading:
    projection: str | None = None
    default_projection: str | None = None
    """For a file that does not tell its own."""
    rotate_deg: float = 0.0
    mirror: bool = False
    exposure_ev: float = 0.0

    def changes(self) -> str:
        """What it does to a sky, in short.

        >>> Reading(mirror=True, rotate_deg=-90, exposure_ev=2).changes()
        '+mirror-90deg+2EV'
        """
        amounts = {"deg": self.rotate_deg, "EV": self.exposure_ev}
        return "+mirror" * self.mirror + "".join(
            f"{x:+g}{unit}" for unit, x in amounts.items() if x
        )


@dataclass(frozen=True)
class Source:
    path: Path
    reading: Reading = Reading()

    def read(self) -> Sky:
        how = self.reading
        sky = read_one_of_many(
            self.path, how.projection, how.default_projection, how.rotate_deg, how.mirror
        )
        return Light(expose(sky, how.exposure_ev) if how.exposure_ev else sky).sky


@dataclass(frozen=True)
class Pair:
    method: str
    sky: str
    reference: Path | None
    """None in an unpaired run."""
    candidate: Path
    groups: dict[str, str] = field(default_factory=dict)

    def absolute(self) -> "Pair":
        reference = self.reference.absolute() if self.reference else None
        return replace(self, reference=reference, candidate=self.candidate.absolute())


@dataclass(frozen=True)
class Unmatched:
    """A file that is not scored. `method` is the one that lacks it, or that has it to spare."""

    method: str
    sky: str
    path: str
    message: str


@dataclass(frozen=True)
class Pairing:
    methods: tuple[str, ...]
    pairs: tuple[Pair, ...]
    unmatched: tuple[Unmatched, ...] = ()
