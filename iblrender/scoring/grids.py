"""Find the one grid of a set of scores, without reading every sky twice."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from iblrender.base.errors import InputError
from iblrender.scoring.batch import Loader, coarsest, grid_name
from iblrender.scoring.plan import Plan
from iblrender.scoring.scores import REFERENCE, Row
from iblrender.scoring.setup import GridName

_IF_NONE_IS_READABLE = ("skylatlong", 1, 4)


def on_one_grid(
    plan: Plan, sets: Mapping[str, Iterable[Loader]], score: Callable[[Plan], tuple[Row, ...]]
) -> tuple[Plan, tuple[Row, ...]]:
    """Score on the grid that the first sky of each set suggests, and again if that was wrong.

    With `match_resolution` it is the coarsest of all. Otherwise it is the reference's coarsest,
    so that no method changes another's numbers.
    """
    if not plan.needs_grid:
        return plan, score(plan)

    def counts(label: str) -> bool:
        return plan.options.match_resolution or label == REFERENCE

    guess = coarsest(_first_grid(own) for label, own in sets.items() if counts(label))
    plan = replace(plan, grid=guess or _IF_NONE_IS_READABLE)
    rows = score(plan)
    found = coarsest(row.measured.grid for row in rows if counts(row.method))
    if found and found != plan.grid:
        plan = replace(plan, grid=found)
        rows = score(plan)
    return plan, rows


def _first_grid(loaders: Iterable[Loader]) -> GridName | None:
    for load in loaders:
        try:
            return grid_name(load())
        except InputError:
            continue  # scoring will record it
    return None
