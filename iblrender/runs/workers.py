"""Where jobs run: in this process, in a pool of local ones, or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from iblrender.base.errors import IblrenderError, InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Starting a worker costs as much as this many skies, and in one process Mitsuba uses every core.
_SKIES_PER_WORKER = 32
_MOST_WORKERS = 16  # each holds its own traced scenes, about 0.6 GB
_MOST_WORKERS_ON_ONE_GPU = 2  # each holds a CUDA context too
_IDLE_SECONDS = 10  # after which a worker ends by itself, as it must if its parent was killed


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: Callable[[], int] = lambda: 1
    death: type[Exception] = BrokenExecutor

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        if self.executor is None:
            return function(*arguments)
        with self._surviving():
            return self.executor.submit(function, *arguments).result()

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results as they finish. Only a few tasks wait at a time, so memory stays flat."""
        if self.executor is None:
            yield from map(function, tasks)
            return
        waiting = iter(tasks)
        running: set[Future[Result]] = set()
        with self._surviving():
            while True:
                for task in islice(waiting, max(0, 2 * self.count() + 1 - len(running))):
                    running.add(self.executor.submit(function, task))
                if not running:
                    return
                done, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except self.death as error:
            raise IblrenderError(
                "A worker died, most likely for lack of memory. Finished scores are kept: "
                "run the command again, with fewer or larger workers."
            ) from error


def default_worker_count(skies: int, variant: str) -> int:
    from loky import cpu_count  # heeds affinity and container limits

    most = _MOST_WORKERS_ON_ONE_GPU if variant == "cuda" else _MOST_WORKERS
    return max(1, min(int(cpu_count()), most, skies // _SKIES_PER_WORKER))


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    if count == 1:
        yield Workers()
        return
    # Unlike multiprocessing, loky neither forks Dr.Jit nor runs the user's script again.
    from loky import ProcessPoolExecutor, cpu_count

    threads = max(1, cpu_count() // count)
    pool = ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=_start, initargs=(threads,)
    )
    try:
        yield Workers(pool, lambda: count)
    finally:
        pool.shutdown(kill_workers=True)


def cluster_workers(client: Any) -> Workers:
    """Dask runs a lost worker's jobs again by itself."""
    from distributed import KilledWorker

    executor = client.get_executor(pure=False)
    return Workers(executor, lambda: sum(client.nthreads().values()), KilledWorker)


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


def _start(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    from iblrender.engines import set_thread_count

    set_thread_count(threads)
