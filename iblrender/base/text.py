"""Users' names as text that is safe to show."""

import re

_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    r"""Spell out the characters that would steer a terminal or break a line.

    >>> print(printable("a\x1b[31m\nb é"))
    a\x1b[31m\nb é
    """
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, one: str, many: str | None = None) -> str:
    """
    >>> counted(1, "sky", "skies"), counted(5000, "pair")
    ('1 sky', '5,000 pairs')
    """
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def natural_key(name: str) -> list[str | int]:
    """Sorts names with their numbers counted by value: a9 before A10."""
    runs = re.split(r"([0-9]+)", name.casefold())
    return [int(run) if place % 2 else run for place, run in enumerate(runs)]
