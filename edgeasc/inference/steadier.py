"""From scores that waver to an answer that holds."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.models import Steadying

LEAST_SPREAD = 1e-9

Verdict = list[float]
"""Each label's score for a pool, then how far its sound is known: over 0.5 for a taught one."""


def novelty(summaries: Floats, pool: Verdict, recent: Verdict) -> float:
    """How unlike the pool its newest audio is, from 0 to 2. `summaries` are of those two.

    It is the share of the scores that lies elsewhere, with "unknown" as one more label, plus the
    squared distance between the means as a share of itself and the pool's variance.
    """
    known, still_known = pool[-1], recent[-1]
    moved = abs(known - still_known)
    for old, new in zip(pool[:-1], recent, strict=False):
        moved += abs(known * old - still_known * new)
    width = summaries.shape[1] // 2
    step, deviation = summaries[1, :width] - summaries[0, :width], summaries[0, width:-1]
    distance, spread = float(np.vdot(step, step)), float(np.vdot(deviation, deviation))
    return moved / 2 + distance / (distance + spread + LEAST_SPREAD)


class Steadier:
    """The scene is the pool's top score, kept until another is well ahead, and the pool starts
    again once its newest audio has been unlike the rest for a few seconds.

    The answer is the position of a label, or one past the last for "unknown".
    """

    def __init__(self, steadying: Steadying, labels: int) -> None:
        self._steadying = steadying
        self.unknown = labels
        self.reset()

    def reset(self) -> None:
        self.answer = self.unknown
        self._evidence = 0.0

    def sees_change(self, novelty: float, seconds: float) -> bool:
        """Page's cumulative sum test, on the `novelty` of the last `seconds`."""
        evidence = max(self._evidence + (novelty - self._steadying.margin) * seconds, 0.0)
        changed = evidence >= self._steadying.patience
        self._evidence = 0.0 if changed else evidence
        return changed

    def follow(self, verdict: Verdict, *, changed: bool) -> None:
        """Take the verdict on the pool. After a change, the old answer has no advantage."""
        *scores, known = verdict
        keep, top = 1.0 if changed else self._steadying.keep, max(scores)
        if self.answer == self.unknown:
            if 1 - known < keep * known:
                self.answer = scores.index(top)
        elif known < keep * (1 - known):
            self.answer = self.unknown
        elif scores[self.answer] < keep * top:
            self.answer = scores.index(top)
