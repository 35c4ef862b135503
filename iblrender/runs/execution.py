"""Score what the store lacks, and gather the run."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from iblrender.base.progress import counting
from iblrender.engines import warm_scenes
from iblrender.runs import cases
from iblrender.runs.inputs import Inputs
from iblrender.runs.jobs import Fatal, Job, isolate_deaths, run_job
from iblrender.runs.kept_renders import drop_stale_renders, has_renders, save_renders
from iblrender.runs.run import Run, finish_run, with_scores
from iblrender.runs.sources import Pair, Pairing, Source
from iblrender.runs.store import Store, file_status
from iblrender.runs.users_code import fingerprint
from iblrender.runs.verification import verify_run
from iblrender.runs.workers import Workers, cluster_workers, local_workers, worker_count
from iblrender.scoring.batch import Loader, Outcome
from iblrender.scoring.grids import on_one_grid
from iblrender.scoring.overview import Overview, Problem
from iblrender.scoring.plan import Plan
from iblrender.scoring.results import blank_overview, summarise
from iblrender.scoring.scores import REFERENCE, Row

_PAIRS_PER_JOB = 16  # a job is what an interruption can lose
_JOBS_PER_WORKER = 8  # at least, where pairs are few, so that the workers finish together
_CASES_PER_METHOD = 3
# Up to so many pairs, each is previewed as it is scored, in about 100 kB until the run ends.
# Past it, rendering the few that are kept again costs less.
_PREVIEWED_AS_SCORED = 2000
_FATAL = "fatal-"  # before a task's key in the store: it has killed a worker


@dataclass(frozen=True)
class Request:
    inputs: Inputs
    pairing: Pairing
    plan: Plan
    workers: int | None = None
    client: Any = None
    keep_renders: bool = False
    verify: int = 0


@dataclass(frozen=True)
class _Task:
    pair: Pair
    key: str
    reference: Source | None
    candidate: Source


def any_worker(client: Any) -> Workers:
    """On a cluster the workers know what renders there, and this machine does not."""
    return cluster_workers(client) if client else Workers()


def execute(request: Request, folder: Path, store: Store) -> Run:
    return _Execution(request, folder, store).run()


class _Execution:
    def __init__(self, request: Request, folder: Path, store: Store) -> None:
        self.request, self.folder, self.store, self.plan = request, folder, store, request.plan
        self.failures: dict[tuple[str, str], str] = {}
        self.tasks: list[_Task] = []
        self.fingerprint = fingerprint(self.plan.own)
        pairs = request.pairing.pairs
        paths = (path for pair in pairs for path in pair.files)
        self.files = store.digests(dict.fromkeys(paths))

    def run(self) -> Run:
        request, pairing = self.request, self.request.pairing
        plan, rows = on_one_grid(request.plan, self._sets(), self._score)
        unmatched = [
            Problem("unmatched", each.method, each.sky, f"{each.path}: {each.message}.")
            for each in pairing.unmatched
        ]
        overview = summarise(blank_overview(plan), rows, pairing.methods, unmatched)
        self._keep_cases(rows, overview)
        drop_stale_renders(self.folder, rows)
        if request.verify:
            good = (task for task, row in zip(self.tasks, rows, strict=True) if not row.failure)
            sources = [side for task in good for side in (task.reference, task.candidate) if side]
            checks = verify_run(plan, sources, request.verify, any_worker(request.client))
            overview = msgspec.structs.replace(overview, verification=checks)
        return finish_run(self.store, self.folder, rows, overview, request.inputs.absolute())

    def _sources(self, pair: Pair) -> tuple[Source | None, Source]:
        readings, truth = self.plan.readings, pair.reference
        reference = Source(truth, readings[REFERENCE], pair.renders) if truth else None
        return reference, Source(pair.candidate, readings[pair.method])

    def _sets(self) -> dict[str, list[Loader]]:
        sets: dict[str, list[Loader]] = {REFERENCE: []}
        for pair in self.request.pairing.pairs if self.plan.needs_grid else ():
            reference, candidate = self._sources(pair)
            sets[REFERENCE] += [reference.read] if reference else []
            sets.setdefault(pair.method, []).append(candidate.read)
        return sets

    def _score(self, plan: Plan) -> tuple[Row, ...]:
        request, known, setup = self.request, self.store.keys(), plan.setup()
        # Each pair's own readings join this, so that another method's change none of its keys.
        definition = msgspec.structs.replace(setup, readings={}), plan.declarations()
        digest = hashlib.sha256(msgspec.json.encode([*definition, self.fingerprint])).hexdigest()
        self.plan, self.failures = plan, {}
        self.tasks = [self._task(pair, digest) for pair in request.pairing.pairs]
        pending = [
            task
            for task in self.tasks
            if task.key not in known
            or (request.keep_renders and not has_renders(self.folder, task.pair, task.key))
        ]
        # In a small run every pair is shown, so its pictures are kept as it is scored.
        small = len(self.tasks) <= _CASES_PER_METHOD * len(request.pairing.methods)
        previews = len(pending) <= _PREVIEWED_AS_SCORED
        self._work(pending, "Scoring", keeps_cases=small, previews=previews)
        return with_scores(self.store, [self._row(task) for task in self.tasks], setup)

    def _task(self, pair: Pair, digest: str) -> _Task:
        sources = self._sources(pair)
        sides = [(self.files[p][1], side.reading) for side in sources if side for p in side.files]
        return _Task(pair, hashlib.sha256(f"{digest}{sides}".encode()).hexdigest()[:32], *sources)

    def _row(self, task: _Task) -> Row:
        pair = task.pair
        return Row(
            pair.method,
            pair.sky,
            failure=self.failures.get((pair.method, pair.sky)),
            groups=pair.groups,
            key=task.key,
            files=tuple((str(path.absolute()), *self.files[path]) for path in pair.files),
        )

    def _work(self, tasks: list[_Task], label: str, *, keeps_cases: bool, previews: bool) -> None:
        if not tasks:
            return
        plan = replace(self.plan, previews=previews)
        pictured = keeps_cases or self.request.keep_renders
        with self._workers(tasks) as workers, counting(len(tasks), label) as advance:
            jobs = self._jobs(plan, tasks, pictured, workers.count())
            for outcomes in workers.map(run_job, jobs, partial(isolate_deaths, workers)):
                records: dict[str, Any] = {}
                for number, outcome in outcomes.items():
                    task = tasks[number]
                    if isinstance(outcome, Fatal):
                        records[_FATAL + task.key] = {}
                    if failure := outcome.failure or self._changed_meanwhile(task):
                        self.failures[task.pair.method, task.pair.sky] = failure
                    else:
                        records[task.key] = outcome.scores
                        self._save_pictures(task, outcome, keeps_cases)
                self.store.save(records)
                advance(len(outcomes))

    def _jobs(self, plan: Plan, tasks: list[_Task], pictured: bool, workers: int) -> Iterator[Job]:
        """A reference's candidates stay together, so that it is read and lit once for them all."""
        by_reference: dict[Source, list[int]] = {}
        for number, task in enumerate(tasks):
            by_reference.setdefault(task.reference or task.candidate, []).append(number)
        parts = [
            numbers[start : start + _PAIRS_PER_JOB]
            for numbers in by_reference.values()
            for start in range(0, len(numbers), _PAIRS_PER_JOB)
        ]
        few = len(parts) // (_JOBS_PER_WORKER * max(workers, 1))
        parts_per_job = max(1, min(few, _PAIRS_PER_JOB // max(map(len, parts))))
        waiting = iter(parts)
        while chosen := list(islice(waiting, parts_per_job)):
            groups: dict[Source | None, dict[int, Source]] = {}
            for number in (number for part in chosen for number in part):
                groups.setdefault(tasks[number].reference, {})[number] = tasks[number].candidate
            yield Job(plan, groups, pictured)

    def _workers(self, tasks: list[_Task]) -> AbstractContextManager[Workers]:
        if self.request.client:
            return nullcontext(cluster_workers(self.request.client))
        references = dict.fromkeys(task.reference.path for task in tasks if task.reference)
        files = [*references, *(task.candidate.path for task in tasks)]
        count = worker_count(self.request.workers, files, self.plan.settings.variant)
        # A resumed run may have little left but a file that would now kill this process.
        if not count and not self.store.keys().isdisjoint(_FATAL + task.key for task in tasks):
            count = 1
        if count > 1 and self.plan.scenes:
            warm_scenes(self.plan.scenes, self.plan.settings)  # once, not once per worker
        return local_workers(count)

    def _changed_meanwhile(self, task: _Task) -> str | None:
        for path in task.pair.files:
            if file_status(path) != self.files[path][0]:
                return f"{path}: changed while it was being scored. Run the command again."
        return None

    def _save_pictures(self, task: _Task, outcome: Outcome, keeps_cases: bool) -> None:
        if outcome.pictures and keeps_cases:
            cases.save_pictures(self.folder, task.key, outcome.pictures)
        if outcome.preview:
            cases.save_preview(self.folder, task.key, outcome.preview)
        if outcome.pictures and self.request.keep_renders:
            save_renders(self.folder, task.pair, task.key, outcome.pictures)

    def _keep_cases(self, rows: Sequence[Row], overview: Overview) -> None:
        """Delete the pictures that are not shown, and render those that are missing."""
        paired = [] if self.plan.options.unpaired else [row for row in rows if not row.failure]
        previewed = cases.worst_first(paired, overview)[: cases.MOST_PREVIEWS]
        tasks = {task.key: task for task in self.tasks}
        for suffix, shown in (
            (cases.PICTURES, cases.case_rows(rows, overview)),
            (cases.PREVIEW, previewed),
        ):
            missing, is_full = cases.keep_only(self.folder, suffix, shown), suffix == cases.PICTURES
            waiting = [task for key, task in tasks.items() if key in missing]
            self._work(waiting, "Rendering cases", keeps_cases=is_full, previews=not is_full)
