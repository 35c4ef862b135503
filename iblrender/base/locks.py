"""Whether a file system can lock files. Lustre and NFS are often mounted without locks."""

import errno
import sys
from pathlib import Path
from tempfile import TemporaryFile

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def lacks_locks(folder: Path) -> bool:
    """False too if that cannot be told, as in a folder that cannot be written."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        # A file of its own: closing one would drop the locks that this process holds on it.
        with TemporaryFile(dir=folder) as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in _NO_LOCKS
    return False
