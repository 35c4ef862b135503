"""A run's SQLite file: results by content, and the table that the last command asked for."""

import hashlib
import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from iblrender.base.errors import InputError
from iblrender.base.locks import lacks_locks
from iblrender.base.progress import track
from iblrender.runs.folder import STORE_NAME
from iblrender.scoring.overview import FORMAT_VERSION

_APPLICATION_ID = 0x49424C52  # "IBLR"
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE files (path BLOB PRIMARY KEY, status TEXT, digest TEXT) WITHOUT ROWID;
    CREATE TABLE results (key TEXT PRIMARY KEY, record TEXT);
    CREATE TABLE finished (contents TEXT);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_UNREAD = "unread-"
_FILES_PER_BATCH = 64
_HASHING_THREADS = 4


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def digests(self, paths: Iterable[Path]) -> dict[Path, tuple[str, str]]:
        """Each file's status and a hash of its content, which is read only if the status is new."""
        known = {path: rest for path, *rest in self._db.execute("SELECT * FROM files")}
        found, stale = {}, []
        for path in paths:
            status, digest = known.get(os.fsencode(path), (None, None))
            if status == file_status(path):
                found[path] = (status, digest)
            else:
                stale.append(path)
        batches = [
            stale[at : at + _FILES_PER_BATCH] for at in range(0, len(stale), _FILES_PER_BATCH)
        ]
        with ThreadPoolExecutor(_HASHING_THREADS) as pool:
            for batch in track(batches, "Looking at new files"):
                found.update(zip(batch, pool.map(_status_and_digest, batch), strict=True))
                rows = [
                    (os.fsencode(path), *found[path])
                    for path in batch
                    if not found[path][1].startswith(_UNREAD)
                ]
                with self._db:
                    self._db.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
        return found

    def keys(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM results")}

    def record(self, key: str) -> Any:
        found = self._db.execute("SELECT record FROM results WHERE key = ?", (key,)).fetchone()
        return None if found is None else json.loads(found[0])

    def save(self, records: dict[str, Any]) -> None:
        rows = [(key, _text(record)) for key, record in records.items()]
        with self._db:
            self._db.executemany("REPLACE INTO results VALUES (?, ?)", rows)

    def finished(self) -> Any:
        """What `finish` stored, or None while the run is under way."""
        found = self._db.execute("SELECT contents FROM finished").fetchone()
        return None if found is None else json.loads(found[0])

    def finish(self, contents: Any) -> None:
        """None marks the run as under way."""
        with self._db:
            self._db.execute("DELETE FROM finished")
            if contents is not None:
                self._db.execute("INSERT INTO finished VALUES (?)", (_text(contents),))
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


@contextmanager
def open_store(folder: Path, *, writing: bool) -> Iterator[Store]:
    """Writing locks every other process out until the store is closed or its process dies."""
    path = folder / STORE_NAME
    try:
        if not path.is_file():
            _make_room(folder, writing)
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            if writing:
                connection.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;"
                )
            _check_format(connection, folder, writing)
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{folder}: {_explain(error, folder)}") from error
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: {error.strerror}. Finished scores are kept."
        ) from error


def _text(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value), allow_nan=False)


def file_status(path: Path) -> str:
    """Changes whenever the file or its sidecar does, even if a copy keeps the old time."""
    statuses = []
    for file in _with_sidecar(path):
        try:
            status = os.stat(file)  # noqa: PTH116 - thousands of calls; Path costs double
            statuses.append(f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")
        except (OSError, ValueError):
            statuses.append("")
    return " ".join(statuses)


def has_changed(path: str, status: str, digest: str) -> bool:
    return file_status(Path(path)) != status and _status_and_digest(Path(path))[1] != digest


def _with_sidecar(path: Path) -> tuple[str, str]:
    return str(path), os.path.splitext(path)[0] + ".meta.xml"  # noqa: PTH122


def _status_and_digest(path: Path) -> tuple[str, str]:
    status, parts = file_status(path), [path.suffix.lower()]
    for file in _with_sidecar(path):
        try:
            with Path(file).open("rb") as stream:
                parts.append(hashlib.file_digest(stream, "sha256").hexdigest())
        except (OSError, ValueError) as error:
            if file == str(path) or not isinstance(error, FileNotFoundError):
                # Reading the sky will say what is wrong. If it succeeds after all, its result
                # must be shared with no other file.
                return status, _UNREAD + uuid.uuid4().hex
            parts.append("")
    return status, hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]


def _make_room(folder: Path, writing: bool) -> None:
    if not writing:
        raise InputError(f"{folder}: is not a run. Name a folder that `iblrender compare` wrote.")
    # Listed once: a run that has just begun there shows its store, and then its lock will speak.
    held = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    if folder.is_file() or (held and STORE_NAME not in held):
        raise InputError(
            f"{folder}: exists and is not a run, so it is left alone. Give another --out."
        )
    folder.mkdir(parents=True, exist_ok=True)


def _check_format(connection: sqlite3.Connection, folder: Path, writing: bool) -> None:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if writing and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        connection.executescript(_SCHEMA)
    elif application != _APPLICATION_ID:
        raise InputError(f"{folder}: its {STORE_NAME} is not that of an iblrender run.")
    elif version > FORMAT_VERSION:
        raise InputError(f"{folder}: a newer iblrender wrote this run (format {version}). Upgrade.")


def _explain(error: sqlite3.DatabaseError, folder: Path) -> str:
    if lacks_locks(folder):  # SQLite takes that for a busy store, or for a failing disk
        return (
            "its file system has no locks, which a run needs. Keep the run on a local disk, "
            "or ask for locks there (Lustre's `flock` mount option, or NFS's lock service)."
        )
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "another iblrender is using this run. Wait for it, or give another --out."
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return (
            f"cannot be written ({error}). Free some space and run again: finished scores are kept."
        )
    return f"its {STORE_NAME} cannot be used ({error}). Give another --out."
