"""The data that the report's script shows: a row for each pair, and the pictures that fit."""

import base64
import json
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any

from iblrender.base.text import printable
from iblrender.metrics.text import titled
from iblrender.runs.cases import MOST_PREVIEWS, kept_preview, worst_first
from iblrender.runs.run import Run
from iblrender.scoring.previews import KNEE, Coded
from iblrender.scoring.scores import Row
from iblrender.tables.cells import method_label
from iblrender.tables.headings import meaning, short_title
from iblrender.tables.overview import option_text

# These keep a report under 15 MB however large the run.
_TABLE_BYTES = 5 * 10**6
_PICTURE_BYTES = 8 * 10**6
_ESCAPES = "<>&'"  # each takes six bytes in the page


def pairs_data(run: Run) -> dict[str, Any]:
    """Where not all fit, the pairs with the largest errors go in first."""
    overview, ordered = run.overview, worst_first(run.rows, run.overview)
    methods = {method: number for number, method in enumerate(overview.methods)}
    reasons: dict[Hashable, int] = {}
    listed, size = {}, 0
    for row in ordered:
        entry = _entry(run, row, methods[row.method], reasons)
        size += _bytes_in_page(entry)
        if size > _TABLE_BYTES:
            break
        listed[row.method, row.sky] = entry

    images: dict[Coded, int] = {}
    for row in islice(ordered, min(len(listed), 0 if run.unpaired else MOST_PREVIEWS)):
        if views := _views(run, row, images):
            listed[row.method, row.sky]["views"] = views
    for method, skies in overview.cases.methods.items() if overview.skies > 1 else ():
        for place, sky in skies.items():
            listed.get((method, sky), {}).setdefault("place", place)

    return {
        "methods": [
            {"name": printable(method), "label": printable(method_label(overview, method))}
            for method in methods
        ],
        "metrics": _metrics(run),
        "pairs": [listed[key] for row in run.rows if (key := (row.method, row.sky)) in listed],
        "reasons": list(reasons),
        "images": [[base64.b64encode(image.png).decode(), image.top] for image in images],
        "knee": KNEE,
        "paired": not run.unpaired,
        "hasFiles": any(row.files for row in run.rows),
    }


def _entry(run: Run, row: Row, method: int, reasons: dict[Hashable, int]) -> dict[str, Any]:
    """A value is a number, or else a list that holds the index of its reason."""
    entry: dict[str, Any] = {"method": method, "sky": printable(row.sky)}
    if row.failure:
        return entry | {"failure": printable(row.failure)}
    scores, values = row.measured, list[float | list[int]]()
    for name in run.overview.metrics:
        if why := scores.undefined.get(name):
            is_lost = why.side == "candidate" and not run.unpaired
            reason = "lost" if is_lost else "n/a", printable(why.reason)
            values.append([reasons.setdefault(reason, len(reasons))])
        else:
            values.append(float(f"{scores[name]:.6g}"))
    setup = run.overview.settings
    causes = [
        [each.kind, printable(each.text), printable(option_text(each.option, row.method, setup))]
        for each in scores.findings
    ]
    elevation = scores.sun_elevation_deg
    extras = {"causes": causes, "sun": elevation and round(elevation, 1), "shadow": scores.shadow}
    return entry | {"values": values} | {k: v for k, v in extras.items() if v not in (None, [])}


def _views(run: Run, row: Row, images: dict[Coded, int]) -> Sequence[Any]:
    """Each a name and two indices of `images`. None, if its new images would not fit."""
    preview = {} if row.failure else kept_preview(run, row) or {}
    joined = dict.fromkeys([*images, *(image for sides in preview.values() for image in sides)])
    if sum(len(image.png) for image in joined) * 4 / 3 > _PICTURE_BYTES:
        return ()
    images |= {image: number for number, image in enumerate(joined)}
    return [[printable(name), *map(images.get, sides)] for name, sides in preview.items()]


def _metrics(run: Run) -> list[dict[str, Any]]:
    overview = run.overview
    return [
        {
            "name": printable(name),
            "title": printable(titled(metric)),
            "short": printable(short_title(overview, name, overview.headline)),
            "unit": {"EV": " EV", "deg": "°", "dB": " dB"}.get(metric.unit, ""),
            "meaning": printable(meaning(name, metric)),
            "ideal": metric.ideal or 0,
            "signed": bool(metric.sides) and not metric.ideal,
            "anySize": metric.unit in ("radiance", "flux"),
            "headline": name in overview.headline,
            "ranks": name == overview.rank_by,
        }
        for name, metric in overview.metrics.items()
    ]


def _bytes_in_page(entry: dict[str, Any]) -> int:
    text = json.dumps(entry, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, _ESCAPES))
