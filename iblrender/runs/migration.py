"""Read what earlier releases stored. Nothing on disk is changed."""

from typing import Any

import msgspec

from iblrender.metrics.perceptual import perceptual_metrics
from iblrender.metrics.sphere import shading_metrics
from iblrender.protocols import STANDARD

_RATIO_FACTS = {"sky.ev_ratio": "ev", "sky.illumination_ratio": "illumination"}


def record_from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    facts, values = record.get("facts", {}), record["values"]
    return {
        "by_name": values,
        "undefined": {
            name: {"reason": reason, "side": _side(reason)}
            for name, reason in record["reasons"].items()
        },
        "standard_errors": record.get("standard_errors", {}),
        "levels": {
            name: facts[fact][0]
            for name, fact in _RATIO_FACTS.items()
            if values.get(name) is not None
        },
        "shadow": record.get("shadow"),
        "sun_elevation_deg": facts.get("sun_elevation_deg"),
        "findings": record.get("findings", ()),
        "notes": record["notes"],
        "grid": facts["grid"][1:] if "grid" in facts else None,
        "median_luminance": facts.get("median_luminance"),
    }


def summary_from_format_1(summary: dict[str, Any]) -> dict[str, Any]:
    if summary["settings"]["unpaired"]:
        return summary
    # Today's declarations supply the fields that format 1 lacks, such as the default limits.
    own_scenes = (metric for scene in summary["scene_files"] for metric in shading_metrics(scene))
    today = (*STANDARD.metrics, *perceptual_metrics(""), *own_scenes)
    declared = {metric.name: msgspec.to_builtins(metric.declaration) for metric in today}

    def with_forfeits(aggregate: dict[str, Any]) -> dict[str, Any]:
        reasons = aggregate["undefined"].items()
        return aggregate | {"forfeited": sum(n for r, n in reasons if _side(r) == "candidate")}

    shown = (summary["rank_by"], *STANDARD.headline)
    return summary | {
        "metrics": {
            name: declared.get(name, {}) | {"since": 1} | stored
            for name, stored in summary["metrics"].items()
        },
        "methods": {
            method: entry | {"metrics": {n: with_forfeits(a) for n, a in entry["metrics"].items()}}
            for method, entry in summary["methods"].items()
        },
        "headline": [name for name in dict.fromkeys(shown) if name in summary["metrics"]],
        "published_columns": [n for n in STANDARD.published_columns if n in summary["metrics"]],
        # Format 1 summed up only the skies that all methods have.
        "on_common_skies": True,
        "skies": summary["common_skies"],
    }


def _side(reason: str) -> str:
    """Format 1 kept no side, but began a reason so exactly where no candidate was to blame."""
    return "reference" if reason.startswith("the reference") else "candidate"
