"""Drop Dr.Jit's known notes from `sys.stderr`, and let everything else through at once."""

import threading
from typing import Any, TextIO


class StderrFilter:
    """A stream that passes on all but the messages that begin with one of `starts`."""

    def __init__(self, stream: TextIO, starts: tuple[str, ...]) -> None:
        self._stream, self._starts = stream, starts
        self._dropping: set[int] = set()  # threads whose dropped message has not ended yet

    def write(self, text: str) -> int:
        thread = threading.get_ident()
        if text.startswith(self._starts):
            self._dropping.add(thread)
        elif thread in self._dropping and text == "\n":
            self._dropping.remove(thread)
        else:
            return self._stream.write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
