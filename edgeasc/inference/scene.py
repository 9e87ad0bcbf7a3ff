"""The head that names the scene."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.channels import PooledChannels
from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import Batch
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import SILENCE, UNKNOWN, SceneModel
from edgeasc.inference.pool import summarise
from edgeasc.inference.schedule import Schedule, Turn
from edgeasc.inference.sounding import SILENT, SoundCounter
from edgeasc.inference.steadier import Steadier

type Verdict = tuple[Floats, Floats, Floats]
"""The summaries, scores and familiarity of a pool and of its newest audio."""


class SceneHead:
    """Channels, then the pool, then the classifier, then the steadier."""

    def __init__(self, model: SceneModel) -> None:
        self._model = model
        self._answers = (*model.labels, UNKNOWN)
        self._counter = SoundCounter(model.silence_dbfs)
        self._channels = PooledChannels(model, model.pool_seconds)
        self._classifier = GraphRunner(model.classifier, results=2, usual=2)
        self._schedule, self._steadier = Schedule(model), Steadier(model)
        self.reset()

    def reset(self) -> None:
        labels = self._model.labels
        self._channels.reset()
        self._schedule.reset()
        self._steadier.reset()
        self._next_hop = 1
        self._scores = dict.fromkeys(labels, 1 / len(labels))
        self._branches = np.full(len(labels) - 1, 0.5, np.float32)

    def take_over(self, earlier: SceneHead) -> None:
        """Go on from the answer that `earlier` gave, if this model has it too."""
        self._next_hop = earlier._next_hop
        self._schedule.silent_hops = earlier._schedule.silent_hops
        if (answer := earlier._answers[earlier._steadier.answer]) in self._answers:
            self._steadier.answer = self._answers.index(answer)

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        ages = self._counter.push(batch)
        if batch.fresh:
            self._channels.skip(lost := batch.first - self._next_hop)
            self._schedule.skip(lost)
        self._channels.push(batch, ages)
        self._next_hop = batch.first + len(ages)
        turns = [self._schedule.tick(age != SILENT) for age in ages]
        ahead: list[Verdict] = []
        for index, decision in enumerate(decisions, start=batch.fresh):
            if (turn := turns[index]).due:
                verdict, *ahead = ahead or self._classify(turns, index)
                if self._judge(turn, verdict):
                    ahead = []
            decision.scene = SILENCE if turn.hushed else self._answers[self._steadier.answer]
            decision.scene_scores = self._scores.copy()
            if decision.detail:
                decision.detail.embedding = self._branches

    def _classify(self, turns: list[Turn], first: int) -> list[Verdict]:
        """For all turns that are due from `first` on, in one call. They hold until a change."""
        span = self._steadier.span
        pools: list[Floats] = []
        for index in range(first, len(turns)):
            if turns[index].due:
                span, recent = self._steadier.spans(turns[index], span)
                pools += self._channels.rows(index, span), self._channels.rows(index, recent)
        summaries = np.array([summarise(rows, self._model.weight_column) for rows in pools])
        scores, familiarity = self._classifier.run(summaries)
        pairs = (slice(row, row + 2) for row in range(0, len(pools), 2))
        return [(summaries[pair], scores[pair], familiarity[pair]) for pair in pairs]

    def _judge(self, turn: Turn, verdict: Verdict) -> bool:
        labels, changed = self._model.labels, self._steadier.judge(turn, *verdict)
        self._scores = dict(zip(labels, self._steadier.scores.tolist(), strict=True))
        self._branches = verdict[0][int(changed), : len(labels) - 1]
        return changed
