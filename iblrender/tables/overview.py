"""What a run says, in tables and in words, whichever kind it is."""

import shlex
from typing import Any

from iblrender.base.text import counted
from iblrender.metrics import Declaration
from iblrender.tables import scores
from iblrender.tables.populations import population_tables
from iblrender.tables.table import Table, number_text


def all_tables(summary: dict[str, Any]) -> list[Table]:
    if summary["settings"]["unpaired"]:
        return population_tables(summary)
    gaps = [scores.differences(summary)] if summary["common_skies"] > 1 else []
    tables = [scores.ranking(summary), *scores.by_method(summary), *gaps, *scores.splits(summary)]
    return [table for table in tables if table.rows]


def metric_guide(metrics: dict[str, Declaration]) -> Table:
    rows = [
        [name, metric["title"], metric["formula"], metric["unit"], _ideal(metric)]
        for name, metric in metrics.items()
    ]
    note = "r is the reference's value, and c the candidate's. 1 EV is a factor of two."
    return Table("Metrics", ["Name", "Measures", "Formula", "Unit", "Ideal"], rows, [note], 5)


def verdict(summary: dict[str, Any]) -> str:
    if summary["settings"]["unpaired"]:
        return "These skies have no ground truth each, so they are compared as populations."
    methods, rank_by = scores.ranked_methods(summary), summary["rank_by"]
    if not methods:
        return "No sky was scored for every method, so there is no ranking."
    first = summary["methods"][methods[0]]
    error = (
        f"{rank_by} is {number_text(first['metrics'][rank_by]['mean_size'])} from its ideal "
        f"on {counted(summary['common_skies'], 'sky', 'skies')}"
    )
    leaders = [method for method in methods if summary["methods"][method]["rank"] == 1]
    if len(leaders) > 1:
        return f"{' and '.join(leaders)} are tied for first. For {methods[0]}, {error}."
    if len(methods) > 1:
        return f"{methods[0]} ranks first: {error}."
    return f"{methods[0]}: {error}."


def diagnosis(summary: dict[str, Any]) -> dict[str, list[str]]:
    """The likely faults of each method that has any."""
    lines: dict[str, list[str]] = {}
    for method, entry in summary["methods"].items():
        for finding in entry.get("findings", ()):
            text = finding_text(finding, method)
            if entry["scored"] > 1:
                share = f"{finding['count']:,} of {entry['scored']:,} skies"
                text = f"{share}, such as {finding['sky']}: {text}"
            lines.setdefault(method, []).append(text)
    return lines


def finding_text(finding: dict[str, Any], method: str) -> str:
    if not finding["option"]:
        return f"{finding['text']}."
    words = [word.replace("LABEL", method) for word in finding["option"].split()]
    return f"{finding['text']}. To take this out: {shlex.join(words)}"


def verification_text(summary: dict[str, Any]) -> str | None:
    if "verification" not in summary:
        return None
    skies, worst = summary["verification"]["skies"], summary["verification"]["largest"]
    if worst is None:
        return "Nothing to verify: no scene was rendered by relight."
    return (
        f"Verified on {counted(skies, 'sky', 'skies')}: relight differs from path by at most "
        f"{worst['beyond_noise']:.2%} beyond path's own noise of {worst['path_noise']:.2%} "
        f"({worst['scene']}, {worst['file']})."
    )


def _ideal(metric: Declaration) -> str:
    if "ideal" not in metric:
        return "the reference's"
    sides = "; below: {}, above: {}".format(*metric["sides"]) if metric["sides"] else ""
    return f"{metric['ideal']:g}{sides}"
