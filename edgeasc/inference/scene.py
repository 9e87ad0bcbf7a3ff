"""Running a scene model on a stream of hops."""

from typing import NamedTuple

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.front_end import FrontEnd
from edgeasc.features.stream import Hops
from edgeasc.inference.channels import PooledChannels
from edgeasc.inference.models import SceneModel
from edgeasc.inference.pool import find_cut, summarise
from edgeasc.inference.sounding import SILENT
from edgeasc.inference.steadier import Steadier


class _Summarised(NamedTuple):
    summaries: list[Floats]
    """Of the whole pool, then of what follows its cut, if it has one."""
    cut_strength: float


class SceneTracker:
    """Channels, then the pool, then the classifier, then the steadier."""

    def __init__(self, model: SceneModel, front_ends: list[FrontEnd], pool_seconds: float) -> None:
        self._model = model
        self._pool_seconds = pool_seconds
        self._channels = PooledChannels(model.channels, front_ends, pool_seconds)
        self.reset()

    def reset(self) -> None:
        self._channels.reset()
        self._next_hop = 1
        self._steadier = Steadier(self._pool_seconds)
        self._scores = dict.fromkeys(self._model.labels, 1 / len(self._model.labels))
        self._embedding = np.full(len(self._model.labels) - 1, 0.5, np.float32)

    def push(self, hops: Hops, ages: list[int]) -> list[tuple[str, dict[str, float], Floats]]:
        """For each whole segment: the answer, the scores, and the pooled label-tree embedding."""
        labels, every = self._model.labels, self._model.classify_every
        self._channels.push(hops, ages)
        if hops.fresh:
            self._steadier.pause(hops.first + 1 - self._next_hop)
        self._next_hop = hops.first + len(ages)
        # A sound that is shorter than the classifier's period is still heard to its end.
        pools = {
            index: self._summarise(self._channels.rows(index))
            for index, age in enumerate(ages)
            if age != SILENT and (age % every == 0 or age < every)
        }
        if pools:
            batch = np.array([each for pool in pools.values() for each in pool.summaries])
            scores, familiarity = self._model.classifier.run(batch)
            verdicts = zip(scores.tolist(), familiarity.tolist(), strict=True)

        answers = []
        for index in range(hops.fresh, len(ages)):
            if pool := pools.get(index):
                values, familiar = next(verdicts)
                self._scores = latest = dict(zip(labels, values, strict=True))
                self._embedding = pool.summaries[0][: len(labels) - 1]
                if pool.cut_strength:
                    values, familiar = next(verdicts)
                    latest = dict(zip(labels, values, strict=True))
                self._steadier.judge(latest, familiar, pool.cut_strength)
            scene = self._steadier.silent() if ages[index] == SILENT else self._steadier.sounding()
            answers.append((scene, self._scores.copy(), self._embedding))
        return answers

    def _summarise(self, rows: Floats) -> _Summarised:
        weight_column, cut_columns = self._model.weight_column, self._model.cut_columns
        whole = summarise(rows, weight_column)
        if cut_columns:
            cut, strength = find_cut(rows, whole, slice(*cut_columns), weight_column)
            if strength:
                return _Summarised([whole, summarise(rows[cut:], weight_column)], strength)
        return _Summarised([whole], 0.0)
