"""Which of the package's source files a module's results depend on."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]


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


@cache
def _imports(source: Path) -> list[str]:
    return list(_imported_in(ast.parse(source.read_bytes())))


def _imported_in(node: ast.AST) -> Iterator[str]:
    """Every dotted name that may be an imported module. The package has no relative imports."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # no expression holds an import
            yield from _imported_in(child)
