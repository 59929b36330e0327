"""One connection to a project file, its transactions, and its failures in plain words.

The file uses a rollback journal, not WAL. It is therefore whole whenever no write is under way,
works on network drives, and any number of processes may write to it in turn. In exchange a long
read holds up writers, so large reads go in chunks.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, CursorResult, Executable, StaticPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from fewshot_studio.errors import ProjectError
from fewshot_studio.locations import cache_folder
from fewshot_studio.staging import sweep

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Ids = Sequence[int] | Ints
T = TypeVar("T")

BUSY_SECONDS = 30.0
_SETTINGS = (
    "trusted_schema = OFF",
    "synchronous = EXTRA",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "cache_size = -8192",
    "cache_spill = 4096",  # A write keeps readers out only once it has changed 64 MB.
)
_VARIABLES = 900  # Under the lowest limit that SQLite builds put on one statement.


@overload
def chunks(items: Ids, size: int = ...) -> Iterator[list[int]]: ...
@overload
def chunks(items: Sequence[T], size: int = ...) -> Iterator[list[T]]: ...
def chunks(items: Sequence[Any] | Ints, size: int = _VARIABLES) -> Iterator[list[Any]]:
    for start in range(0, len(items), size):
        part = items[start : start + size]
        yield part.tolist() if isinstance(part, np.ndarray) else list(part)


class Database:
    """Opens an existing SQLite file. Threads take turns; transactions nest."""

    def __init__(self, path: Path, *, foreign_keys: bool = True, named: Path | None = None) -> None:
        """`named` is the project's own path, where `path` is only a scratch file for it."""
        self.file, self.path = path, named or path
        self.lock = threading.RLock()
        self.rollbacks = 0
        """Rises with each failed write and each new connection. Both can leave a cache wrong."""
        self.on_commit: Callable[[int], object] = lambda rows: None
        """Called after each write, with how many rows it changed."""
        self.check: Callable[[], object] = lambda: None
        """Called around each write. It raises if the file is no longer the one that was read."""
        self._left: tuple[int, int] | None = None
        self._mode: str | None = None
        self._changes_before = 0
        self.closed = False
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where access is denied
            raise ProjectError(f"There is no project at {path}.")
        self._foreign_keys = foreign_keys
        self._scratch: TemporaryDirectory[str] | None = None
        self._copied: tuple[int, int] | None = None
        """The file's time and size when it was copied, if it can be read without a stand-in."""
        self._working_out: set[int] = set()
        with self._translated():
            self._connect()

    @property
    def is_stand_in(self) -> bool:
        return self._scratch is not None

    def copy_into(self, file: Path) -> None:
        self.run("VACUUM INTO CAST(? AS TEXT)", os.fsencode(file))

    def stand_in(self) -> None:
        """From now on, read a scratch copy in place of a read-only file. It refuses changes too."""
        sweep(folder := cache_folder("read-only"), "*")  # Killed workers leave theirs.
        scratch = TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
        self.copy_into(copy := Path(scratch.name, "copy"))
        self._scratch = scratch
        self._go_on_with(copy)
        self.run("PRAGMA query_only = ON")

    @contextmanager
    def working_out(self) -> Iterator[None]:
        """For writes that hold nobody's decision. A read-only project takes them in a stand-in."""
        thread = {threading.get_ident()} - self._working_out
        self._working_out |= thread
        try:
            yield
        finally:
            self._working_out -= thread

    def read(self) -> AbstractContextManager[Connection]:
        """A consistent view of the file. Keep it short."""
        return self._transaction("DEFERRED")

    def write(self) -> AbstractContextManager[Connection]:
        """All or nothing, and on disk when the outermost block ends."""
        return self._transaction("IMMEDIATE")

    def rows(self, query: Executable) -> Sequence[Any]:
        with self.read() as connection:
            return connection.execute(query).all()

    def value(self, query: Executable) -> Any:
        """The first cell of the answer, or None."""
        with self.read() as connection:
            return connection.scalar(query)

    def change(self, statement: Executable, values: Any = None) -> CursorResult[Any]:
        """A write of its own, or a part of the one under way. `values` are one row or a list."""
        with self.write() as connection:
            return connection.execute(statement, values)

    def run(self, statement: str, *values: object) -> list[Any]:
        """A statement that cannot be inside a transaction, or needs none."""
        with self.lock, self._translated():
            return self._raw.execute(statement, values).fetchall()

    def integers(self, columns: Sequence[str], source: str, *values: object) -> list[Ints]:
        """`SELECT columns FROM source`, in any order. Several times quicker than reading rows."""
        joined = ", ".join(f"group_concat({column})" for column in columns)
        [texts] = self.run(f"SELECT {joined} FROM {source}", *values)
        return [np.fromstring(text or "", np.int64, sep=",") for text in texts]

    def last_id(self, table: str) -> int:
        return int(self.run(f"SELECT coalesce(max(id), 0) FROM {table}")[0][0])

    @property
    def has_uncommitted(self) -> bool:
        return self._mode is not None and self._raw.total_changes != self._changes_before

    def version(self) -> tuple[int, int, int]:
        """Differs after any change to the file, by any process."""
        with self.lock, self._translated():
            self._leave_outdated_stand_in()
            return self.run("PRAGMA data_version")[0][0], self._raw.total_changes, self.rollbacks

    def is_busy(self) -> bool:
        """Whether a read would have to wait for another process's commit."""
        with self.lock, self._translated():
            self._raw.execute("PRAGMA busy_timeout = 0")
            try:
                self._raw.execute("PRAGMA data_version").fetchall()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                return True
            finally:
                self._raw.execute(f"PRAGMA busy_timeout = {round(BUSY_SECONDS * 1000)}")
            return False

    def is_writable(self) -> bool:
        """Found by trying, as permissions do not tell on every kind of drive."""
        with self.lock, self._translated():
            try:
                self._raw.execute("BEGIN")
                self._raw.execute("PRAGMA user_version = 0")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in _REFUSALS:
                    raise
                return False
            finally:
                self._raw.rollback()
            return True

    def follow_move(self) -> bool:
        """Go on with the file if it was renamed or moved while open. False if it is gone."""
        with self.lock, self._translated():
            if self._mode or _is_file(self.file, self._status):
                return True
            places = (each for each in _places(self.file.parent) if _is_file(each, self._status))
            if (found := next(places, None)) is None:
                return False
            # SQLite names its journal after the path, so it refuses to write under the old one.
            self.path = found
            self._go_on_with(found)
            return True

    def close(self) -> None:
        with self.lock:
            if not self.closed:
                self.closed = True
                self._connection.close()
                self._raw.close()
                if self._scratch:
                    self._scratch.cleanup()

    def _leave_outdated_stand_in(self) -> None:
        """The file's owner may still be changing it."""
        is_idle = self._copied and not (self._mode or self._working_out)
        if self._scratch and is_idle and _stamp(self.path) not in (None, self._copied):
            self._go_on_with(self.path)
            self._scratch.cleanup()
            self._scratch = None

    def _go_on_with(self, file: Path) -> None:
        old, self.file = (self._connection, self._raw), file
        self._connect()
        self.rollbacks += 1  # The new connection counts changes afresh, so caches must go.
        for each in old:
            each.close()

    def _connect(self) -> None:
        self._status = self.file.stat()
        raw = sqlite3.connect(
            self.file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            raw.execute(f"PRAGMA foreign_keys = {int(self._foreign_keys)}")
            for setting in _SETTINGS:
                raw.execute(f"PRAGMA {setting}")
        except sqlite3.Error:
            raw.close()
            raise
        engine = create_engine("sqlite://", creator=lambda: raw, poolclass=StaticPool)
        # Or Ctrl+C during a statement would close the only connection.
        event.listen(engine, "handle_error", lambda error: setattr(error, "is_disconnect", False))
        self._raw, self._connection = raw, engine.connect()

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[Connection]:
        is_write = mode == "IMMEDIATE"
        with self.lock, self._translated():
            if self._mode:
                assert self._mode == "IMMEDIATE" or not is_write, "a write inside a read"
                yield self._connection
                return
            if is_write and not self.follow_move():
                raise ProjectError(_GONE.format(self.path))
            self._leave_outdated_stand_in()
            may_stand_in = is_write and threading.get_ident() in self._working_out
            if may_stand_in and not self.is_writable():
                if not self._scratch:
                    self._copied = _stamp(self.path)
                    self.stand_in()
                self.run("PRAGMA query_only = OFF")
            if is_write and _stamp(self.file) != self._left:
                # SQLite would keep its cached pages of a file with equally many commits.
                self._raw.execute("PRAGMA shrink_memory")
            self._mode, self._changes_before = mode, self._raw.total_changes
            try:
                self._connection.exec_driver_sql(f"BEGIN {mode}")
                if is_write:
                    self.check()
                yield self._connection
                self._connection.commit()
            except BaseException:
                self.rollbacks += is_write
                self._connection.rollback()
                self._raw.rollback()
                raise
            finally:
                self._mode = None
                if self._scratch:
                    self._raw.execute("PRAGMA query_only = ON")
            if is_write:
                self._left = _stamp(self.file)
                with suppress(ProjectError):  # It also learns what the file now holds.
                    self.check()
                self.on_commit(self._raw.total_changes - self._changes_before)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self.closed:
            raise ProjectError(f"{self.path} is closed.")
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            problem = _PROBLEMS.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
            if problem is None:
                raise
            holder = _holder(self.path) if "{holder}" in problem else ""
            raise ProjectError(problem.format(self.path, holder=holder)) from error


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := path.stat()).st_mtime_ns, status.st_size
    return None


def _is_file(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), status)
    except OSError:
        return False


def _places(folder: Path) -> Iterator[Path]:
    """Where an open file may have gone: its folder, or anywhere that Linux tells of."""
    with suppress(OSError):
        yield from folder.iterdir()
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            yield descriptor.readlink()


def _holder(path: Path) -> str:
    """The other process that has a lock on the file, where the system tells (Linux does)."""
    with suppress(OSError):
        locks = [line.split()[-5:-2] for line in Path("/proc/locks").read_text().splitlines()]
        status = path.stat()
        file = f"{os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino}"
        for _, process, locked in sorted(locks, reverse=True):  # Writers first.
            if locked == file and process != str(os.getpid()):
                return f"Process {process} ({Path(f'/proc/{process}/comm').read_text().strip()})"
    return "Another window or command"


DAMAGED = "{} is damaged, and was left as it is. `fewshot-studio doctor` shows where backups are."
NOT_A_PROJECT = "{} is not a Few-Shot Studio project."
_READ_ONLY = "{} or its folder is read-only. Nothing was changed."
_GONE = (
    "{} was moved away or deleted while open, so nothing was changed. "
    "Close it, which makes a backup, and open it where it is now."
)
_REFUSALS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_CANTOPEN)
_PROBLEMS = {
    sqlite3.SQLITE_BUSY: "{holder} is holding {}. Try again when it has finished.",
    sqlite3.SQLITE_CANTOPEN: "{} cannot be opened or written. Check its folder's permissions.",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_FULL: "The disk is full, so {} was not changed. Free some space and try again.",
    sqlite3.SQLITE_IOERR: "The disk failed or is full, so {} was not changed.",
    sqlite3.SQLITE_NOTADB: NOT_A_PROJECT,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
}
