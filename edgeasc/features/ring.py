"""A preallocated buffer that turns a stream of rows into overlapping windows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeasc.arrays import Floats


class Ring:
    """Keeps the last `window - step` rows, so that every `step` new ones complete a window.

    Instead of wrapping around, it moves that history back to the start now and then, which keeps
    each window a contiguous view.
    """

    def __init__(
        self, *, window: int, step: int, most_rows: int, row: tuple[int, ...] = ()
    ) -> None:
        self._history = window - step
        self._step = step
        self._rows = np.zeros((2 * self._history + most_rows, *row), np.float32)
        self._windows = np.moveaxis(sliding_window_view(self._rows, window, axis=0), -1, 1)
        self._start = 0

    def reset(self) -> None:
        """Make the history zeros."""
        self._start = 0
        self._rows[: self._history] = 0

    def advance(self, count: int) -> tuple[Floats, Floats]:
        """Make room for `count` rows, a multiple of `step`.

        Returns the rows to fill, (count, *row), and the windows that they complete,
        (count / step, window, *row). Both are views, valid until the next call.
        """
        start, history = self._start, self._history
        if start >= history:
            self._rows[:history] = self._rows[start : start + history]
            start = 0
        end = self._start = start + count
        return self._rows[start + history : end + history], self._windows[start : end : self._step]

    def push(self, rows: Floats) -> Floats:
        """Append `rows` and return the windows that they complete."""
        room, windows = self.advance(len(rows))
        room[...] = rows
        return windows
