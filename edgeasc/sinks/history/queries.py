"""Questions to a history, which the command and the web API share. Times are Unix seconds."""

import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from edgeasc.errors import EdgeascError
from edgeasc.sinks.history import schema
from edgeasc.sinks.history.schema import QUARTER_MS
from edgeasc.spans import SCENE, SOUND, Span

PERIODS = ("quarter", "hour", "day")
END_OF_TIME = 2.0**38
MAX_SPANS = 20_000
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}


@dataclass
class Period:
    start: str
    """Local time in ISO 8601: a date for a day, and otherwise a time with its UTC offset."""
    speech_ms: int = 0
    scene_ms: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    sound_ms: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def to_json(self) -> dict[str, Any]:
        sounds = {label: ms / 1000 for label, ms in self.sound_ms.items()}
        return {
            "start": self.start,
            "heard_seconds": sum(self.scene_ms.values()) / 1000,
            "speech_seconds": self.speech_ms / 1000,
            "scene_seconds": {label: ms / 1000 for label, ms in self.scene_ms.items()},
            **({"sound_seconds": sounds} if sounds else {}),
        }


def parse_time(text: str) -> float:
    """An age such as `36h`, or an ISO 8601 date or time, which is local unless it says not."""
    text = text.strip()
    # A capital M is left out, because it often means months.
    if age := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdwHDW])", text):
        return time.time() - float(age[1]) * _UNIT_SECONDS[age[2].lower()]
    if text.lower() in _DAYS_AGO:
        text = str(date.today() - timedelta(_DAYS_AGO[text.lower()]))
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError, OverflowError:
        raise EdgeascError(
            f"{text[:40]!r} is not a time: write 2026-03-01, 2026-03-01T14:00, today, "
            "yesterday, or an age such as 90m (minutes), 24h, 7d or 4w"
        ) from None


def parse_range(since: str | None, until: str | None) -> tuple[float, float]:
    start, end = parse_time(since) if since else 0.0, parse_time(until) if until else END_OF_TIME
    if start >= end:
        raise EdgeascError("'since' must be earlier than 'until', which is itself left out")
    return start, end


@contextmanager
def open_history(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(schema.connect(path)) as db:
            if not schema.version(db, path):
                raise EdgeascError(f"{path} is empty: fill it with edgeasc listen --history")
            yield db
    except sqlite3.Error as error:
        raise schema.refusal(path, error) from error


def totals(
    db: sqlite3.Connection, by: str, since: float, until: float, *, most: int | None = None
) -> list[Period]:
    """The periods in which something was heard. The limits widen to whole quarter hours."""
    rows = db.execute(
        "SELECT quarter_ms, kind, label, duration_ms FROM totals"
        " WHERE quarter_ms > ? AND quarter_ms < ? ORDER BY quarter_ms",
        (since * 1000 - QUARTER_MS, until * 1000),
    )
    periods: dict[tuple[int, ...], Period] = {}
    for quarter_ms, entries in groupby(rows, itemgetter(0)):
        local = time.localtime(quarter_ms // 1000)
        # The offset tells apart the two hours that share a name when summer time ends.
        key = local[:3] if by == "day" else (*local[: 4 if by == "hour" else 5], local.tm_gmtoff)
        if (period := periods.get(key)) is None:
            if len(periods) == most:
                raise EdgeascError(f"that is over {most} {by}s: ask for a shorter time")
            period = periods[key] = Period(_period_start(quarter_ms // 1000, by))
        for _, kind, label, duration_ms in entries:
            if kind == SCENE:
                period.scene_ms[label] += duration_ms
            elif kind == SOUND:
                period.sound_ms[label] += duration_ms
            else:
                period.speech_ms += duration_ms
    return list(periods.values())


def spans(db: sqlite3.Connection, since: float, until: float) -> list[Span]:
    """The spans that reach into the range, in the order in which they ended."""
    rows = db.execute(
        "SELECT kind, label, start_ms / 1e3, end_ms / 1e3 FROM spans"
        " WHERE end_ms > ? AND start_ms < ? ORDER BY end_ms LIMIT ?",
        (since * 1000, until * 1000, MAX_SPANS + 1),
    ).fetchall()
    if len(rows) > MAX_SPANS:
        raise EdgeascError(f"that is over {MAX_SPANS} spans: ask for a shorter time")
    return [Span(*row) for row in rows]


def heard(db: sqlite3.Connection, since_ms: int) -> list[tuple[int, int]]:
    """The unbroken stretches of audio that end after `since_ms`, in order, in milliseconds."""
    stretches: list[tuple[int, int]] = []
    query = "SELECT start_ms, end_ms FROM spans WHERE end_ms > ? AND kind = ? ORDER BY end_ms"
    for start, end in db.execute(query, (since_ms, SCENE)):
        while stretches and start <= stretches[-1][1]:
            start = min(start, stretches.pop()[0])
        stretches.append((start, end))
    return stretches


def _period_start(seconds: int, by: str) -> str:
    local = datetime.fromtimestamp(seconds).astimezone()
    if by == "day":
        return local.date().isoformat()
    return (local.replace(minute=0) if by == "hour" else local).isoformat(timespec="minutes")
