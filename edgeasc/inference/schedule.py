"""When a scene's pool is judged, and when silence hides or ends it. All of it is traceable."""

from typing import NamedTuple, Self

from edgeasc.inference.models import SceneModel
from edgeasc.inference.pool import pool_segments
from edgeasc.inference.traceable import Value, at_most, where
from edgeasc.timing import HOPS_PER_SECOND


class HopCounts(NamedTuple):
    """A model's pool and its `Steadying`, in hops."""

    pool: int
    recent: int
    settle: int
    hush: int
    forget: int

    @classmethod
    def of(cls, model: SceneModel) -> Self:
        steadying, pool = model.steadying, pool_segments(model.pool_seconds)
        return cls(
            pool=pool,
            recent=min(pool_segments(steadying.recent_seconds), pool),
            settle=min(pool_segments(steadying.settle_seconds), pool),
            hush=round(steadying.hush_seconds * HOPS_PER_SECOND),
            forget=min(round(steadying.forget_seconds * HOPS_PER_SECOND), pool + 1),
        )


class Turn(NamedTuple):
    """What one hop calls for."""

    hushed: Value
    """The scene is "silence"."""
    due: Value
    """The pool is judged."""
    afresh: Value
    """The pool starts again, after a long silence."""
    hops: Value
    """Since the last turn that was due, up to a pool's length."""
    sounding_hops: Value
    """Those of them that held sound."""


class Schedule:
    STATE = ("silent_hops", "run", "hops", "sounding_hops")

    def __init__(self, model: SceneModel) -> None:
        self._counts, self._every = HopCounts.of(model), model.classify_every
        self._longest_silence = max(self._counts.forget, self._counts.hush)
        self.reset()

    def reset(self) -> None:
        self.silent_hops = self._longest_silence
        self.run = self.hops = self.sounding_hops = 0

    def skip(self, hops: int) -> None:
        self.silent_hops += hops
        self.hops += hops

    def tick(self, sounding: Value) -> Turn:
        counts, every, silent = self._counts, self._every, self.silent_hops
        self.silent_hops = where(sounding, 0, at_most(silent + 1, self._longest_silence))
        # Each hop of a sound's first period is due, so that a short one is heard to its end.
        # After that, the count goes round the second period, whose first hop alone is due.
        self.run = where(sounding, where(self.run < 2 * every, self.run, every) + 1, 0)
        due = sounding & (self.run <= every + 1)
        hops, heard = at_most(self.hops + 1, counts.pool), self.sounding_hops + sounding
        self.hops, self.sounding_hops = where(due, 0, hops), where(due, 0, heard)
        return Turn(self.silent_hops >= counts.hush, due, silent >= counts.forget, hops, heard)
