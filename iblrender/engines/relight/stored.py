"""Nested dataclasses of arrays as the flat arrays that the cache keeps, and back."""

from dataclasses import fields, is_dataclass
from typing import Any, get_args

from iblrender.engines.cache import Arrays


def flattened(parts: Any, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for name, part in vars(parts).items():
        if is_dataclass(part):
            arrays |= flattened(part, f"{prefix}{name}.")
        elif part is not None:
            arrays[prefix + name] = part
    return arrays


def rebuilt(kind: Any, arrays: Arrays, prefix: str = "") -> Any:
    """The dataclass `kind`, or one in the union `kind`, from its arrays; None if it has none."""
    if not any(name.startswith(prefix) for name in arrays):
        return None
    kind = next(filter(is_dataclass, (kind, *get_args(kind))))
    return kind(
        *(
            arrays[prefix + field.name]
            if prefix + field.name in arrays
            else rebuilt(field.type, arrays, f"{prefix}{field.name}.")
            for field in fields(kind)
        )
    )
