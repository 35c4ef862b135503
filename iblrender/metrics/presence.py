"""Whether one sky has lost a sun or a shadow that the other has.

A fixed threshold alone would be a cliff: two skies all but equal can lie on either side of it.
"""

from iblrender.metrics.metric import UndefinedError

KEPT_SHARE = 0.5
"""Under the threshold, a sun or a shadow still counts if it has this share of the other sky's."""
_NARROW_MISS = 0.8  # of what was needed


def is_lost(present: float, other: float, threshold: float) -> bool:
    """Whether a strength passes the threshold, and the other lies clearly short of it.

    >>> is_lost(0.26, 0.24, 0.25), is_lost(0.8, 0.24, 0.25), is_lost(0.2, 0.0, 0.25)
    (False, True, False)
    """
    return present >= threshold and other < _needed(present, threshold)


def require_kept(reference: float, candidate: float, threshold: float, reason: str) -> None:
    if is_lost(reference, candidate, threshold):
        narrowly = candidate > _NARROW_MISS * _needed(reference, threshold)
        raise UndefinedError(reason, narrowly=narrowly)


def _needed(present: float, threshold: float) -> float:
    return min(threshold, KEPT_SHARE * present)
