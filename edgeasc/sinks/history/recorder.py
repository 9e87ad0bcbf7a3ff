"""The sink that writes a history."""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc.events import Event
from edgeasc.faults import Faults
from edgeasc.sinks.history import queries, retention, schema
from edgeasc.sinks.history.file import HistoryFile, HistoryInMemory
from edgeasc.sinks.history.schema import DAY_MS
from edgeasc.sinks.history.writer import SpanWriter
from edgeasc.sinks.span_tracker import SpanTracker
from edgeasc.spans import Span
from edgeasc.text import duration_text

IN_MEMORY = ":memory:"
WRITE_SECONDS = 8.0
MAX_UNWRITTEN_SPANS = 20_000
LONGEST_PAUSE_MS = 3_600_000
_FAILURES = (sqlite3.Error, OSError, EdgeascError)


class Recorder:
    """Writes in one transaction every few seconds. What a full disk refuses is kept for later.

    `origin` is the Unix time at which a recording began. Any of its time that the history holds
    already is left out. A recording without one is filed from now, after others of its kind.
    """

    def __init__(
        self,
        path: Path | str,
        faults: Faults | None = None,
        *,
        keep_days: int | None = None,
        origin: float | None = None,
    ) -> None:
        # A day allows for the time zone of the recorder's clock.
        if origin is not None and origin > time.time() + 86_400:
            raise EdgeascError("the recording's start is in the future: check it, and the clock")
        self._path, self._keep_days, self._origin = path, keep_days, origin
        self._faults = faults or Faults()
        self._faults.watch("history")
        self._file: HistoryFile | HistoryInMemory | None = None
        self._unwritten: dict[Span, None] = {}
        self._writer = SpanWriter()
        self._next_write = self._next_write_t = 0.0
        self._today = self._first_day = 0
        self._failure: EdgeascError | None = None
        self._lock = threading.Lock()
        try:
            self._open()
        except _FAILURES as error:
            if not schema.is_temporary(error):
                raise schema.refusal(path, error) from error
            self._report(error)
        start = self._first_free_moment() if origin is None else origin
        self._tracker = SpanTracker(start, follow_clock=origin is None)

    def send(self, events: list[Event]) -> None:
        with self._lock:
            self._unwritten |= dict.fromkeys(self._tracker.push(events))
            crowded = len(self._unwritten) > MAX_UNWRITTEN_SPANS
            # Audio outruns the clock in a replay, and when the daemon catches up.
            outrun = self._tracker.t >= self._next_write_t and not self._failure
            if crowded or outrun or time.monotonic() >= self._next_write:
                self._write()
            if len(self._unwritten) > MAX_UNWRITTEN_SPANS:
                self._unwritten = dict.fromkeys([*self._unwritten][MAX_UNWRITTEN_SPANS // 10 :])

    def close(self) -> None:
        with self._lock:
            self._write()
            if self._file:
                self._file.close()
                self._file = None
        if self._writer.left_out_ms >= 1000:
            repeated = duration_text(self._writer.left_out_ms / 1000)
            news = f"the history {self._path} held {repeated} of this time already"
            self._faults.announce(f"{news}, and keeps what it had for it")
        if self._unwritten:
            raise EdgeascError(f"the history lacks the end of this run: {self._failure}")

    def totals(
        self, by: str, since: float, until: float, *, most: int | None = None
    ) -> list[queries.Period]:
        """For any thread. It writes first, so that `edgeasc history` gives the same answer."""
        with self._lock:
            if not self._failure:
                self._write()
            db = self._snapshot()
        with closing(db):
            return queries.totals(db, by, since, until, most=most)

    def spans(self, since: float, until: float) -> list[Span]:
        """For any thread. What is not yet written of a span comes last, as a span of its own."""
        with self._lock:
            db = self._snapshot()
            parts = [
                Span(span.kind, span.label, self._writer.written_ms(span) / 1000, span.end)
                for span in self._unwritten
            ]
        with closing(db):
            stored = queries.spans(db, since, until)
        return stored + [part for part in parts if part.end > since and part.start < until]

    def _snapshot(self) -> sqlite3.Connection:
        if self._file and self._file.moved:
            self._write()
        if self._file:
            return self._file.snapshot()
        with closing(HistoryInMemory()) as empty:
            return empty.snapshot()

    def _open(self) -> None:
        file = HistoryInMemory() if self._path == IN_MEMORY else HistoryFile(Path(self._path))
        try:
            with file.db as db:
                self._set_day(db)
                if self._origin is not None:
                    if self._origin * 1000 < self._first_day * DAY_MS:
                        raise EdgeascError(
                            "the recording is older than the history keeps: raise --history-days"
                        )
                    self._writer.held = queries.heard(db, round(self._origin * 1000))
        except BaseException:
            file.close()
            raise
        self._file = file

    def _first_free_moment(self) -> float:
        moment = round(time.time() * 1000)
        for start, end in queries.heard(self._file.db, moment) if self._file else ():
            if start < moment + LONGEST_PAUSE_MS:
                moment = end
        return moment / 1000

    def _write(self) -> None:
        if self._file and self._file.moved:
            self._file.close()
            self._file = None
            self._writer.forget_rows()
            self._faults.announce(f"the history {self._path} was deleted or moved: starting anew")
        elif not self._unwritten:
            return
        self._next_write = time.monotonic() + WRITE_SECONDS
        self._next_write_t = self._tracker.t + WRITE_SECONDS
        try:
            if not self._file:
                self._open()
            assert self._file
            with self._file.db as db:
                if _today() != self._today:
                    self._set_day(db)
                retention.delete_before(db, self._first_day)
                self._writer.write(db, self._unwritten, self._tracker.open)
        except _FAILURES as error:
            self._report(error)
            return
        if self._failure:
            self._failure = None
            self._faults.clear("history", f"the history {self._path} is being written again")
        self._unwritten = {}

    def _set_day(self, db: sqlite3.Connection) -> None:
        today = _today()
        self._today, self._first_day = (
            today,
            retention.first_day_to_keep(db, today, self._keep_days),
        )

    def _report(self, error: Exception) -> None:
        self._failure = schema.refusal(self._path, error)
        self._faults.report(
            "history", f"{self._failure}. Decisions go on, and recent spans are held for later"
        )


def _today() -> int:
    return int(time.time() * 1000) // DAY_MS
