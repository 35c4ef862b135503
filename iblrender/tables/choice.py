"""Which of a run's methods, skies or metrics a user wants shown, and under what names."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice

from iblrender.base.errors import InputError

Choice = str | Iterable[str] | Mapping[str, str] | None
"""Names in the order wanted. One is renamed by a mapping, or as `NAME=TITLE`."""

_MOST_SUGGESTED = 40


def chosen(
    choice: Choice, known: Collection[str], kind: str, default: Iterable[str]
) -> dict[str, str | None]:
    """Each name with its new title, or None. A known name is never split at its `=`.

    >>> chosen(["lr=1", "lr=2=Ours"], ["lr=1", "lr=2"], "method", ())
    {'lr=1': None, 'lr=2': 'Ours'}
    """

    def split(text: str) -> tuple[str, str | None]:
        ends = [len(text), *(at for at in reversed(range(len(text))) if text[at] == "=")]
        end = next((end for end in ends if text[:end] in known), len(text))
        return text[:end], text[end + 1 :] or None

    titles: dict[str, str | None]
    if isinstance(choice, Mapping):
        titles = dict(choice)
    else:
        titles = dict(map(split, [choice] if isinstance(choice, str) else choice or ()))
    for name in titles:
        if name not in known:
            some = ", ".join(islice(known, _MOST_SUGGESTED)) + ", …" * (
                len(known) > _MOST_SUGGESTED
            )
            raise InputError(f"{name}: this run has no such {kind}. Choose from {some}.")
    return titles or dict.fromkeys(default)
