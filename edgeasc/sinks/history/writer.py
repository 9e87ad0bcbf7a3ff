"""Spans into rows, and into the totals of the quarter hours that they touch."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

from edgeasc.sinks.history.schema import QUARTER_MS
from edgeasc.spans import SCENE, Span


class SpanWriter:
    """Stores what is new of spans that grow, except in time that the history `held` before."""

    def __init__(self) -> None:
        self.held: list[tuple[int, int]] = []
        self.left_out_ms = 0
        self._rows: dict[Span, int | None] = {}
        self._ends: dict[Span, int] = {}

    def written_ms(self, span: Span) -> int:
        """The moment up to which `span` is stored."""
        return self._ends.get(span, round(span.start * 1000))

    def write(self, db: sqlite3.Connection, spans: Iterable[Span], growing: list[Span]) -> None:
        """Store all of `spans` or none. Only the `growing` ones may come again."""
        rows, ends, left_out = self._rows.copy(), self._ends.copy(), 0
        with db:
            for span in spans:
                start, end = self.written_ms(span), round(span.end * 1000)
                parts = list(_outside(self.held, start, end))
                row = rows.pop(span, None)
                for part in parts:
                    row = _store(db, span, *part, row if part[0] == start else None)
                if start == end or (parts and parts[-1][1] == end):
                    rows[span] = row
                ends[span] = end
                if span.kind == SCENE:
                    left_out += end - start - sum(b - a for a, b in parts)
        self._rows = {span: rows.get(span) for span in growing}
        self._ends = {span: ends[span] for span in growing if span in ends}
        self.left_out_ms += left_out

    def forget_rows(self) -> None:
        """The file is another, so growing spans go on in new rows."""
        self._rows = {}


def _outside(held: list[tuple[int, int]], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The parts of `start` to `end` that none of the ordered stretches covers."""
    for index in range(bisect_right(held, start, key=itemgetter(1)), len(held)):
        if held[index][0] >= end:
            break
        if start < held[index][0]:
            yield start, held[index][0]
        start = held[index][1]
    if start < end:
        yield start, end


def _store(db: sqlite3.Connection, span: Span, start: int, end: int, row: int | None) -> int | None:
    """Store a part of `span`, in a new row or by lengthening `row`. Return its row."""
    if row is None:
        values = (span.kind, span.label, start, end)
        row = db.execute("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
    else:
        db.execute("UPDATE spans SET end_ms = ? WHERE id = ?", (end, row))
    for quarter in range(start - start % QUARTER_MS, end, QUARTER_MS):
        db.execute(
            "INSERT INTO totals VALUES (?, ?, ?, ?) ON CONFLICT (quarter_ms, kind, label)"
            " DO UPDATE SET duration_ms = duration_ms + excluded.duration_ms",
            (quarter, span.kind, span.label, min(end, quarter + QUARTER_MS) - max(start, quarter)),
        )
    return row
