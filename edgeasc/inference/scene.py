"""The head that names the scene."""

from typing import NamedTuple, Self

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.channels import PooledChannels
from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import Batch
from edgeasc.inference.models import SILENCE, UNKNOWN, SceneModel
from edgeasc.inference.pool import pool_segments, summarise
from edgeasc.inference.sounding import SILENT, SoundCounter
from edgeasc.inference.steadier import Steadier, Verdict, novelty
from edgeasc.timing import HOP_SECONDS, HOPS_PER_SECOND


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


class SceneHead:
    """Channels, then the pool, then the classifier, then the steadier."""

    def __init__(self, model: SceneModel) -> None:
        self._model = model
        self._answers = (*model.labels, UNKNOWN)
        self._counts = HopCounts.of(model)
        self._counter = SoundCounter(model.silence_dbfs)
        self._channels = PooledChannels(model.channels, model.pool_seconds)
        self._steadier = Steadier(model.steadying, len(model.labels))
        self.reset()

    def reset(self) -> None:
        labels = self._model.labels
        self._channels.reset()
        self._steadier.reset()
        self._next_hop = self._pool_start = 1
        self._silent_hops = max(self._counts.forget, self._counts.hush)
        self._unjudged_hops = 0
        self._scores = dict.fromkeys(labels, 1 / len(labels))
        self._branches = np.full(len(labels) - 1, 0.5, np.float32)

    def take_over(self, earlier: "SceneHead") -> None:
        """Go on from the answer that `earlier` gave, if this model has it too."""
        self._next_hop, self._silent_hops = earlier._next_hop, earlier._silent_hops
        if (answer := earlier._answers[earlier._steadier.answer]) in self._answers:
            self._steadier.answer = self._answers.index(answer)

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        ages, every = self._counter.push(batch), self._model.classify_every
        if batch.fresh:
            lost = batch.first - self._next_hop
            self._channels.skip(lost)
            self._silent_hops += lost + 1
        self._channels.push(batch, ages)
        self._next_hop = batch.first + len(ages)
        for index, decision in enumerate(decisions, start=batch.fresh):
            if (age := ages[index]) == SILENT:
                self._silent_hops += 1
            else:
                if self._silent_hops >= self._counts.forget:
                    self._pool_start = batch.first + index
                    self._steadier.reset()
                self._silent_hops = 0
                self._unjudged_hops += 1
                # A sound that is shorter than the classifier's period is still heard to its end.
                if age % every == 0 or age < every:
                    self._judge(index, batch.first + index)
            hushed = self._silent_hops >= self._counts.hush
            decision.scene = SILENCE if hushed else self._answers[self._steadier.answer]
            decision.scene_scores = self._scores.copy()
            if decision.detail:
                decision.detail.embedding = self._branches

    def _judge(self, index: int, hop: int) -> None:
        labels, steadier = self._model.labels, self._steadier
        span = hop + 1 - self._pool_start
        pools = [self._channels.rows(index, n) for n in (span, min(span, self._counts.recent))]
        summaries = np.array([summarise(rows, self._model.weight_column) for rows in pools])
        judged = verdicts(self._model, summaries)
        if len(pools[0]) < self._counts.settle:
            # So little sound shows neither that it is known nor that it is not.
            judged[0][-1] = judged[1][-1] = float(steadier.answer != steadier.unknown)
        changed = steadier.sees_change(
            novelty(summaries, *judged), self._unjudged_hops * HOP_SECONDS
        )
        self._unjudged_hops = 0
        if changed:
            self._pool_start = max(self._pool_start, hop + 1 - self._counts.recent)
        steadier.follow(judged[changed], changed=changed)
        self._scores = dict(zip(labels, judged[changed], strict=False))
        self._branches = summaries[int(changed), : len(labels) - 1]


def verdicts(model: SceneModel, summaries: Floats) -> list[Verdict]:
    """The familiarity's odds are scaled so that the model's threshold lies at 0.5."""
    scores, familiarity = model.classifier.run(summaries)
    threshold, rows = model.unknown_threshold, scores.tolist()
    for verdict, familiar in zip(rows, familiarity.tolist(), strict=True):
        taught, untaught = (1 - threshold) * familiar, threshold * (1 - familiar)
        verdict.append(taught / (taught + untaught) if untaught else 1.0)
    return rows
