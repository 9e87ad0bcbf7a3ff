"""Running a scene model's channels into its pool, no sooner than the pool is read."""

from collections.abc import Iterable

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.front_end import FrontEnd, make_descriptor
from edgeasc.features.stream import MAX_BATCH, Hops
from edgeasc.inference.models import Channel
from edgeasc.inference.pool import Pool
from edgeasc.inference.sounding import SILENT, due

MAX_WAITING = 2 * MAX_BATCH


class _ChannelRunner:
    def __init__(self, channel: Channel, front_ends: list[FrontEnd], first_column: int) -> None:
        front_end = channel.front_end
        self._source = front_ends.index(front_end)
        self._describe = make_descriptor(channel.descriptor, front_end)
        self._graph = channel.graph
        self._every = channel.every
        self._columns = slice(first_column, first_column + channel.width)
        self._held = np.zeros((1, channel.width), np.float32)
        shape = (MAX_WAITING, front_end.frames_per_segment, front_end.width)
        self._segments = np.empty(shape, np.float32)
        self.kept = 0

    def keep(self, hops: Hops, ages: list[int]) -> None:
        """Copy the segments that this channel runs on."""
        for index in due(ages, self._every):
            self._segments[self.kept] = hops.segments[self._source][index]
            self.kept += 1

    def fill(self, rows: Floats, ages: list[int]) -> None:
        """Run on what was kept of the hops with `ages`, and write this channel's columns."""
        outputs = self._held
        if self.kept:
            computed = self._graph.run(self._describe(self._segments[: self.kept]))[0]
            latest = np.searchsorted(due(ages, self._every), np.arange(len(ages)), side="right")
            outputs = np.concatenate((self._held, computed))[latest]
        rows[:, self._columns] = outputs
        self._held = outputs[-1:]
        self.kept = 0


class PooledChannels:
    """Hops wait until the pool is read, and then go through each channel as one batch.

    A live stream finds the caches cold at every hop, so a few hops at once cost about as much as
    one.
    """

    def __init__(
        self, channels: Iterable[Channel], front_ends: list[FrontEnd], pool_seconds: float
    ) -> None:
        self._runners = []
        width = 0
        for channel in channels:
            self._runners.append(_ChannelRunner(channel, front_ends, width))
            width += channel.width
        self._pool = Pool(seconds=pool_seconds, width=width, most_hops=MAX_WAITING)
        self.reset()

    def reset(self) -> None:
        self._pool.reset()
        self._waiting: list[int] = []
        self._earlier = 0
        self._next_hop = 1
        for runner in self._runners:
            runner.kept = 0

    def push(self, hops: Hops, ages: list[int]) -> None:
        if hops.fresh or len(self._waiting) + len(ages) > MAX_WAITING:
            self._catch_up()
            self._pool.skip(hops.first - self._next_hop)
        self._next_hop = hops.first + len(ages)
        self._earlier = len(self._waiting)
        self._waiting += ages
        for runner in self._runners:
            runner.keep(hops, ages)

    def rows(self, index: int) -> Floats:
        """The pool's sounding segments, as it stood at hop `index` of the last push."""
        self._catch_up()
        return self._pool.rows(self._earlier + index)

    def _catch_up(self) -> None:
        if self._waiting:
            rows = self._pool.advance([age != SILENT for age in self._waiting])
            for runner in self._runners:
                runner.fill(rows, self._waiting)
            self._waiting = []
