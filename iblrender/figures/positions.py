"""Where names such as checkpoints, times and dates stand on an axis."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime

from iblrender.base.text import natural_key

_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?")
_PACKED_CLOCK = re.compile(r"(\d\d)(\d\d)(\d\d)")  # as Laval names its frames
_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)")


def positions(names: Iterable[str], *, are_times: bool = False) -> dict[str, float] | None:
    """In rising order, if all are times of day, dates or numbers.

    >>> positions(["10:30", "9:00"]), positions(["-1", "-2.5"]), positions(["1", "dusk"])
    ({'9:00': 9.0, '10:30': 10.5}, {'-2.5': -2.5, '-1': -1.0}, None)
    """

    def hours(name: str) -> float:
        match = _CLOCK.fullmatch(name) or (are_times and _PACKED_CLOCK.fullmatch(name))
        if not match:
            raise ValueError(name)
        return float(sum(int(part or 0) / 60**place for place, part in enumerate(match.groups())))

    def seconds(name: str) -> float:
        return (datetime.fromisoformat(name).replace(tzinfo=None) - datetime.min).total_seconds()

    readers: tuple[Callable[[str], float], ...] = hours, seconds, float
    names = list(names)
    for read in readers:
        with suppress(ValueError):
            places = {name: read(name) for name in sorted(names, key=read)}
            if all(map(math.isfinite, places.values())):
                return places
    return None


def evenly(names: Iterable[str]) -> dict[str, float]:
    return {name: place for place, name in enumerate(names)}


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_key)


def varying_number(names: Sequence[str]) -> tuple[str, list[str]] | None:
    """If names differ in one number alone: the word before it, and each name's number.

    >>> varying_number(["v2_epoch_5", "v2_epoch_10"]), varying_number(["a1", "b2"])
    (('epoch', ['5', '10']), None)
    """
    parts = [_NUMBER.split(name) for name in names]
    if len({len(each) for each in parts}) > 1:
        return None
    columns = list(zip(*parts, strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return None
    words = re.findall(r"[^\W\d_]+", parts[0][varying[0] - 1])
    return "".join(words[-1:]), list(columns[varying[0]])
