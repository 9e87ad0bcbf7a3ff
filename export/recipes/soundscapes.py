"""Everyday sound that the corpus has only in parts: conversation, babble, television, rooms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from numpy.random import Generator

from edgeasc.arrays import Floats

RATE = 16_000

type Table = Callable[[Path, str], list[Recording]]
"""From the corpus and the name of one of its tables, to some of its rows."""


@cache
def audio_of(recording: Recording) -> Floats:
    """Without the digital silence that pads many clips."""
    samples = recording.read(RATE)
    loud = np.flatnonzero(np.abs(samples) > 1e-5)
    return samples[loud[0] : loud[-1] + 1]


def pick(recordings: Sequence[Recording], rng: Generator) -> Recording:
    return recordings[int(rng.integers(len(recordings)))]


def in_turn(
    recordings: Sequence[Recording], length: int, rng: Generator, *, pause: float = 0.0
) -> Floats:
    """Random ones in a row, at about one level, with a mean `pause` in seconds between them."""
    parts: list[Floats] = []
    while sum(map(len, parts)) < length:
        samples = audio_of(pick(recordings, rng))
        start = rng.integers(max(len(samples) - length, 0) + 1)
        parts.append(augment.at_level(samples[start : start + length], rng.uniform(-6, 0)))
        parts.append(np.zeros(int(min(rng.exponential(pause), 3) * RATE), np.float32))
    return np.concatenate(parts)[:length]


@dataclass(frozen=True)
class Soundscapes:
    """Makers take a length in samples, and use only the rows that `table` gives for a name."""

    corpus: Path
    table: Table

    @cached_property
    def voices(self) -> list[Recording]:
        return self.table(self.corpus, "speech")

    @cached_property
    def pieces(self) -> list[Recording]:
        return self.table(self.corpus, "music")

    @cached_property
    def events(self) -> list[Recording]:
        """The labelled clips of both tables of sound events."""
        listed = self.table(self.corpus, "everyday") + self.table(self.corpus, "esc50")
        return [each for each in listed if each.label != "unlabelled"]

    @cached_property
    def installation(self) -> augment.Installation:
        return augment.Installation([each.read(RATE) for each in self.table(self.corpus, "rooms")])

    def named(self, *labels: str) -> list[Recording]:
        return [each for each in self.events if each.label in labels]

    def room_tone(self, length: int, rng: Generator) -> Floats:
        """A quiet room's own noise, or its microphone's."""
        kind = rng.choice(["recorded", "hiss", "ventilation"], p=[0.25, 0.4, 0.35])
        if kind == "recorded":
            return in_turn(self.named("room_tone", "fan", "air_conditioner"), length, rng)
        hiss = augment.hiss(length, rng)
        if kind == "hiss":
            return hiss
        rumble = augment.coloured_noise(length, rng, exponent=rng.uniform(1.8, 4))
        rumble = augment.equalise(rumble, RATE, rng, low_hz=rng.uniform(15, 120))
        return augment.add_noise(rumble, hiss, snr_db=rng.uniform(8, 35))

    def fidgeting(self, length: int, rng: Generator) -> Floats:
        """The small sounds of people in a room, now and then."""
        small = ("book", "drawer", "footsteps", "keyboard_typing", "mouse_click", "breathing")
        sound = in_turn(self.named(*small, "coughing", "laughing"), length, rng, pause=2)
        return np.roll(sound, rng.integers(length))

    def bumps(self, length: int, rng: Generator) -> Floats:
        """Low thuds and puffs, as when a microphone is breathed on or its table is moved."""
        envelope = np.zeros(length, np.float32)
        for start in rng.integers(length, size=rng.integers(3, 16)):
            part = envelope[start : start + int(augment.log_uniform(rng, 0.1, 1.5) * RATE)]
            part += rng.lognormal(0, 0.7) * np.hanning(len(part))
        rumble = augment.coloured_noise(length, rng, exponent=rng.uniform(2.5, 5))
        return envelope * augment.equalise(rumble, RATE, rng, low_hz=rng.uniform(40, 150))

    def indoors(self, sound: Floats, rng: Generator, *, snr_db: tuple[float, float]) -> Floats:
        """In a room, over its tone."""
        heard = self.installation.room(sound, RATE, rng)
        return augment.add_noise(
            heard, self.room_tone(len(sound), rng), snr_db=rng.uniform(*snr_db)
        )

    def conversation(self, length: int, rng: Generator) -> Floats:
        """Dry. Some voices are raised to a child's pitch."""
        speed = float(rng.choice([1, 1, 1, rng.uniform(0.85, 1.35)]))
        pause = float(rng.choice([0.05, 0.3, 1.0]))
        talk = in_turn(self.voices, int(length * speed) + RATE, rng, pause=pause)
        return augment.change_speed(talk, speed)[:length]

    def babble(self, length: int, rng: Generator) -> Floats:
        """A crowd in a hall, at times with crockery or music."""
        crowd = np.zeros(length, np.float32)
        for _ in range(rng.integers(5, 16)):
            voice = np.roll(in_turn(self.voices, length, rng, pause=0.4), rng.integers(length))
            crowd += augment.at_level(voice, rng.normal(0, 3))
        crockery = self.named("plates", "cutlery", "clean_dishes", "kitchen")
        for extra, chance in ((crockery, 0.6), (self.pieces, 0.25)):
            if rng.random() < chance:
                sound = in_turn(extra, length, rng, pause=1)
                crowd = augment.add_noise(crowd, sound, snr_db=rng.uniform(5, 20))
        crowd = augment.reverberate(crowd, RATE, rng, direct_db=(-15, 0))
        rumble = augment.coloured_noise(length, rng, exponent=rng.uniform(1, 2))
        return augment.add_noise(crowd, rumble, snr_db=rng.uniform(3, 25))

    def television(self, length: int, rng: Generator) -> Floats:
        """Talk over music or effects, compressed, from a small loudspeaker."""
        bed = in_turn(self.pieces if rng.random() < 0.6 else self.events, length, rng)
        mixed = augment.add_noise(self.conversation(length, rng), bed, snr_db=rng.uniform(0, 18))
        mixed = augment.gain_control(mixed, RATE, rng)
        return augment.equalise(mixed, RATE, rng, spread_db=3, low_hz=rng.uniform(80, 300))

    def talk_over(self, samples: Floats, rate: int, rng: Generator) -> Floats:
        """An `Augmentation`: someone talks over much of the audio."""
        length = int(len(samples) * rng.uniform(0.4, 1))
        talk = in_turn(self.voices, length, rng, pause=0.3)
        if rng.random() < 0.6:
            talk = self.installation.room(talk, rate, rng)
        start, mixed = rng.integers(len(samples) - length + 1), samples.copy()
        level = augment.level_db(samples) + rng.uniform(-6, 12)
        mixed[start : start + length] += augment.at_level(talk, level)
        return mixed
