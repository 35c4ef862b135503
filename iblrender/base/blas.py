"""BLAS threads spin while they wait, which starves Dr.Jit's and other workers'."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy  # noqa: F401 - loads the BLAS that the controller looks for
from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """It also fixes the order of sums, so that results do not depend on the machine's cores."""
    # The controller's own `limit` surveys the libraries each time, which shows in a render's time.
    before = [(library, library.get_num_threads()) for library in _libraries()]
    for library, _ in before:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, threads in before:
            library.set_num_threads(threads)


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
