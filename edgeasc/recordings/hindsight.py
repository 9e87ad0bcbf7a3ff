"""Scene spans that start where the change happened, and not where a live engine would notice it."""

from itertools import pairwise

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.models import UNKNOWN
from edgeasc.recordings.clips import ClipHead
from edgeasc.recordings.segmentation import best_path, change_points
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.spans import SCENE
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS

# Scenes are placed this many segments at a time, and the newest wait for the next round.
ROUND_SEGMENTS, WAITING_SEGMENTS = 1440, 240
SHORTEST_PART, LONGEST_PART = 4, 48
# A change of scene must win this much, in seconds times the log of the ratio of scores.
CHANGE_COST = 12.0
LEAST_SCORE = 0.05


class HindsightHead(ClipHead):
    """Cuts the segments into parts, at every change and then some, and names runs of parts."""

    def reset(self) -> None:
        super().reset()
        self._spans: list[ScoredSpan] = []
        self._rows: list[Floats] = []
        self._ends: list[int] = []
        self._state: int | None = None

    def take_segments(self, hops: list[int], rows: Floats) -> None:
        self._rows.append(rows.copy())
        self._ends += hops
        if len(self._ends) >= ROUND_SEGMENTS:
            self._place(leave=WAITING_SEGMENTS)

    def spans(self) -> list[ScoredSpan]:
        """At the end of the recording. Silence and gaps lie between them."""
        if self._ends:
            self._place(leave=0)
        return self._spans

    def _place(self, *, leave: int) -> None:
        rows, ends = np.concatenate(self._rows), np.array(self._ends) * HOP_SECONDS
        steadying, column = self.model.steadying, self.model.weight_column
        earlier = self._spans[-1].end if self._spans else ends[0]
        pauses = np.diff(ends, prepend=earlier) - SEGMENT_SECONDS
        edges = sorted({0, *np.flatnonzero(pauses >= steadying.hush_seconds).tolist(), len(rows)})
        longest = max(min(LONGEST_PART, self._counts.pool), 2 * SHORTEST_PART)
        edges = change_points(rows, edges, shortest=SHORTEST_PART, longest=longest)
        judged = self.judge([rows[start:end] for start, end in pairwise(edges)])
        scores, known = judged[:, :-1], judged[:, -1:]
        beliefs = np.hstack((known * scores / scores.max(axis=1, keepdims=True), 1 - known))
        weights = np.ones(len(rows), np.float32) if column is None else rows[:, column]
        seconds = np.add.reduceat(weights, edges[:-1])[:, None] * HOP_SECONDS
        costs = CHANGE_COST * (pauses[edges[:-1]] < steadying.forget_seconds)
        path = best_path(seconds * np.log(beliefs + LEAST_SCORE), costs.tolist(), self._state)
        names, shown = (*self.model.labels, UNKNOWN), np.hstack((scores, 1 - known)).tolist()
        done = 0
        for (start, end), state, part in zip(pairwise(edges), path, shown, strict=True):
            if end > len(rows) - leave:
                break
            times = float(ends[start]) - SEGMENT_SECONDS, float(ends[end - 1])
            self._add(ScoredSpan(SCENE, names[state], *times, part[state]))
            self._state, done = state, end
        self._rows, self._ends = [rows[done:]], self._ends[done:]

    def _add(self, span: ScoredSpan) -> None:
        last = self._spans[-1] if self._spans else None
        if last and span.start - last.end < self.model.steadying.hush_seconds:
            if last.label == span.label:
                last.absorb(span)
                return
            last.end = span.start
        self._spans.append(span)
