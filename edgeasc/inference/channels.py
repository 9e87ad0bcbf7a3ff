"""Running a scene model's channels into its pool, no sooner than the pool is read."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.stream import MAX_BATCH
from edgeasc.inference.extractor import EVERY_HOP, Batch, reader
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import Channel, SceneModel
from edgeasc.inference.pool import Pool
from edgeasc.inference.sounding import SILENT, due

MAX_WAITING = 2 * MAX_BATCH


class _ChannelRunner:
    def __init__(self, channel: Channel, first_column: int, read_every: int) -> None:
        self._read = reader(channel.features)
        usual = max(read_every // channel.every, 1)
        self._graph = channel.graph and GraphRunner(channel.graph, usual=usual)
        self._every = channel.every
        self._columns = slice(first_column, first_column + channel.width)
        self._held = np.zeros((1, channel.width), np.float32)
        self.kept: list[Floats] = []

    def keep(self, batch: Batch, ages: list[int]) -> None:
        """Copy the features of the segments that this channel runs on."""
        if self._every == 1 and SILENT not in ages:
            self.kept.append(self._read(batch, EVERY_HOP).copy())
        elif chosen := due(ages, self._every):
            self.kept.append(self._read(batch, chosen))

    def fill(self, rows: Floats, ages: list[int]) -> None:
        """Run on what was kept of the hops with `ages`, and write this channel's columns."""
        outputs = self._held
        if self.kept:
            outputs = np.concatenate(self.kept)
            if self._graph:
                outputs = self._graph.run(outputs)[0]
            if len(outputs) < len(ages):
                latest = np.searchsorted(due(ages, self._every), np.arange(len(ages)), "right")
                outputs = np.concatenate((self._held, outputs))[latest]
        rows[:, self._columns] = outputs
        self._held = outputs[-1:].copy()
        self.kept = []


class PooledChannels:
    """Hops wait until the pool is read, and then go through each channel as one batch.

    A live stream finds the caches cold at every hop, so a few hops at once cost about as much as
    one.
    """

    def __init__(self, model: SceneModel, pool_seconds: float) -> None:
        self._runners = []
        width = 0
        for channel in model.channels:
            self._runners.append(_ChannelRunner(channel, width, model.classify_every))
            width += channel.width
        self._pool = Pool(seconds=pool_seconds, width=width, most_hops=MAX_WAITING)
        self.reset()

    def reset(self) -> None:
        self._pool.reset()
        self._waiting: list[int] = []
        self._earlier = 0
        for runner in self._runners:
            runner.kept = []

    def skip(self, hops: int) -> None:
        self._catch_up()
        self._pool.skip(hops)

    def push(self, batch: Batch, ages: list[int]) -> None:
        if len(self._waiting) + len(ages) > MAX_WAITING:
            self._catch_up()
        self._earlier = len(self._waiting)
        self._waiting += ages
        for runner in self._runners:
            runner.keep(batch, ages)

    def rows(self, index: int, hops: int) -> Floats:
        """The sounding segments of the pool's last `hops`, as of hop `index` of the last push."""
        self._catch_up()
        return self._pool.rows(self._earlier + index, hops)

    def _catch_up(self) -> None:
        if self._waiting:
            rows = self._pool.advance([age != SILENT for age in self._waiting])
            for runner in self._runners:
                runner.fill(rows, self._waiting)
            self._waiting = []
