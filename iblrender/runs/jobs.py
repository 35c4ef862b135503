"""The work that is handed out: some references and their candidates. It runs in any process."""

import hashlib
import pickle
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from iblrender.base.errors import InputError
from iblrender.protocols import Protocol
from iblrender.runs.sources import Source
from iblrender.runs.workers import WorkerDiedError, Workers, killed_its_worker
from iblrender.scoring.batch import Outcome, score_groups
from iblrender.scoring.plan import Plan


@dataclass(frozen=True)
class Job:
    plan: Plan
    groups: dict[Source | None, dict[int, Source]]
    """Each reference's candidates, by any number, which comes back with the outcome."""
    pictured: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (_packed(self.plan, self.plan.own), self.groups, self.pictured)


class Fatal(Outcome):
    """The failure of a pair that killed its worker."""


def run_job(job: Job) -> dict[int, Outcome]:
    groups = [
        (
            reference.read_reference if reference else None,
            [source.read for source in candidates.values()],
        )
        for reference, candidates in job.groups.items()
    ]
    numbers = [number for candidates in job.groups.values() for number in candidates]
    outcomes = dict(zip(numbers, score_groups(job.plan, groups, job.pictured), strict=True))
    job.plan.require_unchanged()
    return outcomes


def isolate_deaths(workers: Workers, job: Job) -> Iterator[dict[int, Outcome]]:
    """Score a job that killed its worker a pair at a time, and name the files to blame."""

    def survived(reference: Source | None, candidate: Source) -> Outcome | None:
        try:
            return workers.call(run_job, replace(job, groups={reference: {0: candidate}}))[0]
        except WorkerDiedError:
            return None

    for reference, candidates in job.groups.items():
        reference_kills = reference is not None and survived(reference, reference) is None
        for number, candidate in candidates.items():
            outcome = None if reference_kills else survived(reference, candidate)
            culprit = reference if reference and reference_kills else candidate
            yield {number: outcome or Fatal(failure=killed_its_worker(culprit.path))}


def fingerprint(own: Protocol | None) -> str:
    """It changes with the code of a user's functions, so that no score outlives its metric."""
    try:
        return hashlib.sha256(_packed(own, own)).hexdigest() if own else ""
    except InputError:
        return uuid.uuid4().hex  # what cannot be compared is scored again


def _packed(value: object, own: Protocol | None) -> bytes:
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


def _unpacked(plan: bytes, *rest: Any) -> Job:
    return Job(pickle.loads(plan), *rest)


def _users_modules(own: Protocol | None) -> Iterator[ModuleType]:
    if own is None:
        return
    installed = [
        Path(__file__).parents[1],
        *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")),
    ]
    of_metrics = (f for metric in own.metrics for f in (metric.function, metric.mask, metric.level))
    for function in own.prepare, own.other_scenes, *of_metrics:
        home = getattr(getattr(function, "func", function), "__module__", "")
        file = getattr(sys.modules.get(home), "__file__", None)
        if file and not any(map(Path(file).is_relative_to, installed)):
            yield sys.modules[home]
