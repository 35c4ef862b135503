"""Where jobs run: in this process, in a pool of local ones, or on a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from heapq import nlargest
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from iblrender.base.errors import IblrenderError, InputError
from iblrender.images import pixel_count
from iblrender.runs.memory import available_bytes

Task = TypeVar("Task")
Result = TypeVar("Result")

# Starting a worker costs as much as this many 1k skies, and in one process Mitsuba uses every core.
_SKIES_PER_WORKER, _PIXELS_OF_1K = 32, 512 * 1024
_ONE_PAIR = 2
_MOST_WORKERS = 16
_MOST_WORKERS_ON_ONE_GPU = 2  # each holds a CUDA context too
# A worker holds its traced scenes, and a pair of skies with their temporaries: 2.7 GB at 8k.
_BYTES_PER_WORKER, _BYTES_PER_PIXEL = 700_000_000, 60
# Headers are read of this many of the largest files, and of as many spread over the rest.
_MEASURED_FILES = 4
_IDLE_SECONDS = 10  # after which a worker ends by itself, as it must if its parent was killed


class WorkerDiedError(IblrenderError):
    """A task ended the process that ran it."""


class Workers:
    """Runs tasks in this process. Its subclasses run them elsewhere, and outlive their deaths."""

    def count(self) -> int:
        return 1

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        on_death: Callable[[Task], Iterable[Result]] | None = None,
    ) -> Iterator[Result]:
        """Results as they finish.

        `on_death` gives the results for a task that kills its worker even when it runs alone.
        Without it, such a task raises WorkerDiedError.
        """
        return map(function, tasks)


class _Elsewhere(Workers):
    death: type[Exception]
    """What a task's future raises if its worker died."""

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        raise NotImplementedError

    def restart(self, count: int) -> None:
        """Go on with that many new workers, where they are ours to start."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        try:
            return self.submit(function, *arguments).result()
        except self.death as error:
            self.restart(self.count())
            raise WorkerDiedError(
                "A worker died, most likely for lack of memory. What was finished is kept."
            ) from error

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        on_death: Callable[[Task], Iterable[Result]] | None = None,
    ) -> Iterator[Result]:
        waiting = iter(tasks)
        while suspects := (yield from self._until_a_death(function, waiting)):
            # Any of them may be to blame, or all of them together, so each runs again alone.
            count, culprits = self.count(), 0
            self.restart(1)
            for task in suspects:
                try:
                    yield self.call(function, task)
                except WorkerDiedError:
                    if on_death is None:
                        raise
                    self.call(os.getpid)  # No task is to blame if no worker lives at all.
                    culprits += 1
                    yield from on_death(task)
            self.restart(count if culprits else max(1, count // 2))

    def _until_a_death(
        self, function: Callable[[Task], Result], waiting: Iterator[Task]
    ) -> Generator[Result, None, list[Task]]:
        """Yields results, and returns the tasks that were lost. Few wait, so memory stays flat."""
        running: dict[Future[Result], Task] = {}
        lost: list[Task] = []
        while True:
            room = 0 if lost else max(0, 2 * self.count() + 1 - len(running))
            for task in islice(waiting, room):
                try:
                    running[self.submit(function, task)] = task
                except self.death:
                    lost.append(task)
            if not running:
                return lost
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                task = running.pop(future)
                if isinstance(future.exception(), self.death):
                    lost.append(task)
                else:
                    yield future.result()


class _LocalPool(_Elsewhere):
    death = BrokenExecutor

    def __init__(self, count: int, renders: bool) -> None:
        self._count, self._renders = count, renders
        self._pool: Any = None

    def count(self) -> int:
        return self._count

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        # Unlike multiprocessing, loky neither forks Dr.Jit nor runs the user's script again.
        from loky import ProcessPoolExecutor, cpu_count

        if self._pool is None:
            threads = max(1, cpu_count() // self._count)
            self._pool = ProcessPoolExecutor(
                self._count,
                timeout=_IDLE_SECONDS,
                initializer=_start,
                initargs=(threads, self._renders),
                # Loky would take a worker's traced scenes for a leak, and replace the worker.
                env={"OPENIMAGEIO_THREADS": str(threads), "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
            )
        with _ctrl_c_held_back():  # Workers start here.
            future: Future[Result] = self._pool.submit(function, *arguments)
        return future

    def restart(self, count: int) -> None:
        self.close()
        self._count = count

    def close(self) -> None:
        if self._pool is not None:
            with _ctrl_c_held_back():
                self._pool.shutdown(kill_workers=True)
                self._pool = None


class _Cluster(_Elsewhere):
    """Dask replaces a lost worker, and runs its tasks a few times more before it gives up."""

    def __init__(self, client: Any) -> None:
        from distributed import KilledWorker

        self.death, self._client = KilledWorker, client
        self._executor = client.get_executor(pure=False)

    def count(self) -> int:
        return sum(self._client.nthreads().values())

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = self._executor.submit(function, *arguments)
        return future


def worker_count(requested: int | None, files: Sequence[Path], variant: str | None) -> int:
    """The processes to start for these skies, which are rendered on `variant` if they are at all.

    By default, as many as the cores and the memory allow. It is 0, for none but this one, if the
    work is too little or if one worker is requested.
    """
    skies = len(files)
    if requested is not None:
        return 0 if requested == 1 else min(requested, skies)
    if skies <= _ONE_PAIR:
        return 0
    pixels = _largest_pixel_count(files)
    worth_starting = min(skies, skies * max(1, pixels // _PIXELS_OF_1K) // _SKIES_PER_WORKER)
    if worth_starting <= 1:
        return 0
    from loky import cpu_count  # heeds affinity and container limits

    most = _MOST_WORKERS_ON_ONE_GPU if variant == "cuda" else _MOST_WORKERS
    in_memory = available_bytes() // (_BYTES_PER_WORKER + _BYTES_PER_PIXEL * pixels)
    # Even one is worth having, as this process outlives it.
    return max(1, min(int(cpu_count()), most, worth_starting, in_memory))


@contextmanager
def local_workers(count: int, *, renders: bool = True) -> Iterator[Workers]:
    """That many other processes. With 0, tasks run in this one."""
    if count == 0:
        yield Workers()
        return
    pool = _LocalPool(count, renders)
    try:
        yield pool
    finally:
        pool.close()


def cluster_workers(client: Any) -> Workers:
    return _Cluster(client)


def killed_its_worker(file: Path) -> str:
    """The failure to record for a file."""
    return (
        f"{file}: killed its worker, even when run alone. "
        "It is damaged, or too large for this machine's memory."
    )


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install iblrender's `cluster` extra.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there. Check the address."
        ) from error
    with client:
        yield client


def _largest_pixel_count(files: Sequence[Path]) -> int:
    def stored_bytes(file: Path) -> int:
        return os.path.getsize(file) if os.path.exists(file) else 0  # noqa: PTH110, PTH202

    spread = files[:: max(1, len(files) // _MEASURED_FILES)]
    measured = {*nlargest(_MEASURED_FILES, files, key=stored_bytes), *spread}
    return max(map(pixel_count, measured), default=0)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Until the block ends. A process that starts within it inherits the mask, and stays deaf."""
    handler = signal.getsignal(signal.SIGINT)
    can_mask = hasattr(signal, "pthread_sigmask")
    if not (can_mask and handler and threading.current_thread() is threading.main_thread()):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Now, since starting it lifts the mask.
    # The mask covers this thread alone, and Python runs the handler whichever thread is hit.
    pressed = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)


def _start(threads: int, renders: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    sys.stdout = sys.stderr  # The parent's results own stdout, and OpenEXR prints its warnings.
    if renders:
        from iblrender.engines import share_machine

        share_machine(threads)
