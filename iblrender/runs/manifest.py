"""Pairs listed in a CSV file."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.runs.pairing import plain_name
from iblrender.runs.sources import Pair, Pairing
from iblrender.scoring.scores import REFERENCE

MANIFEST_SUFFIXES = (".csv", ".tsv")
_REQUIRED = {"reference", "candidate"}
_NAMED = {*_REQUIRED, "method", "sky"}


def read_manifest(path: Path) -> Pairing:
    """Columns `reference`, `candidate` and optionally `method` and `sky`; others are groups."""
    pairs: dict[tuple[str, str], Pair] = {}
    truths: dict[str, Path] = {}
    for line, row in _rows(path):
        where = f"{path}, line {line}"
        for column in sorted(_NAMED & row.keys()):
            if not row[column]:
                raise InputError(f"{where}: its {column} is empty. Fill it in, or remove the row.")
        truth, candidate = (_path(row[side]) for side in (REFERENCE, "candidate"))
        method = plain_name(row.get("method", "candidate"))
        sky = plain_name(row.get("sky") or truth.as_posix().removesuffix(truth.suffix))
        if method == REFERENCE:
            raise InputError(f"{where}: a method cannot be called {REFERENCE!r}. Rename it.")
        if (method, sky) in pairs or truths.setdefault(sky, truth) != truth:
            raise InputError(
                f"{where}: the sky {sky!r} is listed already. "
                "Tell the rows apart with a method or a sky column."
            )
        groups = {column: cell for column, cell in row.items() if column not in _NAMED}
        files = (path.parent / file.expanduser() for file in (truth, candidate))
        pairs[method, sky] = Pair(method, sky, next(files), next(files), groups)
    if not pairs:
        raise InputError(f"{path}: lists no pair below its header.")
    methods = tuple(dict.fromkeys(method for method, _ in pairs))
    if len({method.casefold() for method in methods}) < len(methods):
        raise InputError(
            f"{path}: two methods differ only in letter case "
            f"({', '.join(methods)}). Spell them alike."
        )
    ordered = sorted(pairs.values(), key=lambda pair: (methods.index(pair.method), pair.sky))
    return Pairing(methods, tuple(ordered))


def _path(cell: str) -> Path:
    """A manifest typed on Windows serves on a cluster, and under any locale."""
    return Path(os.fsdecode(cell.replace("\\", "/").encode()))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    rows, header = _below_header(path)
    named = [column for column in header if column]
    if len(set(named)) < len(named):
        raise InputError(f"{path}: two columns have one name ({', '.join(named)}). Rename one.")
    for line, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. "
                "Put quotes round a name that holds the separator."
            )
        padded = zip(header, [*cells, *[""] * len(header)], strict=False)
        yield line, {column: cell for column, cell in padded if column}


def _below_header(path: Path) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    """The header is the first row that names both required columns, with any usual separator."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = iter([(reader.line_num, [cell.strip() for cell in row]) for row in reader])
            for _, cells in rows:
                header = [cell.lower() for cell in cells]
                if _REQUIRED.issubset(header):
                    return rows, header
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}.") from error
    raise InputError(f"{path}: no header row names the columns reference and candidate. Add one.")
