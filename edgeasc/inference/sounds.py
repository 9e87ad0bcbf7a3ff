"""The head that says which sounds are on."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.features.ring import Ring
from edgeasc.features.stream import MAX_BATCH
from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import EVERY_HOP, Batch, reader
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import Sound, SoundModel
from edgeasc.inference.sounding import mean_square
from edgeasc.inference.traceable import Value, at_most, where
from edgeasc.timing import HOPS_PER_SECOND

# Longer than the pauses of a smoke alarm, which a noise gate turns into silence.
SILENT_HOPS_TO_END = 8


def hops_on(left: Value, score: Value, threshold: Value, release: Value, hold: Value) -> Value:
    """For how many hops from this one a sound is on if it is not heard again. It is traceable.

    `left` is the answer at the hop before, and `hold` is that for a sound that is heard.
    """
    return where(score >= where(left > 0, release, threshold), hold, left - (left > 0))


def silent_hops(earlier: Value, silent: Value) -> Value:
    """How long silence has lasted, up to `SILENT_HOPS_TO_END`. It is traceable."""
    return where(silent, at_most(earlier + 1, SILENT_HOPS_TO_END), 0)


class SoundSwitches:
    """From each hop's probabilities to scores, and to the sounds that are on. See `Sound`."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        spans = np.array([sound.average_hops for sound in sounds])
        ages = np.arange(spans.max())[::-1, None]
        self.weights = ((ages < spans) / spans).astype(np.float32)
        """(hops, sounds): each recent hop's share in a score, the newest last."""
        self.rules = [
            (x.threshold, x.release * x.threshold, int(x.hold_seconds * HOPS_PER_SECOND) + 1)
            for x in sounds
        ]
        """Each sound's last arguments to `hops_on`."""
        self._lowest = min(sound.threshold for sound in sounds)
        self._recent = Ring(window=len(ages), step=1, most_rows=MAX_BATCH, row=(len(sounds),))
        self.held: dict[int, int] = {}
        """`hops_on` of each sound that is on."""

    def reset(self) -> None:
        self._recent.reset()
        self.held = {}

    def push(self, probabilities: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The scores of any number of hops, and whether each sound is on: both (hops, sounds)."""
        scores: Floats = np.empty(probabilities.shape, np.float32)
        for start in range(0, len(scores), MAX_BATCH):
            part = slice(start, start + MAX_BATCH)
            scores[part] = self.average(probabilities[part])
        on = np.zeros(scores.shape, bool)
        for hop, row in enumerate(scores.tolist()):
            on[hop, self.switch(row)] = True
        return scores, on

    def average(self, probabilities: Floats) -> Floats:
        """The scores of one batch."""
        return np.vecdot(self._recent.push(probabilities).mT, self.weights.T)

    def switch(self, scores: list[float]) -> list[int]:
        """Take one hop's scores, and return the positions of the sounds that are on."""
        if not self.held and max(scores) < self._lowest:
            return []
        held, self.held = self.held, {}
        for sound, score in enumerate(scores):
            may_be_on = score >= self._lowest or sound in held
            if may_be_on and (hops := hops_on(held.get(sound, 0), score, *self.rules[sound])):
                self.held[sound] = hops
        return list(self.held)


class SoundHead:
    """Reports the `chosen` sounds. A hop under the silence floor has probabilities of 0."""

    def __init__(self, model: SoundModel, chosen: Collection[str]) -> None:
        self._embeddings, self._floor = reader(model.encoder), mean_square(model.silence_dbfs)
        self._columns = np.flatnonzero([label in chosen for label in model.labels])
        self._labels = [model.labels[column] for column in self._columns]
        self._switches = SoundSwitches([model.sounds[column] for column in self._columns])
        self._runner = GraphRunner(model.graph)
        self._silent_hops = 0

    def reset(self) -> None:
        self._switches.reset()
        self._silent_hops = 0

    def take_over(self, earlier: SoundHead) -> None:
        """Keep on what `earlier` has on, until this head's averages have filled."""
        on = {earlier._labels[sound] for sound in earlier._switches.held}
        self._switches.held = {
            sound: self._switches.rules[sound][-1] + len(self._switches.weights)
            for sound, label in enumerate(self._labels)
            if label in on
        }

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        if batch.fresh:
            self.reset()
        probabilities = self._runner.run(self._embeddings(batch, EVERY_HOP))[0][batch.fresh :]
        if len(self._columns) < probabilities.shape[1]:
            probabilities = probabilities[:, self._columns]
        silent = [power < self._floor for power in batch.power[batch.fresh :]]
        if any(silent):
            probabilities[silent] = 0
        rows = self._switches.average(probabilities).tolist()
        for decision, scores, is_silent in zip(decisions, rows, silent, strict=True):
            self._silent_hops = silent_hops(self._silent_hops, is_silent)
            decision.sound_scores = dict(zip(self._labels, scores, strict=True))
            if self._silent_hops >= SILENT_HOPS_TO_END:
                self._switches.held = {}
            elif on := self._switches.switch(scores):
                decision.sounds = tuple(self._labels[sound] for sound in on)
