"""What a run says, in tables and in words, whichever kind it is."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from iblrender.base.text import counted
from iblrender.metrics import Declaration
from iblrender.scoring.overview import Overview
from iblrender.scoring.setup import Setup
from iblrender.tables import scores
from iblrender.tables.cells import judged_skies, method_label, ranked_methods
from iblrender.tables.headings import SYMBOLS, ideal_text, in_sentence, listed
from iblrender.tables.populations import differences_in_words, population_tables
from iblrender.tables.table import Table


@dataclass(frozen=True)
class Cause:
    """A likely fault of one method."""

    text: str
    skies: str
    """On how many, such as "17 of 24 skies". Empty for a single sky."""
    example: str
    """The sky whose evidence the text gives."""
    option: str
    """What undoes it, as it is typed; or empty."""


def all_tables(overview: Overview) -> list[Table]:
    if overview.settings.unpaired:
        return population_tables(overview)
    gaps = [scores.differences(overview)] if overview.skies > 1 else []
    tables = [scores.ranking(overview), *scores.by_method(overview), *gaps]
    return [table for table in (*tables, *scores.splits(overview)) if table.rows]


def metric_guide(metrics: Mapping[str, Declaration]) -> Table:
    rows = [
        [name, metric.title, metric.formula, metric.unit, ideal_text(metric)]
        for name, metric in metrics.items()
    ]
    return Table("Metrics", ["Name", "Measures", "Formula", "Unit", "Ideal"], rows, [SYMBOLS], 5)


def verdict(overview: Overview) -> list[str]:
    """In plain words, a line at a time. The numbers stand in the first table."""
    if overview.settings.unpaired:
        opening = "These skies have no ground truth each, so they are compared as sets."
        return [opening, *differences_in_words(overview)]
    methods = ranked_methods(overview)
    if not methods:
        shared = " for every method" * overview.on_common_skies
        return [f"No sky was scored{shared}, so there is no ranking."]
    skies = counted(judged_skies(overview, methods[0]), "sky", "skies")
    skies += " that all methods have" * (overview.on_common_skies and len(methods) > 1)
    leaders = [method_label(overview, m) for m in methods if overview.methods[m].rank == 1]
    if len(methods) == 1:
        return [f"{leaders[0]} was scored on {skies}."]
    standing = "are tied for first" if len(leaders) > 1 else "ranks first"
    return [
        f"{listed(leaders)} {standing} by {in_sentence(scores.rank_title(overview))}, on {skies}."
    ]


def diagnosis(overview: Overview) -> dict[str, list[Cause]]:
    """The likely faults of each method that has any, the most frequent first."""
    return {
        method: [
            Cause(
                finding.text,
                f"{finding.count:,} of {entry.scored:,} skies" * (entry.scored > 1),
                finding.sky,
                option_text(finding.option, method, overview.settings),
            )
            for finding in entry.findings
        ]
        for method, entry in overview.methods.items()
        if entry.findings
    }


def option_text(option: str | None, method: str, setup: Setup) -> str:
    text = shlex.join(word.replace("LABEL", method) for word in (option or "").split())
    given = setup.changes.get(method)
    return f"{text}, on top of its {given}" if text and given else text


def verification_text(overview: Overview) -> str | None:
    if overview.verification is None:
        return None
    skies, worst = overview.verification["skies"], overview.verification["largest"]
    if worst is None:
        return "Nothing to verify: no scene was rendered by relight."
    return (
        f"Verified on {counted(skies, 'sky', 'skies')}: relight differs from stock Mitsuba by "
        f"at most {worst['beyond_noise']:.2%} beyond its noise of {worst['path_noise']:.2%} "
        f"({worst['scene']}, {worst['file']})."
    )
