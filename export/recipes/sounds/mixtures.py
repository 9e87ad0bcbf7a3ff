"""Mixtures of the corpus's sounds in rooms: alone, and under talk, music and each other."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.sounds.marking import mark_by_level
from edgeasc_export.sounds.mixing import (
    HOP,
    RATE,
    encode,
    excerpt,
    overlay,
    segment_levels,
)
from edgeasc_export.sounds.passages import ABSENT, PRESENT, UNSURE, Marks, Passage, throughout
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc.inference.models import Encoder
from export.recipes.sounds.labels import (
    LASTING,
    ROOM_TONE,
    SONG,
    SOUNDS,
    TALK,
    doubts_about,
    material,
)
from export.recipes.soundscapes import audio_of

HOPS = 22
LENGTH = HOPS * HOP
# The loudest layer's kind, with its share of the mixtures.
KINDS = {"sound": 0.40, "other": 0.23, "talk": 0.15, "music": 0.13, "song": 0.04, "quiet": 0.05}
# What may lie beside it: the kind, its chance, and the range of its loudness in dB.
COMPANY = {
    "sound": (
        ("talk", 0.2, (-15, 2)),
        ("music", 0.12, (-15, 0)),
        ("other", 0.15, (-25, -8)),
        ("sound", 0.08, (-6, 0)),
    ),
    "other": (("talk", 0.2, (-15, 2)), ("music", 0.08, (-15, 0)), ("other", 0.1, (-20, 0))),
    "talk": (("talk", 0.25, (-10, 0)),),
    "music": (("talk", 0.2, (-10, 4)), ("song", 0.3, (-4, 8))),
    "song": (),
    "quiet": (),
}
SYNTHETIC_SHARE = {"alarm": 0.5, "music": 0.2}
# The factor by which a recording may be faster or slower. The few singers must stand for all.
USUAL_SPEED_RANGE, SPEED_RANGES = 1.18, {"music": 1.35, SONG: 1.5}
# Under this loudness, a layer is too faint to count for its sound.
AUDIBLE_DB = -8


class Layer(NamedTuple):
    samples: Floats
    marks: dict[str, Marks]


class Mixer:
    """Draws mixtures from one set of recordings and rooms."""

    def __init__(
        self, recordings: Sequence[Recording], rooms: Sequence[Recording], rng: Generator
    ) -> None:
        self._rng = rng
        self._installation = augment.Installation([each.read(RATE) for each in rooms], 0.75)
        self._by_label: dict[str, list[Recording]] = defaultdict(list)
        for each in recordings:
            self._by_label[material(each)].append(each)
        self._sounds = [each for each in SOUNDS if each in self._by_label and each != "music"]
        self._others = sorted(set(self._by_label) - {*SOUNDS, TALK, SONG})

    def passage(self, encoder: Encoder, group: str, sound: str | None = None) -> Passage:
        """Led by `sound`, or else by a layer of a random kind."""
        rng = self._rng
        kind = "sound" if sound else str(rng.choice(list(KINDS), p=list(KINDS.values())))
        layers = [(self._sound(sound) if sound else self._layer(kind), 0.0)]
        for other, chance, loudness in COMPANY[kind]:
            if rng.random() < chance:
                layers.append((self._layer(other), rng.uniform(*loudness)))
        if rng.random() < 0.85:
            layers.append((self._layer("quiet"), rng.uniform(-50, -15)))
        mixture = overlay([(layer.samples, db) for layer, db in layers], rng)
        heard = self._installation(mixture, RATE, rng)
        return encode(encoder, heard, group=group, marks=_joint_marks(layers), kind=kind)

    def _layer(self, kind: str) -> Layer:
        rng = self._rng
        match kind:
            case "sound":
                return self._sound(str(rng.choice(self._sounds)))
            case "music":
                return self._sound("music")
            case "song":
                samples = self._played(SONG, loop=True)
                return Layer(samples, {"music": mark_by_level(segment_levels(samples))})
            case "talk":
                return Layer(self._played(TALK, loop=True), {})
            case "quiet" if ROOM_TONE in self._by_label and rng.random() < 0.3:
                return Layer(self._played(ROOM_TONE, loop=True), {})
            case "quiet":
                return Layer(augment.hiss(LENGTH, rng), {})
        sizes = np.sqrt([len(self._by_label[label]) for label in self._others])
        label = str(rng.choice(self._others, p=sizes / sizes.sum()))
        unsure = throughout(UNSURE, HOPS)
        samples = self._played(label, loop=rng.random() < 0.6)
        return Layer(samples, dict.fromkeys(doubts_about(label), unsure))

    def _sound(self, sound: str) -> Layer:
        rng = self._rng
        if rng.random() < SYNTHETIC_SHARE.get(sound, 0):
            samples = (augment.beeps if sound == "alarm" else augment.music)(LENGTH, rng)
        else:
            samples = self._played(sound, loop=sound in LASTING)
        return Layer(samples, {sound: mark_by_level(segment_levels(samples))})

    def _played(self, label: str, *, loop: bool) -> Floats:
        """Part of a recording, at times faster or slower. A large group gets less than its due."""
        rng, recordings = self._rng, self._by_label[label]
        sizes = Counter(each.group for each in recordings)
        weights = np.array([sizes[each.group] ** -0.6 for each in recordings])
        samples = audio_of(recordings[rng.choice(len(weights), p=weights / weights.sum())])
        if rng.random() < 0.7:
            most = SPEED_RANGES.get(label, USUAL_SPEED_RANGE)
            part = excerpt(samples, min(len(samples), int(most * LENGTH)), rng, loop=False)
            samples = augment.change_speed(part, augment.log_uniform(rng, 1 / most, most))
        return excerpt(samples, LENGTH, rng, loop=loop)


def _joint_marks(layers: Sequence[tuple[Layer, float]]) -> dict[str, Marks]:
    """A sound is present where any audible layer has it, and else unsure where any may."""
    joint: dict[str, Marks] = {}
    for layer, db in layers:
        for label, marks in layer.marks.items():
            earlier = joint.get(label, throughout(ABSENT, HOPS))
            present = (earlier == PRESENT) | (marks == PRESENT) & (db >= AUDIBLE_DB)
            possible = (earlier != ABSENT) | (marks != ABSENT)
            joint[label] = np.select([present, possible], [PRESENT, UNSURE], ABSENT).astype(np.int8)
    return joint
