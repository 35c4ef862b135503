"""The tables of an unpaired run."""

from iblrender.metrics.text import number_text, titled
from iblrender.scoring.overview import Overview
from iblrender.scoring.scores import REFERENCE
from iblrender.tables.table import Best, Table


def population_tables(overview: Overview) -> list[Table]:
    entries, names = overview.methods, list(overview.metrics)
    titles = [titled(metric) for metric in overview.metrics.values()]
    candidates = [method for method in entries if method != REFERENCE]

    def against_reference(statistic: str, ideal: float) -> list[list[str]]:
        columns = []
        for name in names:
            own = {method: entries[method].metrics[name] for method in candidates}
            values = {method: getattr(each, statistic) for method, each in own.items()}
            distances = {
                method: round(abs(float(number_text(value)) - ideal), 9)
                for method, value in values.items()
                if value is not None
            }
            whole = {m: d for m, d in distances.items() if not entries[m].failed}
            best = [m for m, d in whole.items() if d == min(whole.values()) and len(distances) > 1]
            texts = {
                method: number_text(value)
                + f" n={own[method].count:,}" * (0 < own[method].count < entries[method].scored)
                for method, value in values.items()
            }
            columns.append([Best(text) if m in best else text for m, text in texts.items()])
        return [list(row) for row in zip(candidates, *columns, strict=True)]

    tallies = {"scored": "Scored", "failed": "Failed", "with_shadow": "With a shadow"}
    means = [
        [
            method,
            *(f"{getattr(entry, tally):,}" for tally in tallies),
            *(number_text(entry.metrics[name].mean) for name in names),
        ]
        for method, entry in entries.items()
    ]
    header = ["Method", *titles]
    return [
        Table(
            "Means",
            ["Method", *tallies.values(), *titles],
            means,
            ["Softness is measured on the skies that cast a shadow."],
        ),
        Table(
            "Ratio of means to the reference's (ideal 1)",
            header,
            against_reference("ratio_of_means", 1),
        ),
        Table(
            "Wasserstein distance from the reference (ideal 0)",
            header,
            against_reference("wasserstein", 0),
        ),
    ]
