"""From scores that waver to an answer that holds. All of it is traceable."""

import numpy as np

from edgeasc.inference.models import SceneModel
from edgeasc.inference.schedule import HopCounts, Turn
from edgeasc.inference.traceable import Value, at_most, where
from edgeasc.timing import HOP_SECONDS

LEAST_SPREAD, LEAST_ODDS = 1e-9, 1e-30


def known(familiarity: Value, threshold: float) -> Value:
    """How far a sound is known: its odds are scaled so that `threshold` lies at 0.5."""
    taught = familiarity * (1 - threshold) + LEAST_ODDS
    return taught / (taught + (1 - familiarity) * threshold)


def novelty(summaries: Value, scores: Value, was_known: Value, is_known: Value) -> Value:
    """How unlike the pool its newest audio is, from 0 to 2. Each has a row of the arrays.

    It is the share of the scores that lies elsewhere, with "unknown" as one more label, plus the
    squared distance between the means as a share of itself and the pool's variance.
    """
    shifts = abs(scores[0] * was_known - scores[1] * is_known)
    width = summaries.shape[1] // 2
    step, deviation = summaries[1, :width] - summaries[0, :width], summaries[0, width:-1]
    distance, spread = step @ step, deviation @ deviation
    moved = np.add.reduce(shifts) + abs(was_known - is_known)
    return moved / 2 + distance / (distance + spread + LEAST_SPREAD)


class Steadier:
    """The scene is the pool's top score, kept until another is well ahead, and the pool starts
    again once its newest audio has been unlike the rest for a few seconds.
    """

    STATE = ("answer", "scores", "span", "evidence")

    def __init__(self, model: SceneModel) -> None:
        self._steadying, self._threshold = model.steadying, model.unknown_threshold
        self._counts = HopCounts.of(model)
        self.unknown = len(model.labels)
        self.reset()

    def reset(self) -> None:
        self.answer = self.unknown
        """The position of a label, or one past the last for "unknown"."""
        self.scores: Value = np.full(self.unknown, 1 / self.unknown)
        self.span = 0
        """How many hops the pool reached back when it was last judged."""
        self.evidence = 0.0

    def spans(self, turn: Turn, earlier: Value) -> tuple[Value, Value]:
        """Of the pool and of its newest audio at `turn`, given the pool's at the turn before."""
        span = where(turn.afresh, 1, at_most(earlier + turn.hops, self._counts.pool))
        return span, at_most(span, self._counts.recent)

    def judge(self, turn: Turn, summaries: Value, scores: Value, familiarity: Value) -> Value:
        """Take the classifier's two rows for `spans`, and say whether the scene has changed."""
        self.answer = where(turn.afresh, self.unknown, self.answer)
        # So little sound shows neither that it is known nor that it is not.
        settled, as_it_was = summaries[0, -1] >= self._counts.settle, self.answer < self.unknown
        was_known, is_known = (
            where(settled, known(familiarity[row], self._threshold), 1.0 * as_it_was)
            for row in range(2)
        )
        changed = self._sees_change(turn, novelty(summaries, scores, was_known, is_known))
        span, recent = self.spans(turn, self.span)
        self.span = where(changed, recent, span)
        self.scores = where(changed, scores[1], scores[0])
        # After a change, the old answer has no advantage.
        self._follow(where(changed, is_known, was_known), where(changed, 1, self._steadying.keep))
        return changed

    def _sees_change(self, turn: Turn, novelty: Value) -> Value:
        """Page's cumulative sum test."""
        excess = (novelty - self._steadying.margin) * turn.sounding_hops * HOP_SECONDS
        evidence = where(turn.afresh, 0.0, self.evidence) + excess
        evidence = where(evidence > 0, evidence, 0.0)
        changed = evidence >= self._steadying.patience
        self.evidence = where(changed, 0.0, evidence)
        return changed

    def _follow(self, is_known: Value, keep: Value) -> None:
        top, named = self.scores.argmax(), self.answer < self.unknown
        held = where(named, self.answer, top)
        label = where(self.scores[held] < keep * self.scores[top], top, held)
        names = where(named, is_known >= keep * (1 - is_known), 1 - is_known < keep * is_known)
        self.answer = where(names, label, self.unknown)
