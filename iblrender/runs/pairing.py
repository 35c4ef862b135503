"""Pair the skies of folders by their relative paths."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.images import READABLE_SUFFIXES
from iblrender.runs.folder import STORE_NAME
from iblrender.runs.sources import Pair, Pairing, Unmatched
from iblrender.scoring.scores import REFERENCE

_PREVIEW_SUFFIXES = (".png", ".jpg", ".jpeg")
DEFAULT_REFERENCE_SUFFIX = "_gt"


def label_paths(paths: list[tuple[str | None, Path]], reference: Path) -> dict[str, Path]:
    """Name each unlabelled method after as much of its path as tells it from the others."""
    parts = [_name_parts(path) for _, path in paths]
    truth = _name_parts(reference)
    labelled: dict[str, Path] = {}
    for (label, path), own in zip(paths, parts, strict=True):
        if label is None:
            rivals = [other for other in parts if other is not own] + [(REFERENCE,)]
            rivals += [truth] * (truth != own)
            unique = (n for n in range(1, len(own)) if all(own[-n:] != r[-n:] for r in rivals))
            depth = next(unique, 0)
            label = plain_name("/".join(own[-depth:]) if depth else path.name)
        if label in labelled or label in (REFERENCE, ""):
            raise InputError(f"{path}: the label {label!r} is taken. Give another, as LABEL=PATH.")
        labelled[label] = path
    return labelled


def pair_paths(
    reference: Path, methods: Mapping[str, Path], reference_suffix: str, candidate_suffix: str
) -> Pairing:
    truths, others = _split_by_suffix(find_skies(reference), reference_suffix)
    truths, others = (truths, others) if truths else (others, {})
    pairs, unmatched = [], []
    for method, path in methods.items():
        found = find_skies(path)
        if path.is_dir():
            beside = path.samefile(reference)
            found, spare = _candidates(path, found, reference_suffix, candidate_suffix, beside)
            if beside:
                others = {}  # they are this method's
            unmatched += _left_over(method, spare, {}, f"lacks the suffix {candidate_suffix}")
        if reference.is_file():
            (name, truth), *_ = truths.items()
            named = {name: path} if path.is_file() else _without(truth, found)
            pairs += [Pair(method, sky, truth, file) for sky, file in named.items()]
            continue
        shared = [sky for sky in truths if sky in found]
        if not shared:
            raise InputError(
                f"{path}: no name matches one in {reference} ({next(iter(found))!r} against "
                f"{next(iter(truths))!r}). Give --reference-suffix or --candidate-suffix, "
                "a CSV manifest, or --unpaired."
            )
        pairs += [Pair(method, sky, truths[sky], found[sky], _folder_group(sky)) for sky in shared]
        unmatched += _left_over(method, truths, found, f"{method} has no sky of this name")
        unmatched += _left_over(method, found, truths, "no reference has this name")
    unmatched += _left_over(REFERENCE, others, {}, f"lacks the suffix {reference_suffix}")
    return Pairing(tuple(methods), tuple(pairs), tuple(unmatched))


def _without(file: Path, skies: Mapping[str, Path]) -> dict[str, Path]:
    return {name: other for name, other in skies.items() if other.resolve() != file.resolve()}


def list_paths(
    reference: Path, methods: Mapping[str, Path], reference_suffix: str, candidate_suffix: str
) -> Pairing:
    """Every sky on its own, the reference's too, for an unpaired run."""
    sets = {REFERENCE: reference, **methods}
    pairs, unmatched = [], []
    for method, path in sets.items():
        found = find_skies(path)
        truths, others = _split_by_suffix(found, reference_suffix)
        if method != REFERENCE and path.is_dir():
            beside = path.samefile(reference)
            found, spare = _candidates(path, found, reference_suffix, candidate_suffix, beside)
            unmatched += _left_over(method, spare, {}, f"lacks the suffix {candidate_suffix}")
        elif method == REFERENCE and truths and others:
            found = truths
            if not any(other.exists() and other.samefile(path) for other in methods.values()):
                unmatched += _left_over(method, others, {}, f"lacks the suffix {reference_suffix}")
        pairs += [Pair(method, sky, None, file, _folder_group(sky)) for sky, file in found.items()]
    return Pairing(tuple(sets), tuple(pairs), tuple(unmatched))


def require_both_sides(path: Path, reference_suffix: str) -> None:
    """With no candidate named, a sky must never be quietly compared with itself."""
    if not all(_split_by_suffix(find_skies(path), reference_suffix)):
        raise InputError(
            f"{path}: nothing to compare it with. Name a candidate, or a folder that holds "
            f"NAME{reference_suffix}.exr beside NAME.exr."
        )


def find_skies(path: Path) -> dict[str, Path]:
    """The skies in a folder, in order, by relative path without the suffix; or a single file."""
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        raise InputError(f"{path}: no such file or folder.")
    if not path.is_dir():
        return {plain_name(path.stem): path}
    return {name: only_file(files) for name, files in files_by_sky(path).items()}


def files_by_sky(folder: Path) -> dict[str, list[Path]]:
    """Every image under a folder, in order, by relative path without the suffix."""
    by_name: dict[str, list[Path]] = {}
    for name, file in _walk(folder, "", (folder.resolve(),)):
        by_name.setdefault(plain_name(name), []).append(file)
    if not by_name:
        raise InputError(f"{folder}: holds no sky. Looked for {', '.join(READABLE_SUFFIXES)}.")
    return {name: sorted(by_name[name]) for name in sorted(by_name)}


def without_previews(files: list[Path]) -> list[Path]:
    """The HDR files of one sky if it has any, else all its files."""
    return [file for file in files if file.suffix.lower() not in _PREVIEW_SUFFIXES] or files


def only_file(files: list[Path]) -> Path:
    first, *others = without_previews(files)
    if others:
        raise InputError(
            f"{first} and {others[0]}: two files for one sky. Remove one, or use a CSV manifest."
        )
    return first


def plain_name(name: str) -> str:
    """One spelling for names that look alike, and that any text file can hold."""
    raw = name.encode(errors="surrogateescape")
    return unicodedata.normalize("NFC", raw.decode(errors="backslashreplace"))


def _walk(folder: Path, prefix: str, ancestors: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}.") from error
    if any(entry.name == STORE_NAME for entry in entries):
        return  # a run's pictures are not skies
    for entry in entries:
        if entry.name.startswith("."):  # such as the ._ files that macOS leaves on other disks
            continue
        path = Path(entry.path)
        if _is_folder(entry):
            if (real := path.resolve()) not in ancestors:  # a link may lead in a circle
                yield from _walk(path, f"{prefix}{entry.name}/", (*ancestors, real))
        elif path.suffix.lower() in READABLE_SUFFIXES:
            yield prefix + path.stem, path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # such as a link to itself, which fails as any file does if it is read
        return False


def _split_by_suffix(
    skies: dict[str, Path], suffix: str
) -> tuple[dict[str, Path], dict[str, Path]]:
    """Those whose names end with it, under their names without it; and the rest."""
    marked = {name for name in skies if suffix and name.lower().endswith(suffix.lower())}
    return (
        {name[: -len(suffix)]: file for name, file in skies.items() if name in marked},
        {name: file for name, file in skies.items() if name not in marked},
    )


def _candidates(
    folder: Path, skies: dict[str, Path], reference_suffix: str, suffix: str, beside_truths: bool
) -> tuple[dict[str, Path], dict[str, Path]]:
    """A folder's candidates, and the files that lack their suffix."""
    # Files marked as ground truth stand in for no missing candidate, unless the user says so.
    if suffix != reference_suffix or beside_truths:
        skies = _split_by_suffix(skies, reference_suffix)[1]
    if not skies:
        raise InputError(
            f"{folder}: holds only ground truth, by names that end in {reference_suffix}. "
            f"If they are candidates, give --candidate-suffix {reference_suffix}."
        )
    marked, unmarked = _split_by_suffix(skies, suffix)
    return (marked, unmarked) if marked else (unmarked, {})


def _left_over(
    method: str, skies: dict[str, Path], partners: dict[str, Path], message: str
) -> list[Unmatched]:
    spare = ((sky, file) for sky, file in skies.items() if sky not in partners)
    return [Unmatched(method, sky, plain_name(str(file)), message) for sky, file in spare]


def _folder_group(sky: str) -> dict[str, str]:
    """The top folder, which in the Laval database is the day."""
    folder, slash, _ = sky.partition("/")
    return {"folder": folder} if slash else {}


def _name_parts(path: Path) -> tuple[str, ...]:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name
    return (*whole.parts[:-1], whole.name if os.path.isdir(path) else whole.stem)  # noqa: PTH112
