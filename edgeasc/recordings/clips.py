"""One scene for a whole clip, as both `classify` and `evaluate` give it."""

from typing import NamedTuple

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.stream import MAX_BATCH
from edgeasc.inference.channels import PooledChannels
from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import Batch
from edgeasc.inference.models import SILENCE, UNKNOWN, SceneModel
from edgeasc.inference.pool import summarise
from edgeasc.inference.schedule import HopCounts, Schedule
from edgeasc.inference.sounding import SILENT, SoundCounter
from edgeasc.inference.steadier import known
from edgeasc.timing import HOP_SECONDS


class ClipScore(NamedTuple):
    scene: str
    """A label, or "unknown" if most of the sound is."""
    scores: dict[str, float]
    """The mean over consecutive pools, each weighted by the sound that is new in it."""


class ClipHead:
    """An engine's head that fills in no decision, and gives a `score` at the end."""

    def __init__(self, model: SceneModel) -> None:
        self.model = model
        self._counts, self._schedule = HopCounts.of(model), Schedule(model)
        self._counter = SoundCounter(model.silence_dbfs)
        whole_batch = (MAX_BATCH + 1) * HOP_SECONDS
        self._channels = PooledChannels(model, max(model.pool_seconds, whole_batch))
        self.reset()

    def reset(self) -> None:
        self._channels.reset()
        self._schedule.reset()
        self._next_hop = 1
        self._sums, self._hops = np.zeros(len(self.model.labels) + 1), 0
        self._pool: Floats | None = None
        self._pool_number = self._new_hops = 0

    def take_over(self, earlier: object) -> None:
        """A clip is judged by one model."""

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        ages = self._counter.push(batch)
        if batch.fresh:
            self._channels.skip(batch.first - self._next_hop)
        self._channels.push(batch, ages)
        self._next_hop = batch.first + len(ages)
        turns = [self._schedule.tick(age != SILENT) for age in ages]
        sounding = [index for index, age in enumerate(ages) if age != SILENT]
        for index in sounding:
            if (
                number := (batch.first + index - 1) // (self._counts.pool + 1)
            ) != self._pool_number:
                self._close_pool()
            self._pool_number, self._new_hops = number, self._new_hops + 1
            # A pool ends at the last hop at which a live engine would judge it.
            if turns[index].due or self._pool is None:
                self._pool = self._channels.rows(index, self._counts.pool)
        if sounding and self._pool is not None:
            self._pool = self._pool.copy()  # The next batch writes over it.
            rows = self._channels.rows(len(ages) - 1, len(ages))
            self.take_segments([batch.first + index for index in sounding], rows)

    def take_segments(self, hops: list[int], rows: Floats) -> None:
        """For subclasses: the hops at which a batch's sounding segments end, and their rows."""

    def score(self) -> ClipScore | None:
        """None if all was silent."""
        self._close_pool()
        if not self._hops:
            return None
        *means, known = (self._sums / self._hops).tolist()
        scores = dict(zip(self.model.labels, means, strict=True))
        return ClipScore(UNKNOWN if known < 0.5 else max(scores, key=scores.__getitem__), scores)

    def judge(self, pools: list[Floats]) -> Floats:
        """For each pool, each label's score and then how far the sound is known at all."""
        summaries = np.array([summarise(rows, self.model.weight_column) for rows in pools])
        scores, familiarity = self.model.classifier.run(summaries)
        judged = np.column_stack((scores, known(familiarity, self.model.unknown_threshold)))
        # So little sound does not show that it is unknown.
        judged[[len(rows) < self._counts.settle for rows in pools], -1] = 0.5
        return judged

    def _close_pool(self) -> None:
        if self._pool is not None:
            *scores, known = self.judge([self._pool])[0].tolist()
            self._sums += self._new_hops * np.array([*scores, known >= 0.5])
            self._hops += self._new_hops
        self._pool, self._new_hops = None, 0


def is_silent(decision: Decision, silence_dbfs: float) -> bool:
    """A model may also have been taught a label of that name."""
    taught = SILENCE in decision.scene_scores and decision.level_dbfs >= silence_dbfs
    return decision.scene == SILENCE and not taught
