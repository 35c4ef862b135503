"""Files, how to read them, and which is compared with which."""

from dataclasses import dataclass, field
from pathlib import Path

from iblrender.engines import read_render
from iblrender.scoring.measuring import StoredSky
from iblrender.scoring.setup import Reading
from iblrender.sky import Sky
from iblrender.sky.degrade import expose
from iblrender.sky.reading import read_one_of_many

StoredRenders = tuple[tuple[str, Path], ...]
"""The file of each scene, by its name."""


@dataclass(frozen=True)
class Source:
    path: Path
    reading: Reading
    renders: StoredRenders = ()
    """What stands for a reference that has no map. `path` is then the first of them."""

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(path for _, path in self.renders) or (self.path,)

    def read_reference(self) -> Sky | StoredSky:
        if not self.renders:
            return self.read()
        return StoredSky({scene: read_render(path, scene) for scene, path in self.renders})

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
    renders: StoredRenders = ()
    """As a Source's, of the reference."""

    @property
    def files(self) -> list[Path]:
        """The reference's, and last the candidate's."""
        others = (path for _, path in self.renders[1:])
        return [path for path in (self.reference, *others, self.candidate) if path]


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
