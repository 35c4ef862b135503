"""Score what the store lacks, and gather the run."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from iblrender.base.errors import InputError
from iblrender.base.files import replacing
from iblrender.base.progress import counting, track
from iblrender.engines import ScenePlan, library_versions, plan_scenes, warm_scenes
from iblrender.metrics import metrics_for, quantities_for
from iblrender.runs.distributions import compare_distributions
from iblrender.runs.jobs import Job, Outcome, grid_rank, run_job
from iblrender.runs.kept_renders import drop_other_renders, has_renders, save_renders
from iblrender.runs.recipe import Recipe, describe_recipe, protocol_string
from iblrender.runs.run import CASES_FOLDER, Row, Run, case_path, load_rows
from iblrender.runs.sources import REFERENCE, Pair, Pairing, Reading, Source
from iblrender.runs.store import FORMAT_VERSION, Store, file_status
from iblrender.runs.summary import summarise
from iblrender.runs.verification import verify_sky
from iblrender.runs.workers import Workers, cluster_workers, default_worker_count, local_workers

_CANDIDATES_PER_JOB = 16  # a job is what an interruption can lose
_CASES_PER_METHOD = 3


@dataclass(frozen=True)
class Request:
    pairing: Pairing
    readings: dict[str, Reading]
    """By method, and for the reference."""
    recipe: Recipe
    rank_by: str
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


def execute(request: Request, folder: Path, store: Store, replaced: Sequence[str]) -> Run:
    """`replaced` are the folder's files that describe a finished run."""
    execution = _Execution(request, folder, store)
    # Once the request is known to be sound: an interrupted run must not show the last one's tables.
    store.finish(None)
    for name in replaced:
        (folder / name).unlink(missing_ok=True)
    return execution.run()


class _Execution:
    def __init__(self, request: Request, folder: Path, store: Store) -> None:
        self.request, self.folder, self.store = request, folder, store
        self.failures: dict[tuple[str, str], str] = {}
        pairs = request.pairing.pairs
        self.recipe = recipe = request.recipe
        self.plans: list[ScenePlan] = []
        if recipe.unpaired:
            self.recipe = replace(recipe, common_grid=self._likely_coarsest_grid())
        else:
            # On a cluster the workers know what renders there, and this machine does not.
            variant, self.plans = self._any_worker().call(
                plan_scenes, recipe.scenes, recipe.settings
            )
            digests = tuple(plan.digest for plan in self.plans)
            self.recipe = replace(
                recipe, settings=replace(recipe.settings, variant=variant), digests=digests
            )
        paths = (path for pair in pairs for path in (pair.reference, pair.candidate) if path)
        self.files = store.digests(dict.fromkeys(paths))
        self._make_tasks()

    def run(self) -> Run:
        entries, rows = self._score()
        if self.recipe.unpaired:
            coarsest = min((row.get("facts")["grid"] for row in rows if row.record), default=None)
            if coarsest and tuple(coarsest[1:]) != self.recipe.common_grid:
                self.recipe = replace(self.recipe, common_grid=tuple(coarsest[1:]))
                self._make_tasks()
                entries, rows = self._score()
        summary = self._summarise(rows)
        self._keep_cases(summary)
        drop_other_renders(self.folder, {task.key for task in self.tasks})
        if self.request.verify:
            summary["verification"] = self._verify(rows)
        self.store.finish({"summary": summary, "rows": entries})
        return Run(self.folder, summary, rows)

    def _make_tasks(self) -> None:
        self.settings = describe_recipe(self.recipe, self.plans)
        recipe_text = json.dumps(self.settings, sort_keys=True)
        self.tasks = [self._task(pair, recipe_text) for pair in self.request.pairing.pairs]

    def _score(self) -> tuple[list[dict[str, Any]], tuple[Row, ...]]:
        request, known = self.request, self.store.keys()
        pending = [
            task
            for task in self.tasks
            if task.key not in known
            or (request.keep_renders and not has_renders(self.folder, task.pair, task.key))
        ]
        # In a small run every pair is shown, so its pictures are kept as it is scored.
        small = len(self.tasks) <= _CASES_PER_METHOD * len(request.pairing.methods)
        self._work(pending, "Scoring", request.keep_renders or small, keeps_cases=small)
        entries = [self._entry(task) for task in self.tasks]
        return entries, load_rows(self.store, entries, self.settings)

    def _task(self, pair: Pair, recipe_text: str) -> _Task:
        readings = self.request.readings
        reference = Source(pair.reference, readings[REFERENCE]) if pair.reference else None
        candidate = Source(pair.candidate, readings[pair.method])
        sides = [(self.files[s.path][1], vars(s.reading)) for s in (reference, candidate) if s]
        key = hashlib.sha256(f"{recipe_text}{sides}".encode()).hexdigest()[:32]
        return _Task(pair, key, reference, candidate)

    def _entry(self, task: _Task) -> dict[str, Any]:
        pair = task.pair
        failure = self.failures.get((pair.method, pair.sky))
        sides = (path for path in (pair.reference, pair.candidate) if path)
        return {
            "method": pair.method,
            "sky": pair.sky,
            "groups": pair.groups,
            "key": task.key,
            "files": [(str(path.absolute()), *self.files[path]) for path in sides],
            "failure": failure,
        }

    def _work(self, tasks: list[_Task], label: str, pictured: bool, keeps_cases: bool) -> None:
        skies = len(tasks) + len({task.reference for task in tasks if task.reference})
        with self._workers(skies) as workers, counting(len(tasks), label) as advance:
            for outcomes in workers.map(run_job, self._jobs(tasks, pictured)):
                records = {}
                for number, outcome in outcomes.items():
                    task = tasks[number]
                    if failure := outcome.failure or self._changed_meanwhile(task):
                        self.failures[task.pair.method, task.pair.sky] = failure
                    else:
                        records[task.key] = outcome.record
                        self._save_pictures(task, outcome, keeps_cases)
                self.store.save(records)
                advance(len(outcomes))

    def _jobs(self, tasks: list[_Task], pictured: bool) -> Iterator[Job]:
        by_reference: dict[Source, list[int]] = {}
        for number, task in enumerate(tasks):
            by_reference.setdefault(task.reference or task.candidate, []).append(number)
        for numbers in by_reference.values():
            for start in range(0, len(numbers), _CANDIDATES_PER_JOB):
                chosen = numbers[start : start + _CANDIDATES_PER_JOB]
                candidates = {number: tasks[number].candidate for number in chosen}
                yield Job(self.recipe, tasks[chosen[0]].reference, candidates, pictured)

    def _any_worker(self) -> Workers:
        return cluster_workers(self.request.client) if self.request.client else Workers()

    def _workers(self, skies: int) -> AbstractContextManager[Workers]:
        if self.request.client:
            return nullcontext(cluster_workers(self.request.client))
        wanted = self.request.workers or default_worker_count(skies, self.recipe.settings.variant)
        count = max(1, min(wanted, skies))
        if count > 1 and not self.recipe.unpaired:
            warm_scenes(self.recipe.scenes, self.recipe.settings)  # once, not once per worker
        return local_workers(count)

    def _changed_meanwhile(self, task: _Task) -> str | None:
        for source in task.reference, task.candidate:
            if source and file_status(source.path) != self.files[source.path][0]:
                return f"{source.path}: changed while it was being scored. Run the command again."
        return None

    def _save_pictures(self, task: _Task, outcome: Outcome, keeps_cases: bool) -> None:
        if outcome.pictures and keeps_cases:
            with replacing(case_path(self.folder, task.key)) as draft:
                np.savez(draft, **outcome.pictures)  # type: ignore[arg-type]
        if outcome.pictures and self.request.keep_renders:
            save_renders(self.folder, task.pair, task.key, outcome.pictures)

    def _keep_cases(self, summary: dict[str, Any]) -> None:
        cases = summary.get("cases", {"methods": {}})
        shown = {
            (method, sky)
            for method, skies in cases["methods"].items()
            for sky in (*skies.values(), cases["featured"])
        }
        wanted = {t.key: t for t in self.tasks if (t.pair.method, t.pair.sky) in shown}
        for file in (self.folder / CASES_FOLDER).glob("*.npz"):
            if wanted.pop(file.stem, None) is None:
                file.unlink()
        self._work(list(wanted.values()), "Rendering cases", pictured=True, keeps_cases=True)

    def _summarise(self, rows: Sequence[Row]) -> dict[str, Any]:
        recipe, pairing = self.recipe, self.request.pairing
        if recipe.unpaired:
            declared = quantities_for(recipe.weights)
            aggregates = compare_distributions(rows, pairing.methods, list(declared))
        else:
            metrics = metrics_for(recipe.scenes, recipe.weights)
            declared = {metric.name: metric.declaration() for metric in metrics}
            aggregates = summarise(rows, pairing.methods, metrics, self.request.rank_by)
        problems = [
            {"kind": "failed", "method": row.method, "sky": row.sky, "message": row.failure}
            for row in rows
            if row.failure
        ] + [
            {
                "kind": "unmatched",
                "method": u.method,
                "sky": u.sky,
                "message": f"{u.path}: {u.message}.",
            }
            for u in pairing.unmatched
        ]
        readings = self.request.readings
        return {
            "format_version": FORMAT_VERSION,
            "protocol": protocol_string(self.settings, readings),
            "settings": self.settings | {"readings": {m: asdict(r) for m, r in readings.items()}},
            "versions": library_versions(),
            "scene_files": {s.name: str(s.path) for s in recipe.scenes if not s.built_in},
            "metrics": declared,
            **aggregates,
            "notes": dict(
                Counter(note for row in rows for note in dict.fromkeys(row.get("notes", ())))
            ),
            "problems": problems,
        }

    def _verify(self, rows: Sequence[Row]) -> dict[str, Any]:
        good = (task for task, row in zip(self.tasks, rows, strict=True) if row.record)
        sources = list(dict.fromkeys(s for t in good for s in (t.reference, t.candidate) if s))
        chosen = np.random.default_rng(self.recipe.settings.seed).permutation(len(sources))
        tasks = [(self.recipe, sources[number]) for number in chosen[: self.request.verify]]
        workers = self._any_worker()
        checks = [c for task in track(tasks, "Verifying") for c in workers.call(verify_sky, task)]
        largest = max(checks, key=lambda check: check["beyond_noise"], default=None)
        return {"skies": len(tasks), "largest": largest, "checks": checks}

    def _likely_coarsest_grid(self) -> tuple[str, int, int]:
        """Judged by the first readable sky of each set."""
        firsts = {}
        for pair in self.request.pairing.pairs:
            if pair.method not in firsts:
                try:
                    sky = Source(pair.candidate, self.request.readings[pair.method]).read()
                except InputError:
                    continue  # scoring will record it
                firsts[pair.method] = grid_rank(sky)
        return min(firsts.values(), default=(0, "skylatlong", 1, 4))[1:]
