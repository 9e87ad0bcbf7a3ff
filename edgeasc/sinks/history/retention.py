"""Which days of a history are old enough to delete, when the clock may be wrong."""

import sqlite3

from edgeasc.sinks.history.schema import DAY_MS

MOST_TRUSTED_STEP_DAYS = 2
MAX_DELETED_AT_ONCE = 10_000


def first_day_to_keep(db: sqlite3.Connection, today: int, keep_days: int | None) -> int:
    """Days count from 1970, in UTC. It stores `keep_days`, for later runs that give none.

    Only days that hold data count toward the limit, so a clock that leaps ahead deletes nothing.
    With `keep_days`, so do all days up to the last that the clock reached without a leap.
    """
    settings = dict(db.execute("SELECT name, value FROM settings"))
    days, trusted = keep_days or settings["keep_days"], settings["trusted_day"]
    if trusted is None or today - trusted <= MOST_TRUSTED_STEP_DAYS:
        trusted = today
    db.executemany(
        "REPLACE INTO settings VALUES (?, ?)", {"keep_days": days, "trusted_day": trusted}.items()
    )
    oldest = db.execute(
        "SELECT DISTINCT quarter_ms / ? FROM totals WHERE quarter_ms < ?"
        " ORDER BY quarter_ms DESC LIMIT 1 OFFSET ?",
        (DAY_MS, today * DAY_MS, days),
    ).fetchone()
    return max(oldest[0] if oldest else 0, min(today, trusted) - days if keep_days else 0)


def delete_before(db: sqlite3.Connection, day: int) -> None:
    db.execute("DELETE FROM totals WHERE quarter_ms < ?", (day * DAY_MS,))
    db.execute(
        "DELETE FROM spans WHERE id IN (SELECT id FROM spans WHERE end_ms <= ? LIMIT ?)",
        (day * DAY_MS, MAX_DELETED_AT_ONCE),
    )
