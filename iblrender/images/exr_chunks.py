"""Tell whether an EXR file was cut short. OpenEXR prints when it finds that out by itself."""

import os
import struct
from collections.abc import Sequence
from typing import BinaryIO

_VERSION_START = 4  # after the magic number
_MULTIPART_FLAG = 0x1000


def is_cut_short(stream: BinaryIO, tiled: Sequence[bool]) -> bool:
    """Whether the last chunk of pixels ends beyond the file. `tiled` has a flag for each part."""
    size = stream.seek(0, os.SEEK_END)
    stream.seek(_VERSION_START)
    try:
        has_parts = bool(_number(stream, "<I") & _MULTIPART_FLAG)
        for _ in tiled:
            while _name(stream):
                _name(stream)  # the attribute's type
                stream.seek(_number(stream, "<I"), os.SEEK_CUR)
        stream.seek(has_parts, os.SEEK_CUR)  # an empty header ends the list
        # The table of the chunks' offsets runs up to the first chunk.
        first, last = size, 0
        while stream.tell() < first:
            offset = _number(stream, "<Q")
            first, last = min(first, offset), max(last, offset)
        if first == 0 or last >= size:
            return True
        stream.seek(last)
        part = _number(stream, "<I") if has_parts else 0
        stream.seek(16 if tiled[part] else 4, os.SEEK_CUR)  # the chunk's place in the image
        return _number(stream, "<I") + stream.tell() > size
    except (struct.error, IndexError):
        return True


def _name(stream: BinaryIO) -> bytes:
    return b"".join(iter(lambda: stream.read(1).strip(b"\0"), b""))


def _number(stream: BinaryIO, code: str) -> int:
    number: int = struct.unpack(code, stream.read(struct.calcsize(code)))[0]
    return number
