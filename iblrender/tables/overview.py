"""What a run says, in tables and in words, whichever kind it is."""

import shlex
from collections.abc import Mapping

from iblrender.base.text import counted
from iblrender.metrics import Declaration
from iblrender.scoring.diagnosis import Finding
from iblrender.scoring.overview import CommonFinding, Overview
from iblrender.tables import scores
from iblrender.tables.cells import column, headline_text, ranked_methods, skies_text
from iblrender.tables.populations import population_tables
from iblrender.tables.table import Table


def all_tables(overview: Overview) -> list[Table]:
    if overview.settings.unpaired:
        return population_tables(overview)
    gaps = [scores.differences(overview)] if overview.skies > 1 else []
    tables = [scores.ranking(overview), scores.as_published(overview)]
    tables += [*scores.by_method(overview), *gaps]
    return [table for table in (*tables, *scores.splits(overview)) if table.rows]


def metric_guide(metrics: Mapping[str, Declaration]) -> Table:
    rows = [
        [name, metric.title, metric.formula, metric.unit, _ideal(metric)]
        for name, metric in metrics.items()
    ]
    note = "r is the reference's value, and c the candidate's. 1 EV is a factor of two."
    return Table("Metrics", ["Name", "Measures", "Formula", "Unit", "Ideal"], rows, [note], 5)


def verdict(overview: Overview) -> str:
    if overview.settings.unpaired:
        return "These skies have no ground truth each, so they are compared as populations."
    methods = ranked_methods(overview)
    if not methods:
        shared = " for every method" * overview.on_common_skies
        return f"No sky was scored{shared}, so there is no ranking."
    first, entry = methods[0], overview.methods[methods[0]]
    values = {name: column(overview, name)[first] for name in overview.headline}
    missed = entry.missed_shadows
    numbers = headline_text(
        overview, values, None if missed is None else counted(missed, "missed shadow")
    )
    numbers = f"on {skies_text(overview)}: {numbers}."
    leaders = [method for method in methods if overview.methods[method].rank == 1]
    if len(leaders) > 1:
        return f"{' and '.join(leaders)} are tied for first. {first}, {numbers}"
    return f"{first}{' ranks first' * (len(methods) > 1)}, {numbers}"


def diagnosis(overview: Overview) -> dict[str, list[str]]:
    """The likely faults of each method that has any."""
    lines: dict[str, list[str]] = {}
    for method, entry in overview.methods.items():
        for finding in entry.findings:
            text = finding_text(finding, method)
            if entry.scored > 1:
                share = f"{finding.count:,} of {entry.scored:,} skies"
                text = f"{share}, such as {finding.sky}: {text}"
            lines.setdefault(method, []).append(text)
    return lines


def finding_text(finding: Finding | CommonFinding, method: str) -> str:
    if not finding.option:
        return f"{finding.text}."
    words = [word.replace("LABEL", method) for word in finding.option.split()]
    return f"{finding.text}. To take this out: {shlex.join(words)}"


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


def _ideal(metric: Declaration) -> str:
    if metric.ideal is None:
        return "the reference's"
    sides = "; below: {}, above: {}".format(*metric.sides) if metric.sides else ""
    return f"{metric.ideal:g}{sides}"
