"""The work that is handed out: some references and their candidates. It runs in any process."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from iblrender.runs.sources import Source
from iblrender.runs.users_code import packed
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
        return _unpacked, (packed(self.plan, self.plan.own), self.groups, self.pictured)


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


def _unpacked(plan: bytes, *rest: Any) -> Job:
    return Job(pickle.loads(plan), *rest)
