"""The recent segments that a scene is judged on."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.ring import Ring
from edgeasc.inference.traceable import Value
from edgeasc.timing import HOPS_PER_SECOND, SEGMENT_SECONDS

MAX_POOL_SECONDS = 600


def pool_segments(seconds: float) -> int:
    """How many segments lie inside `seconds` of audio."""
    if not SEGMENT_SECONDS <= seconds <= MAX_POOL_SECONDS:
        raise EdgeascError(
            f"a pool of {seconds} s is not supported: use {SEGMENT_SECONDS} to {MAX_POOL_SECONDS}"
        )
    return round(seconds * HOPS_PER_SECOND) - 1


def moments(rows: Value, weights: Value) -> tuple[Value, Value]:
    """The weighted mean and deviation of each column. It is traceable."""
    shares = weights / np.add.reduce(weights)
    mean = shares @ rows
    spread = rows - mean
    spread *= spread
    return mean, np.sqrt(shares @ spread)


def summarise(rows: Floats, weight_column: int | None = None) -> Floats:
    """The sounding segments of one pool, (n, width), as their `moments` and n.

    Nothing is carried from call to call, so nothing can drift.
    """
    count, width = rows.shape
    weights = np.ones(count, np.float32) if weight_column is None else rows[:, weight_column]
    summary = np.empty(2 * width + 1, np.float32)
    summary[:width], summary[width:-1] = moments(rows, weights)
    summary[-1] = count
    return summary


class Pool:
    """One row a hop, forgotten by age. Silent and lost hops age it, and are left out of it."""

    def __init__(self, *, seconds: float, width: int, most_hops: int) -> None:
        self._length = pool_segments(seconds)
        self._rows = Ring(window=self._length, step=1, most_rows=most_hops, row=(width,))
        self._heard = Ring(window=self._length, step=1, most_rows=most_hops)

    def reset(self) -> None:
        self._heard.reset()

    def skip(self, hops: int) -> None:
        for _ in range(min(hops, self._length)):
            self.advance([False])

    def advance(self, sounding: list[bool]) -> Floats:
        """Add hops, and return their rows to fill: (hops, width)."""
        room, self._heard_windows = self._heard.advance(len(sounding))
        room[:] = sounding
        room, self._row_windows = self._rows.advance(len(sounding))
        return room

    def rows(self, index: int, hops: int) -> Floats:
        """The sounding segments of its last `hops`, as of hop `index` of the last advance."""
        rows, heard = self._row_windows[index, -hops:], self._heard_windows[index, -hops:]
        return rows if np.count_nonzero(heard) == len(heard) else rows[heard > 0]
