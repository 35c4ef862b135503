"""BLAS threads spin while they wait, which starves Dr.Jit's and other workers'."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy  # noqa: F401 - loads the BLAS that the controller looks for
from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[Any]:
    """It also fixes the order of sums, so that results do not depend on the machine's cores."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


_controller = cache(ThreadpoolController)
