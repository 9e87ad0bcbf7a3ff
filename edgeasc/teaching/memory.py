"""The last hour of segment vectors. They stay in memory unless a user names them."""

import time
from typing import NamedTuple

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.timing import HOP_SECONDS, HOPS_PER_SECOND

HELD_SECONDS = 3600
ROOM_HOPS = 240
# Between a browser's idea of the device's clock and the clock itself.
SLACK_SECONDS = 5.0
# A stretch may age this far past the hour while its name is typed.
OVERHANG_SECONDS = 120


class Stretch(NamedTuple):
    """The hops of a stretch that are not silent, and a sample of the rest of the hour."""

    embedding: Floats
    level_dbfs: Floats
    time: np.ndarray
    """The end of each segment, in Unix seconds."""
    room_embedding: Floats
    room_level_dbfs: Floats


class VectorMemory:
    """A ring of one encoder's vectors."""

    def __init__(self, width: int) -> None:
        hops = HELD_SECONDS * HOPS_PER_SECOND
        self._embedding = np.zeros((hops, width), np.float16)
        self._level_dbfs = np.zeros(hops, np.float32)
        self._time = np.zeros(hops)
        self._count = 0

    def push(self, vector: Floats, level_dbfs: float, when: float) -> None:
        row = self._count % len(self._time)
        self._embedding[row], self._level_dbfs[row], self._time[row] = vector, level_dbfs, when
        self._count += 1

    def stretch(self, start: float, end: float, *, shortest: float, silence_dbfs: float) -> Stretch:
        """The segments whose middles lie in the range, which must sound for `shortest` seconds."""
        rows = self._rows()
        middles = self._time[rows] - HOP_SECONDS
        inside = (start <= middles) & (middles < end)
        sounding = self._level_dbfs[rows] >= silence_dbfs
        if not inside.any() and end <= middles[0]:
            raise EdgeascError(
                "that stretch is no longer held: only the last hour is, and not across a restart"
            )
        if (heard := inside.sum() * HOP_SECONDS) < shortest:
            raise EdgeascError(
                f"only {heard:g} s of that stretch was heard, which is too short: "
                f"choose at least {shortest:g} s in which the input was there"
            )
        if (inside & sounding).sum() * HOP_SECONDS < shortest:
            raise EdgeascError(
                f"that stretch is silent (under {silence_dbfs:g} dBFS): choose one with at least "
                f"{shortest:g} s of sound, or check that the microphone is not muted"
            )
        chosen, rest = rows[inside & sounding], rows[~inside & sounding]
        room = rest[:: len(rest) // ROOM_HOPS + 1]
        return Stretch(
            self._embedding[chosen],
            self._level_dbfs[chosen],
            self._time[chosen],
            self._embedding[room],
            self._level_dbfs[room],
        )

    def levels(self, start: float, end: float, bins: int) -> list[int | None]:
        """The highest level in each equal part of the range, or None where nothing is held."""
        rows = self._rows()
        places = np.floor((self._time[rows] - HOP_SECONDS - start) * bins / (end - start))
        inside = (places >= 0) & (places < bins)
        highest = np.full(bins, -np.inf)
        np.maximum.at(highest, places[inside].astype(int), self._level_dbfs[rows[inside]])
        return [round(level) if level > -np.inf else None for level in highest.tolist()]

    def _rows(self) -> np.ndarray:
        """Those in use, oldest first."""
        return np.arange(max(self._count - len(self._time), 0), self._count) % len(self._time)


def check_range(start: float, end: float, shortest: float) -> None:
    """Refuse a range that no memory could hold."""
    now = time.time()
    if end <= start:
        raise EdgeascError("'start' must be earlier than 'end'")
    if end > now + SLACK_SECONDS:
        raise EdgeascError(
            f"that stretch ends in the future: times are Unix seconds, and it is now {now:.0f}"
        )
    if start < now - HELD_SECONDS - OVERHANG_SECONDS:
        raise EdgeascError(
            "that stretch is no longer held: only the last hour is. "
            f"Times are Unix seconds, and it is now {now:.0f}"
        )
    if end - start < shortest:
        raise EdgeascError(f"that stretch is too short: choose at least {shortest:g} s")
