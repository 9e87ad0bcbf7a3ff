"""When a scene's pool is judged, and when silence hides or ends it. All of it is traceable."""

from typing import NamedTuple, Self

from edgeasc.inference.models import SceneModel
from edgeasc.inference.pool import MAX_POOL_SECONDS, pool_segments
from edgeasc.inference.traceable import Value, at_most, where
from edgeasc.timing import HOPS_PER_SECOND

LONGEST_SILENCE = MAX_POOL_SECONDS * HOPS_PER_SECOND
"""In hops. No model tells longer ones apart."""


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
    STATE = ("silent_hops", "phase", "unjudged_hops", "unjudged_sounding_hops")

    def __init__(self, model: SceneModel) -> None:
        self._counts, self._every = HopCounts.of(model), model.classify_every
        self.reset()

    def reset(self) -> None:
        self.silent_hops = LONGEST_SILENCE
        self.phase = self.unjudged_hops = self.unjudged_sounding_hops = 0

    def skip(self, hops: int) -> None:
        self.silent_hops += hops
        self.unjudged_hops += hops

    def tick(self, sounding: Value) -> Turn:
        counts, every, silent = self._counts, self._every, self.silent_hops
        self.silent_hops = where(sounding, 0, at_most(silent + 1, LONGEST_SILENCE))
        # Each hop of a sound's first period is due, so that a short one is heard to its end.
        # After that, the phase goes round the second period, whose first hop alone is due.
        self.phase = where(sounding, where(self.phase < 2 * every, self.phase, every) + 1, 0)
        due = sounding & (self.phase <= every + 1)
        hops = at_most(self.unjudged_hops + 1, counts.pool)
        heard = self.unjudged_sounding_hops + sounding
        self.unjudged_hops, self.unjudged_sounding_hops = where(due, 0, hops), where(due, 0, heard)
        return Turn(self.silent_hops >= counts.hush, due, silent >= counts.forget, hops, heard)
