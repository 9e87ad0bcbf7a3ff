"""Which segments hold sound, and how long they have done so."""

import math
from typing import Protocol

from edgeasc.inference.traceable import Value

SILENCE_DBFS = -90.0
LOWEST_DBFS = -120.0
SILENT = -1


class Levels(Protocol):
    """Consecutive hops, as in `Hops`."""

    @property
    def power(self) -> list[float]: ...
    @property
    def fresh(self) -> bool: ...


def mean_square(level_dbfs: float) -> float:
    return 10 ** (level_dbfs / 10)


def dbfs(power: float) -> float:
    """A mean square in decibels under that of a full-scale square wave."""
    return max(10 * math.log10(power), LOWEST_DBFS) if power > 0 else LOWEST_DBFS


class SoundCounter:
    """Gives each segment its *age*: how many sounding ones directly precede it, or `SILENT`.

    Work that need not run on every segment runs where the age is a multiple of its period.
    """

    STATE = ("last_power",)

    def __init__(self, silence_dbfs: float = SILENCE_DBFS) -> None:
        self._floor = mean_square(silence_dbfs)
        self._age = SILENT
        self.last_power = 0.0

    def sounding(self, power: Value, *, whole: Value) -> Value:
        """Whether the segment that the next hop ends holds sound. It is traceable."""
        earlier, self.last_power = self.last_power, power
        return whole & (power + earlier >= 2 * self._floor)

    def push(self, hops: Levels) -> list[int]:
        ages, whole = [], not hops.fresh
        for power in hops.power:
            self._age = self._age + 1 if self.sounding(power, whole=whole) else SILENT
            ages.append(self._age)
            whole = True
        return ages


def due(ages: list[int], every: int) -> list[int]:
    """The positions in `ages` at which work with a period of `every` segments runs."""
    return [index for index, age in enumerate(ages) if age != SILENT and age % every == 0]
