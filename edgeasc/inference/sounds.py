"""The head that says which sounds are on."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.features.ring import Ring
from edgeasc.features.stream import MAX_BATCH
from edgeasc.inference.decision import Decision
from edgeasc.inference.extractor import Batch
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import Sound, SoundModel
from edgeasc.inference.sounding import mean_square
from edgeasc.timing import HOPS_PER_SECOND

# Longer than the pauses of a smoke alarm, which a noise gate turns into silence.
SILENT_HOPS_TO_END = 8


class SoundSwitches:
    """From each hop's probabilities to scores, and to the sounds that are on. See `Sound`."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        spans = np.array([sound.average_hops for sound in sounds])
        ages = np.arange(spans.max())[::-1, None]
        self.weights = ((ages < spans) / spans).astype(np.float32)
        """(hops, sounds): each recent hop's share in a score, the newest last."""
        self.thresholds = [sound.threshold for sound in sounds]
        self.releases = [sound.release * sound.threshold for sound in sounds]
        self.hold_hops = [int(sound.hold_seconds * HOPS_PER_SECOND) for sound in sounds]
        self._lowest = min(self.thresholds)
        self._recent = Ring(window=len(ages), step=1, most_rows=MAX_BATCH, row=(len(sounds),))
        self.held: dict[int, int] = {}
        """For each sound that is on, the hops for which it stays so without being heard again."""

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
        return np.add.reduce(self._recent.push(probabilities) * self.weights, axis=1)

    def switch(self, scores: list[float]) -> list[int]:
        """Take one hop's scores, and return the positions of the sounds that are on."""
        if not self.held and max(scores) < self._lowest:
            return []
        held, self.held = self.held, {}
        for sound, score in enumerate(scores):
            if score >= (self.releases if sound in held else self.thresholds)[sound]:
                self.held[sound] = self.hold_hops[sound]
            elif held.get(sound):
                self.held[sound] = held[sound] - 1
        return list(self.held)


class SoundHead:
    """Reports the `chosen` sounds. A hop under the silence floor has probabilities of 0."""

    def __init__(self, model: SoundModel, chosen: Collection[str]) -> None:
        self._encoder, self._floor = model.encoder, mean_square(model.silence_dbfs)
        self._columns = np.flatnonzero([label in chosen for label in model.labels])
        self._labels = [model.labels[column] for column in self._columns]
        self._switches = SoundSwitches([model.sounds[column] for column in self._columns])
        self._runner = GraphRunner(model.graph)
        self._silent_hops = 0

    def reset(self) -> None:
        self._switches.reset()
        self._silent_hops = 0

    def take_over(self, earlier: "SoundHead") -> None:
        """Keep on what `earlier` has on, until this head's averages have filled."""
        on = {earlier._labels[sound] for sound in earlier._switches.held}
        self._switches.held = {
            sound: self._switches.hold_hops[sound] + len(self._switches.weights)
            for sound, label in enumerate(self._labels)
            if label in on
        }

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        if batch.fresh:
            self.reset()
        probabilities = self._runner.run(batch.encoded[self._encoder][0])[0][batch.fresh :]
        if len(self._columns) < probabilities.shape[1]:
            probabilities = probabilities[:, self._columns]
        silent = [power < self._floor for power in batch.power[batch.fresh :]]
        if any(silent):
            probabilities[silent] = 0
        rows = self._switches.average(probabilities).tolist()
        for decision, scores, is_silent in zip(decisions, rows, silent, strict=True):
            self._silent_hops = self._silent_hops + 1 if is_silent else 0
            decision.sound_scores = dict(zip(self._labels, scores, strict=True))
            if self._silent_hops >= SILENT_HOPS_TO_END:
                self._switches.held = {}
            elif on := self._switches.switch(scores):
                decision.sounds = tuple(self._labels[sound] for sound in on)
