"""Draws of a user's own labels, all heard in one simulated room."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from edgeasc_export.datasets import Recording
from numpy.random import Generator

from benchmarks.scenes.conditions import RATE, in_room, like, unseen_rooms
from export.recipes.corpus import unseen
from export.recipes.soundscapes import audio_of

TAUGHT_SECONDS, LATER_SECONDS = 120, 20
LEAST_SECONDS = 30
QUIET = "quiet"
# Labels that name the same sound, so that one is not "untaught" beside the other.
SAME = {
    **dict.fromkeys(("rain", "water", "running_water", "boiling_water", "frying_pan"), "water"),
    **dict.fromkeys(("air_conditioner", "fan", "stove_fan", "fridge", "microwave"), "hum"),
    **dict.fromkeys(("blender", "juicer", "drilling", "shaver"), "motor"),
    **dict.fromkeys(("clean_dishes", "cutlery", "plates", "kitchen"), "crockery"),
    **dict.fromkeys(("cupboard", "drawer"), "furniture"),
    **dict.fromkeys(("train", "transport"), "transport"),
    **dict.fromkeys(("birds", "park"), "park"),
}


@dataclass(frozen=True)
class State:
    """Something that a user might give a label."""

    name: str
    sound: str
    earlier: np.ndarray
    later: np.ndarray


def states(corpus: Path) -> list[State]:
    """Each unseen place, and each class of unseen everyday clips, with its last third kept back."""
    sources: dict[str, list[Recording]] = defaultdict(list)
    for each in unseen(corpus, "places"):
        sources[f"{each.label}-{each.group}"].append(each)
    for each in unseen(corpus, "everyday"):
        sources[each.label].append(each)
    found = []
    for name, listed in sources.items():
        order = np.random.default_rng(0).permutation(len(listed))
        clips = [audio_of(listed[index]) for index in order]
        audio = np.concatenate([clip / clip.std() for clip in clips])
        if len(audio) >= LEAST_SECONDS * RATE:
            sound = SAME.get(listed[0].label, listed[0].label)
            found.append(State(name, sound, *np.split(audio, [2 * len(audio) // 3])))
    return found


class Room:
    """A measured response that the encoder has not heard, and a microphone's own noise."""

    def __init__(self, corpus: Path, rng: Generator) -> None:
        responses = unseen_rooms(corpus)
        response = responses[rng.integers(len(responses))]
        # Halls become rooms.
        self._response = response * 10 ** (-3 * np.arange(len(response)) / RATE / 0.8)
        self._colour, self._rng = rng.uniform(0.2, 0.8), rng

    def echo(self, sound: np.ndarray) -> np.ndarray:
        return in_room([self._response], sound, self._rng)

    def hear(self, sound: np.ndarray | None, seconds: float) -> np.ndarray:
        """Repeated to that length, 15 to 30 dB over the noise. None is the noise alone."""
        length = int(seconds * RATE)
        hz = np.fft.rfftfreq(length, 1 / RATE).clip(40)
        noise = np.fft.irfft(np.fft.rfft(self._rng.normal(size=length)) * hz**-self._colour)
        heard = noise / noise.std() * 1e-3
        if sound is not None:
            heard += like(self.echo(np.resize(sound, length)), heard, self._rng.uniform(15, 30))
        return heard.astype(np.float32)


def draw(listed: Sequence[State], rng: Generator) -> tuple[list[State], list[State]]:
    """Four to nine to teach beside the quiet room, and those that are none of their sounds."""
    shuffled = [listed[index] for index in rng.permutation(len(listed))]
    distinct = list({each.sound: each for each in shuffled}.values())
    taught = distinct[: rng.integers(4, 10)]
    sounds = {each.sound for each in taught}
    return taught, [each for each in shuffled if each.sound not in sounds]
