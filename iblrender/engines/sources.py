"""Which of the package's source files a module's results depend on."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
# Patterns, since parsing the files would add a tenth of a second to the start of every process.
_IMPORT = re.compile(r"^ *import ([\w.]+)", re.MULTILINE)
_FROM_IMPORT = re.compile(r"^ *from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_FOR_TYPES_ALONE = re.compile(r"^if TYPE_CHECKING:\n(?:(?: .*)?\n)*", re.MULTILINE)


@cache
def source_digest(module: str) -> str:
    """A hash of a module and of all that it imports from its package, directly or not."""
    sources = sorted(import_closure(module))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def import_closure(module: str, root: Path = _ROOT) -> set[Path]:
    """The files of a module, given by its dotted name, and of its imports from its own package."""
    package, found, waiting = module.partition(".")[0], set(), [module]
    while waiting:
        place = root.joinpath(*waiting.pop().split("."))
        for source in place.with_suffix(".py"), place / "__init__.py":
            if source not in found and source.is_file():
                found.add(source)
                waiting += [name for name in _imports(source) if name.partition(".")[0] == package]
    return found


def _imports(source: Path) -> Iterator[str]:
    """Every dotted name that may be an imported module. The package has no relative imports."""
    code = _FOR_TYPES_ALONE.sub("", source.read_text(encoding="utf-8"))
    yield from _IMPORT.findall(code)
    for module, names in _FROM_IMPORT.findall(code):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names))
