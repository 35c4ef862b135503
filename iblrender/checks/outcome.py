"""What a check found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches


@dataclass
class Check:
    """One method's check: of a limit, of a metric against the baseline, or of its completeness."""

    method: str
    name: str
    failures: list[str] = field(default_factory=list)
    improvements: list[str] = field(default_factory=list)
    checked: int = 0
    skipped: int = 0
    """Values that the reference leaves undefined."""


def require_evidence(checks: list[Check]) -> list[Check]:
    """With a failure for each method of which not one value was compared."""
    methods = dict.fromkeys(check.method for check in checks)
    checked = {check.method for check in checks if check.checked}
    empty = "nothing was checked: no scored sky has a value for any of these metrics"
    return checks + [
        Check(method, "values", [empty]) for method in methods if method not in checked
    ]


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    close = get_close_matches(word.lower(), choices, 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(choices)}."
