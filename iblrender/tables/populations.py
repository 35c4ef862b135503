"""The tables of an unpaired run."""

from typing import Any

from iblrender.runs.sources import REFERENCE
from iblrender.tables.table import Best, Table, number_text, titled


def population_tables(summary: dict[str, Any]) -> list[Table]:
    entries, names = summary["methods"], list(summary["metrics"])
    titles = [titled(metric) for metric in summary["metrics"].values()]
    candidates = [method for method in entries if method != REFERENCE]

    def against_reference(statistic: str, ideal: float) -> list[list[str]]:
        columns = []
        for name in names:
            values = [entries[method]["metrics"][name][statistic] for method in candidates]
            least = min((abs(value - ideal) for value in values if value is not None), default=0)
            wins = (len(values) > 1 and v is not None and abs(v - ideal) == least for v in values)
            texts = zip(map(number_text, values), wins, strict=True)
            columns.append([Best(text) if won else text for text, won in texts])
        return [list(row) for row in zip(candidates, *columns, strict=True)]

    tallies = {"scored": "Scored", "failed": "Failed", "with_shadow": "With a shadow"}
    means = [
        [
            method,
            *(f"{entry[tally]:,}" for tally in tallies),
            *(number_text(entry["metrics"][name]["mean"]) for name in names),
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
