"""Tracks of one kind of sound each, from which mixtures are summed."""

from collections.abc import Callable

import numpy as np
from edgeasc_export import augment
from edgeasc_export.augment import log_uniform
from edgeasc_export.speech.utterances import (
    FRAMES_PER_SECOND,
    RATE,
    STEP,
    Utterance,
    frame_power,
    marked,
)
from numpy.random import Generator

from edgeasc.arrays import Floats
from export.recipes.encoder import voices
from export.recipes.encoder.sources import Collection, Sources, wordless

SECONDS = 8
FRAMES = SECONDS * FRAMES_PER_SECOND
LENGTH = FRAMES * STEP
FADE = np.linspace(0, 1, STEP // 2, dtype=np.float32)
# The longest phrase in seconds, the phrases in a turn, and the mean lull after it in seconds.
TALK_STYLES = ((12, 3, 1), (6, 5, 2), (4, 3, 2), (3, 6, 1), (5, 1, 2), (1.2, 1.2, 1.5))


def _faded(sound: Utterance) -> Utterance:
    samples = sound.samples.copy()
    samples[: len(FADE)] *= FADE[: len(samples)]
    samples[::-1][: len(FADE)] *= FADE[: len(samples)]
    return Utterance(samples, sound.active)


def normalised(samples: Floats, dbfs: float = 0.0) -> Floats:
    """Scaled so that the frames within 20 dB of the loud ones average `dbfs`."""
    power = frame_power(np.pad(samples, (0, STEP)))
    loud = power[power >= np.sort(power)[-1 - len(power) // 50] / 100]
    return samples * np.float32(10 ** (dbfs / 20) / np.sqrt(loud.mean()))


def _cut(sound: Utterance, start: int, stop: int, speed: float) -> Utterance:
    """Some frames of `sound`, played `speed` times as fast."""
    samples, active = sound.samples[start * STEP : stop * STEP], sound.active[start:stop]
    played = np.pad(augment.change_speed(samples, speed) if speed != 1 else samples, (0, STEP))
    return marked(played, active[np.arange(speed / 2, len(active) - 0.01, speed).astype(int)])


def _excerpt(sounds: Collection, rng: Generator, seconds: float, spread: float = 0.22) -> Utterance:
    """At most `seconds` of one recording, often faster or slower, and sometimes backwards."""
    speed = float(np.exp(spread * np.clip(rng.normal(), -2.5, 2.2))) if rng.random() < 0.8 else 1
    sound, frames = sounds.draw(rng), int(seconds * FRAMES_PER_SECOND * speed) + 2
    start = int(rng.integers(max(len(sound.active) - frames, 0) + 1))
    samples, active = _cut(sound, start, start + frames, speed)
    backwards = rng.random() < 0.12 and not active.any()
    return Utterance(samples[::-1] if backwards else samples, active)


def _phrase(sources: Sources, rng: Generator, seconds: float) -> Utterance:
    """About `seconds` of someone's speech, cut between syllables, with the voice resized."""
    sound, frames = sources.speech.draw(rng), round(seconds * FRAMES_PER_SECOND)
    start, stop = 0, len(sound.active)
    if frames + 8 < stop:
        first = int(rng.integers(stop - frames - 8))
        power = frame_power(sound.samples[first * STEP : (first + frames + 8) * STEP])
        start, stop = first + int(power[:6].argmin()), first + frames + 1 + int(power[-8:].argmin())
    return _faded(_cut(sound, start, stop, float(np.exp(rng.normal(0, 0.08)))))


def _scatter(
    make: Callable[[], Utterance], advance: Callable[[int], float], start: int
) -> Utterance:
    """Sounds from frame `start` on. `advance` gives the frames from one's start to the next's."""
    samples, active = np.zeros(2 * LENGTH, np.float32), np.zeros(2 * FRAMES, bool)
    early = FRAMES // 4
    start += early
    while start < early + FRAMES:
        sound, flags = make()
        samples[start * STEP :][: len(sound)] += sound[: len(samples) - start * STEP]
        active[start:][: len(flags)] |= flags[: len(active) - start]
        start += int(advance(len(flags))) + 1
    return Utterance(samples[early * STEP :][:LENGTH], active[early:][:FRAMES])


def _one_after_another(make: Callable[[], Utterance], rng: Generator, pause: float) -> Utterance:
    def levelled() -> Utterance:
        samples, active = _faded(make())
        return Utterance(normalised(samples, rng.uniform(-6, 3)), active)

    def advance(frames: int) -> float:
        return frames + rng.exponential(pause * FRAMES_PER_SECOND)

    return _scatter(levelled, advance, int(rng.integers(-20, 10)))


def _looped(sound: Utterance) -> Utterance:
    return Utterance(np.resize(sound.samples, LENGTH), np.resize(sound.active, FRAMES))


def talk(sources: Sources, rng: Generator) -> Utterance:
    """Anything from reading aloud to a few words now and then, by people who may overlap."""
    longest, phrases_a_turn, lull = TALK_STYLES[rng.integers(len(TALK_STYLES))]
    manner, unevenness_db = rng.random(), rng.uniform(0, 7)
    interrupting = rng.choice([0.0, 0.1, 0.4])

    def phrase() -> Utterance:
        sound = _phrase(sources, rng, log_uniform(rng, longest / 6, longest))
        if rng.random() < 0.06:
            sound = _faded(_excerpt(sources.asides, rng, rng.uniform(0.4, 1.5), 0.1))
        elif not sound.active.any():
            return wordless(np.zeros_like(sound.samples))
        elif manner < 0.04:
            sound = voices.whisper(sound, rng)
        elif manner < 0.17:
            sound = voices.transpose(
                sound, rng.choice([0.8, 1.3, 1.45, 1.5]) * rng.uniform(0.9, 1.1)
            )
        elif manner < 0.4:
            sound = voices.intone(sound, rng)
        gain_db = unevenness_db * rng.uniform(-1.3, 0.7)
        return Utterance(normalised(sound.samples, gain_db), sound.active)

    def advance(frames: int) -> float:
        if rng.random() < interrupting:
            return frames * rng.uniform(0.2, 1)
        ends_turn = rng.random() < 1 / phrases_a_turn
        pause = 1 + rng.exponential(lull) if ends_turn else rng.exponential(0.35)
        return frames + pause * FRAMES_PER_SECOND

    return _scatter(phrase, advance, int(rng.integers(-60, 90)))


def place(sources: Sources, rng: Generator) -> Utterance:
    samples, active = _looped(_excerpt(sources.places, rng, SECONDS))
    return Utterance(voices.surge(samples, rng) if rng.random() < 0.08 else samples, active)


def events(sources: Sources, rng: Generator) -> Utterance:
    def event() -> Utterance:
        if rng.random() < 0.02:
            call = voices.call(_phrase(sources, rng, 1), rng)
            return wordless(augment.change_speed(call, log_uniform(rng, 0.9, 1.6)))
        return _excerpt(sources.events, rng, log_uniform(rng, 1.5, 8), 0.18)

    return _one_after_another(event, rng, pause=float(rng.choice([0.02, 0.4])))


def home(sources: Sources, rng: Generator) -> Utterance:
    return _one_after_another(lambda: _excerpt(sources.home, rng, SECONDS, 0.1), rng, pause=0.01)


def _drums(sources: Sources, rng: Generator, beat: int) -> Floats:
    """A bar of hits, each cut from the loudest part of some event, over and over."""
    length = beat * STEP
    bar = np.zeros((8, length), np.float32)
    for _ in range(3):
        sound = _excerpt(sources.events, rng, 2).samples
        hit = np.resize(sound[np.abs(sound).argmax() :], length)
        hit *= np.geomspace(1, log_uniform(rng, 1e-4, 0.3), length, dtype=np.float32)
        bar[rng.random(len(bar)) < 0.4] += augment.at_level(hit, rng.uniform(-10, 0))
    return np.resize(bar, LENGTH)


def music(sources: Sources, rng: Generator) -> Utterance:
    """Recorded music, alone or with bass, a lead and drums on one beat, squeezed as pop is."""
    samples = augment.at_level(_looped(_excerpt(sources.music, rng, SECONDS)).samples, 0)
    if rng.random() < 0.5:
        return wordless(samples)
    beat = int(rng.integers(4, 14))
    samples *= log_uniform(rng, 0.1, 1.5)
    for layer in rng.choice(4, rng.integers(1, 4), replace=False):
        if layer:
            middle_hz = log_uniform(rng, 50, 130) * 2.6 ** (layer - 1)
            part = voices.instrument(FRAMES, rng, beat=beat, middle_hz=middle_hz)
        else:
            part = _drums(sources, rng, beat)
        samples += augment.at_level(part, rng.uniform(-8, 0))
    return wordless(np.tanh(augment.at_level(samples, rng.uniform(-20, 0))))


def song(sources: Sources, rng: Generator) -> Utterance:
    """Recorded singers are few, so half of the song is made from speech."""
    recorded = rng.random() < 0.5

    def line() -> Utterance:
        if recorded:
            return _excerpt(sources.song, rng, SECONDS)
        return wordless(voices.sing(_phrase(sources, rng, rng.uniform(1.5, 4)), rng))

    return _one_after_another(line, rng, pause=0.15)


def babble(sources: Sources, rng: Generator) -> Utterance:
    """A crowd in which no one talker stands out."""
    few = sum(
        _one_after_another(lambda: _phrase(sources, rng, 6), rng, pause=0.1).samples
        for _ in range(5)
    )
    crowd = np.sum([np.roll(few, rng.integers(LENGTH)) for _ in range(rng.integers(2, 6))], axis=0)
    return wordless(augment.reverberate(crowd, RATE, rng, direct_db=(-12, 0)))


def signals(sources: Sources, rng: Generator) -> Utterance:
    make = (augment.beeps, augment.beeps, augment.tones, augment.music)[rng.integers(4)]
    return _one_after_another(lambda: wordless(make(4 * RATE, rng)), rng, pause=0.2)


def noise(sources: Sources, rng: Generator) -> Utterance:
    return wordless(augment.hiss(LENGTH, rng))
