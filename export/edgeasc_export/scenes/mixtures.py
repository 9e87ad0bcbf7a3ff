"""Seconds of audio, drawn and mixed from recordings, for a teacher to describe."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc_export import augment
from edgeasc_export.scenes.alterations import other_link, other_microphone
from edgeasc_export.scenes.strangers import RATE

SHARES = {
    "places": 0.37,
    "events": 0.43,
    "music": 0.08,
    "speech": 0.03,
    "crowd": 0.03,
    "strangers": 0.06,
}
LEVEL_DBFS = -26


class Source(NamedTuple):
    """A recording at 16 kHz."""

    group: str
    audio: Floats


Sources = Mapping[str, Sequence[Source]]
"""For each key of `SHARES` but "crowd", which is made of speech."""


class Mixture(NamedTuple):
    kind: str
    groups: tuple[str, str]
    """Those of its two sources, which may be one."""
    audio: Floats


def draw(sources: Sources, kind: str, random: Generator) -> Source:
    """A second from a random place in a random recording, often at another speed."""
    if kind == "crowd":
        voices = [draw(sources, "speech", random).audio for _ in range(random.integers(4, 14))]
        babble = random.lognormal(0, 0.5, len(voices)).astype(np.float32) @ np.array(voices)
        return Source("", augment.at_level(augment.reverberate(babble, RATE, random), LEVEL_DBFS))
    group, audio = sources[kind][int(random.integers(len(sources[kind])))]
    speed = augment.log_uniform(random, 0.65, 1.5) if random.random() < 0.7 else 1
    length = int(RATE * speed) + 40
    audio = np.pad(audio, (0, length - len(audio))) if len(audio) < length else audio
    # An event is the louder of two tries, since much of its clip is quiet.
    starts = random.integers(len(audio) - length + 1, size=1 + (kind == "events"))
    piece = max((audio[start : start + length] for start in starts), key=augment.power)
    piece = piece if speed == 1 else augment.change_speed(piece, speed)
    return Source(group, augment.at_level(piece[:RATE], LEVEL_DBFS))


def mix(sources: Sources, random: Generator) -> Mixture:
    kind = str(random.choice(list(SHARES), p=list(SHARES.values())))
    group, sound = draw(sources, kind, random)
    other_group = group
    if kind in ("places", "events", "crowd") and random.random() < 0.4:
        other_group, other = draw(sources, random.choice(["places", "events"]), random)
        sound = augment.add_noise(sound, other, snr_db=random.uniform(0, 15))
    elif random.random() < 0.15:
        floor = augment.coloured_noise(RATE, random, exponent=random.uniform(0.5, 3))
        sound = augment.add_noise(sound, floor, snr_db=random.uniform(-5, 25))
    if random.random() < 0.25:
        sound = augment.reverberate(sound, RATE, random)
    if random.random() < 0.6:
        sound = augment.equalise(sound, RATE, random, spread_db=3.5)
    return Mixture(kind, (group, other_group), augment.at_level(sound, LEVEL_DBFS))


def alter(sound: Floats, sources: Sources, random: Generator) -> tuple[Floats, list[float]]:
    """Through other equipment or behind a voice, with the share of a voice in each half."""
    if (chance := random.random()) < 0.7:
        equipment = other_microphone if chance < 0.42 else other_link
        return equipment(sound, RATE, random), [0, 0]
    voice = draw(sources, "speech", random).audio
    if random.random() < 0.4:
        voice = augment.reverberate(voice, RATE, random)
    voice = augment.at_level(voice, LEVEL_DBFS + random.uniform(-5, 18))
    halves = zip(np.split(sound, 2), np.split(voice, 2), strict=True)
    shares = [1 / (1 + augment.power(under) / augment.power(over)) for under, over in halves]
    mixed = augment.at_level(sound + voice, LEVEL_DBFS)
    return other_microphone(mixed, RATE, random) if random.random() < 0.3 else mixed, shares
