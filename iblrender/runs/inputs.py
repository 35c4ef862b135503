"""Where a run looks for its skies. It is kept with the run, so that `check` can look again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.runs.manifest import MANIFEST_SUFFIXES, read_manifest
from iblrender.runs.pairing import label_paths, list_paths, pair_paths, require_both_sides
from iblrender.runs.sources import Pair, Pairing
from iblrender.scene import Scene

Location = str | os.PathLike[str]
Candidates = Mapping[str, Location] | Sequence[Location] | Location | None


@dataclass(frozen=True)
class Inputs:
    reference: str
    methods: dict[str, str]
    """The path of each, by its label. Empty if the reference is a manifest."""
    reference_suffix: str
    candidate_suffix: str
    stored_scenes: tuple[str, ...] = ()
    """The scenes whose renders the reference holds, in a folder each, if it holds no maps."""

    def pairing(self, unpaired: bool = False) -> Pairing:
        reference = Path(self.reference)
        if not self.methods:
            return read_manifest(reference)
        methods = {label: Path(path) for label, path in self.methods.items()}
        if self.stored_scenes:
            return self._with_renders(reference, methods)
        pair = list_paths if unpaired else pair_paths
        return pair(reference, methods, self.reference_suffix, self.candidate_suffix)

    def absolute(self) -> "Inputs":
        methods = {label: str(Path(path).absolute()) for label, path in self.methods.items()}
        return replace(self, reference=str(Path(self.reference).absolute()), methods=methods)

    def _with_renders(self, reference: Path, methods: dict[str, Path]) -> Pairing:
        """The first scene's folder names the skies. The others hold files of the same names."""
        first = reference / self.stored_scenes[0]
        pairing = pair_paths(first, methods, self.reference_suffix, self.candidate_suffix)

        def completed(pair: Pair) -> Pair:
            assert pair.reference is not None
            name = pair.reference.relative_to(first)
            return replace(
                pair, renders=tuple((s, reference / s / name) for s in self.stored_scenes)
            )

        return replace(pairing, pairs=tuple(map(completed, pairing.pairs)))


def _stored_scenes(reference: Path, scenes: Sequence[Scene]) -> tuple[str, ...]:
    """All the scenes' names, if the reference is a folder of a published protocol's renders."""
    held = [s.name for s in scenes if s.analytic and os.path.isdir(reference / s.name)]  # noqa: PTH112
    missing = [scene.name for scene in scenes if scene.name not in held]
    if held and missing:
        raise InputError(
            f"{reference}: holds renders of {held[0]}, but no folder {missing[0]}. "
            "Add it, or name the scenes with --scene."
        )
    return tuple(held)


def inputs_of(
    reference: Path,
    candidates: Candidates,
    reference_suffix: str,
    candidate_suffix: str,
    unpaired: bool,
    scenes: Sequence[Scene],
) -> Inputs:
    named: list[tuple[str | None, Location]] = []
    if reference.suffix.lower() in MANIFEST_SUFFIXES:
        if candidates or unpaired:
            raise InputError(f"{reference}: a manifest lists its own pairs. Give it alone.")
    elif not candidates:
        require_both_sides(reference, reference_suffix)
        named = [(None, reference)]
    elif isinstance(candidates, Mapping):
        named = list(candidates.items())
    elif isinstance(candidates, str | os.PathLike):
        named = [(None, candidates)]
    else:
        named = [(None, path) for path in candidates]
    methods = label_paths([(label, Path(path)) for label, path in named], reference)
    paths = {label: str(path) for label, path in methods.items()}
    stored = _stored_scenes(reference, scenes)
    return Inputs(str(reference), paths, reference_suffix, candidate_suffix, stored)
