"""A history opened for writing: private, undamaged, and with one writer at a time."""

import fcntl
import os
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc.files import create_private
from edgeasc.sinks.history import schema

LOCK_WAIT_SECONDS = 0.25


class HistoryFile:
    def __init__(self, path: Path) -> None:
        self._path = path = Path(os.path.realpath(path))
        self._log, self._index, self._lock = (
            Path(f"{path}-{suffix}") for suffix in ("wal", "shm", "lock")
        )
        with ExitStack() as stack:
            self._take_lock(stack)
            create_private(path)  # SQLite gives its side files the same mode.
            outdated = self._check() < schema.VERSION
            if outdated:
                for each in (path, self._log, self._index):
                    with suppress(OSError):  # It is absent, or on a card that has no permissions.
                        each.chmod(0o600)
            self.db = stack.enter_context(closing(schema.connect(path, LOCK_WAIT_SECONDS)))
            # Each write appends a few small pages to the log. Only a checkpoint waits for the card.
            self.db.executescript(
                "PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                + (schema.CREATE if outdated else "SELECT * FROM settings")
            )
            self._inodes = self._find_inodes()
            self._stack = stack.pop_all()

    @property
    def moved(self) -> bool:
        """Whether it, or a side file, was deleted or renamed, so that nobody sees our writes."""
        return self._find_inodes() != self._inodes

    def snapshot(self) -> sqlite3.Connection:
        """A connection of its own, so that a long query never holds up a write."""
        db = schema.connect(self._path, LOCK_WAIT_SECONDS)
        db.executescript("BEGIN; SELECT * FROM settings")  # The first read fixes what it sees.
        return db

    def close(self) -> None:
        # A renamed file must take its log along. Any other is left to open in a read-only folder.
        tidy = "wal_checkpoint(TRUNCATE)" if self.moved else "journal_mode = DELETE"
        with self._stack, suppress(sqlite3.Error):
            self.db.executescript(f"PRAGMA busy_timeout = 0; PRAGMA {tidy}")

    def _take_lock(self, stack: ExitStack) -> None:
        # Not the database itself, where a second lock would disturb SQLite's own.
        lock = os.open(self._lock, os.O_RDWR | os.O_CREAT, 0o600)
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeascError(
                f"another edgeasc is writing the history {self._path}: "
                "stop it, or give each a file of its own"
            ) from None

        @stack.callback
        def remove_if_ours() -> None:
            with suppress(OSError):
                if os.path.samestat(os.fstat(lock), self._lock.stat()):
                    self._lock.unlink()

    def _check(self) -> int:
        """Read every page without changing one, and return the format's version."""
        mode = "ro" if self._log.exists() else "rw"  # A writer would merge the log as it closed.
        with closing(schema.connect(self._path, LOCK_WAIT_SECONDS, mode)) as db:
            version = schema.version(db, self._path)
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails SQLite's check")
        return version

    def _find_inodes(self) -> list[int]:
        with suppress(OSError):
            return [each.stat().st_ino for each in (self._path, self._log, self._index, self._lock)]
        return []


class HistoryInMemory:
    """Stands in for a file, for a page that is served without `--history`."""

    moved = False

    def __init__(self) -> None:
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        self.db.executescript(schema.CREATE)

    def snapshot(self) -> sqlite3.Connection:
        self.db.backup(db := sqlite3.connect(":memory:"))
        return db

    def close(self) -> None:
        self.db.close()
