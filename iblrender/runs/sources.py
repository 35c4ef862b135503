"""Files, how to read them, and which is compared with which."""

from dataclasses import dataclass, field
from pathlib import Path

from iblrender.scoring.setup import Reading
from iblrender.sky import Sky
from iblrender.sky.degrade import expose
from iblrender.sky.reading import read_one_of_many


@dataclass(frozen=True)
class Source:
    path: Path
    reading: Reading

    def read(self) -> Sky:
        how = self.reading
        sky = read_one_of_many(
            self.path, how.projection, how.default_projection, how.rotate_deg, how.mirror, how.flip
        )
        return expose(sky, how.exposure_ev) if how.exposure_ev else sky


@dataclass(frozen=True)
class Pair:
    method: str
    sky: str
    reference: Path | None
    """None in an unpaired run."""
    candidate: Path
    groups: dict[str, str] = field(default_factory=dict)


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
