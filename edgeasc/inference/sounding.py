"""Which segments hold sound, and how long they have done so."""

import math
from typing import Protocol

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

    def __init__(self, silence_dbfs: float = SILENCE_DBFS) -> None:
        self.floor = mean_square(silence_dbfs)
        self._age = SILENT
        self._last_power = 0.0

    def push(self, hops: Levels) -> list[int]:
        return self.count(hops.power, fresh=hops.fresh)

    def count(self, powers: list[float], *, fresh: bool) -> list[int]:
        ages = []
        for index, power in enumerate(powers):
            whole = index > 0 or not fresh
            sounding = whole and power + self._last_power >= 2 * self.floor
            self._age = self._age + 1 if sounding else SILENT
            self._last_power = power
            ages.append(self._age)
        return ages


def due(ages: list[int], every: int) -> list[int]:
    """The positions in `ages` at which work with a period of `every` segments runs."""
    return [index for index, age in enumerate(ages) if age != SILENT and age % every == 0]
