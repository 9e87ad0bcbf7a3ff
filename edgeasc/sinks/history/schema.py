"""The history file, format version 2."""

import errno
import sqlite3
from pathlib import Path

from edgeasc.errors import EdgeascError

VERSION = 2
APPLICATION_ID = int.from_bytes(b"EASC")
DEFAULT_KEEP_DAYS = 400
QUARTER_MS, DAY_MS = 900_000, 86_400_000
_TEMPORARY_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)

# Times are Unix milliseconds. `totals` sums the spans by quarter hour, which keeps a year's report
# quick, and which adds up to whole hours and days in every time zone.
# Version 1 lacks only `trusted_day`, and sounds, so the same script migrates it.
CREATE = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS spans (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS spans_by_end ON spans (end_ms);
CREATE TABLE IF NOT EXISTS totals (
    quarter_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    PRIMARY KEY (quarter_ms, kind, label)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT OR IGNORE INTO settings VALUES ('keep_days', {DEFAULT_KEEP_DAYS});
INSERT OR IGNORE INTO settings
    SELECT 'trusted_day', max(end_ms) / {DAY_MS} FROM spans;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


def connect(path: Path, lock_wait_seconds: float = 5.0, mode: str = "rw") -> sqlite3.Connection:
    """Readers may write too, or they could neither roll back after a crash nor tidy the log."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=lock_wait_seconds, uri=True, check_same_thread=False)


def version(db: sqlite3.Connection, path: Path) -> int:
    """0 for an empty database. One that is not a history we know is refused."""
    owner, found, entries = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if entries and owner != APPLICATION_ID:
        raise EdgeascError(f"{path} is another program's database: name a different file")
    if found > VERSION:
        raise EdgeascError(f"{path} is a history of format {found}: upgrade edgeasc to open it")
    return found if entries else 0


def is_temporary(error: Exception) -> bool:
    """Whether the disk is full or the file locked, which may well pass."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _TEMPORARY_CODES


def refusal(path: Path | str, error: Exception) -> EdgeascError:
    if isinstance(error, EdgeascError):
        return error
    if is_temporary(error):
        remedy = "check for a full disk, or a program that has it locked"
    elif isinstance(error, OSError | sqlite3.OperationalError):
        remedy = "check that its folder exists, and that this user may write there and owns it"
    else:
        remedy = "it is damaged or not a history, so move it away or name a different file"
    cause = getattr(error, "strerror", error)
    return EdgeascError(f"cannot use the history {path} ({cause}): {remedy}")
