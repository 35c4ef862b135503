"""How much memory this process and its children may still take."""

import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controllers that a line of the membership names: cgroup v2 names none.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
_MEBIBYTE = 2**20


def available_bytes() -> int:
    """What the machine has free, within the limits of a container or a Slurm job."""
    import psutil

    taken = psutil.Process().memory_info().rss
    room = [limit - taken for limit in (*_cgroup_limits(), *_slurm_limits())]
    return int(min([psutil.virtual_memory().available, *room]))


def _cgroup_limits() -> Iterator[int]:
    """A limit may stand on the process's own group, or on any above it."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            own = Path(group.lstrip("/"))
            for level in own, *own.parents:
                limit = _text(_CGROUPS / controller / level / _LIMIT_FILES[controller]).strip()
                if limit.isdigit():
                    yield int(limit)


def _slurm_limits() -> Iterator[int]:
    """Not every cluster enforces them with cgroups. Slurm's 0 means no limit."""

    def number(name: str) -> int:
        text = os.environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdigit() else 0

    for mebibytes in number("MEM_PER_NODE"), number("MEM_PER_CPU") * number("CPUS_ON_NODE"):
        if mebibytes:
            yield mebibytes * _MEBIBYTE


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
