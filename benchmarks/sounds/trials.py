"""Audio that neither the encoder nor a head has heard, played in rooms that they have not."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.sounds.mixing import RATE, at_loudness

from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono
from export.recipes.corpus import unseen
from export.recipes.sounds.labels import ROOM_TONE, UNLABELLED

CLIP = 5 * RATE
MINUTE = 60 * RATE
# The further decay that makes rooms of the corpus's halls.
RT60 = 1.5
LOUDNESS_DBFS, HISS_DBFS = -30, -65


class Rooms:
    """Each call of `draw` moves to another measured room."""

    def __init__(self, corpus: Path, seed: int = 0) -> None:
        listed = unseen(corpus, "rooms")
        self._responses = [augment.shorten(e.read(RATE), RATE, rt60=RT60) for e in listed]
        self._rng = np.random.default_rng(seed)
        self.draw()

    def draw(self) -> Rooms:
        self._response = self._responses[self._rng.integers(len(self._responses))]
        return self

    def play(self, samples: Floats) -> Floats:
        """At a usual level, over a microphone's hiss."""
        heard = at_loudness(augment.convolve(samples, self._response), LOUDNESS_DBFS)
        return heard + self.hiss(len(heard))

    def hiss(self, length: int) -> Floats:
        return augment.at_level(augment.coloured_noise(length, self._rng, exponent=1), HISS_DBFS)


def clips(corpus: Path) -> Iterator[tuple[Recording, Floats]]:
    """Five seconds of each labelled sound and piece of music, and of every fourth utterance."""
    rooms = Rooms(corpus)
    listed = [each for name in ("esc50", "everyday") for each in unseen(corpus, name)]
    for each in [*listed, *unseen(corpus, "music"), *unseen(corpus, "speech")[::4]]:
        if each.label != UNLABELLED:
            yield each, rooms.draw().play(middle(each.read(RATE)))


def middle(samples: Floats) -> Floats:
    start = max(len(samples) - CLIP, 0) // 2
    return np.pad(samples, (0, CLIP))[start : start + CLIP]


def joined(recordings: Sequence[Recording]) -> Floats:
    """One after the other, at one level."""
    return np.concatenate([augment.at_level(e.read(RATE), LOUDNESS_DBFS) for e in recordings])


def minutes(corpus: Path, kind: str) -> Iterator[Floats]:
    """All the talk, music, song or quiet, a minute at a time."""
    rooms, rng = Rooms(corpus), np.random.default_rng(0)
    if kind == "quiet":
        yield from (augment.at_level(augment.hiss(MINUTE, rng), HISS_DBFS) for _ in range(20))
        listed = [
            each for each in unseen(corpus, "everyday") if each.label in (ROOM_TONE, "fridge")
        ]
    else:
        listed = unseen(corpus, "speech" if kind == "talk" else kind)
    audio = joined(listed)
    for start in range(0, len(audio) - CLIP, MINUTE):
        yield rooms.draw().play(audio[start : start + MINUTE])
    if kind == "talk":  # These are in rooms already.
        yield from (read_mono(path, RATE) for path in sorted(corpus.glob("meetings/*.flac")))
