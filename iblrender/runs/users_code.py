"""A user's own functions: how they travel to workers, and whether they have changed."""

import hashlib
import inspect
import pickle
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import FunctionType, ModuleType

from iblrender.base.errors import InputError
from iblrender.protocols import Protocol

_INSTALLED = (
    str(Path(__file__).parents[1]),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
)


def fingerprint(own: Protocol | None) -> str:
    """It changes with the code of a user's functions, so that no score outlives its metric."""
    if own is None:
        return ""
    try:
        digest = hashlib.sha256(packed(own, own))
    except InputError:
        return uuid.uuid4().hex  # what cannot be compared is scored again
    for file in sorted(_imported_files(own)):
        digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()


def packed(value: object, own: Protocol | None) -> bytes:
    """With the user's functions in it as code, since a worker may be unable to import them."""
    import cloudpickle

    with ExitStack() as stack:
        for module in set(_users_modules(own)):
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(value))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{own and own.name}: its functions cannot be sent to workers: {error}. "
                "Make that object inside the function, or give workers=1."
            ) from error


def _users_modules(own: Protocol | None) -> Iterator[ModuleType]:
    return (home for home in _homes(own) if _users_file(home)) if own else iter(())


def _imported_files(own: Protocol) -> set[Path]:
    """The user's files that the modules of a protocol's functions import, at any remove."""
    homes = set(_homes(own))
    found, waiting = set(homes), [m for m in homes if _users_file(m) or m.__name__ == "__main__"]
    while waiting:
        for value in list(vars(waiting.pop()).values()):
            module = inspect.getmodule(value) if _is_code(value) else None
            if module and module not in found and _users_file(module):
                found.add(module)
                waiting.append(module)
    return {file for module in found - homes if (file := _users_file(module))}


def _is_code(value: object) -> bool:
    return isinstance(value, ModuleType | FunctionType | type)


def _homes(own: Protocol) -> Iterator[ModuleType]:
    of_metrics = (f for metric in own.metrics for f in (metric.function, metric.mask, metric.level))
    for function in own.prepare, own.other_scenes, *of_metrics:
        name = getattr(getattr(function, "func", function), "__module__", "")
        if home := sys.modules.get(name):
            yield home


def _users_file(module: ModuleType) -> Path | None:
    """A module's file, unless it is installed."""
    file = getattr(module, "__file__", None)
    is_users = file and not any(Path(file).is_relative_to(folder) for folder in _INSTALLED)
    return Path(str(file)) if is_users else None
