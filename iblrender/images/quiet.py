"""Keep the decoders' own complaints off the terminal. Each failure is raised as one line instead.

OpenEXR and libpng write straight to the process's stderr, OpenEXR's binding prints to
sys.stdout, and none has a switch for it.
"""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from threading import Lock

_STDERR = 2
# Both streams belong to the whole process: two threads must not restore each other's.
_one_at_a_time = Lock()


@contextmanager
def quiet() -> Iterator[None]:
    with _one_at_a_time, Path(os.devnull).open("wb") as nowhere, redirect_stdout(io.StringIO()):
        saved = os.dup(_STDERR)
        try:
            os.dup2(nowhere.fileno(), _STDERR)
            yield
        finally:
            os.dup2(saved, _STDERR)
            os.close(saved)
