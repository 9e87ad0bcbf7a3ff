"""Training audio: talk and other sounds, mixed in random rooms and heard by random microphones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from edgeasc.arrays import Floats
from edgeasc_export import augment
from edgeasc_export.augment import log_uniform
from edgeasc_export.speech import voices
from edgeasc_export.speech.utterances import (
    FRAMES_PER_SECOND,
    RATE,
    STEP,
    Flags,
    Utterance,
    bridge,
    frame_power,
    marked,
)

SECONDS = 16
FRAMES = SECONDS * FRAMES_PER_SECOND
LENGTH = FRAMES * STEP
# Rooms are costly and sums are cheap, so each round's tracks serve several mixtures.
MIXTURES_A_ROUND = 80
TURN_PAUSE_SECONDS = 1.5
PARTS = ("talk", "event", "music", "song", "babble")
COUNTS_AS = {"band": "music", "rap": "song"}
TARGETS = ("word", "turn", *PARTS)
"""A frame's flags: in a word, in a turn with its short pauses, and which parts can be heard."""
FADE = np.linspace(0, 1, STEP // 2, dtype=np.float32)

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sources:
    """Recordings at `RATE`. Events are placed here and there; ambience and music run throughout."""

    speech: Sequence[Utterance]
    events: Sequence[Floats]
    ambience: Sequence[Floats]
    music: Sequence[Floats]
    asides: Sequence[Floats] = ()
    """Laughs and breaths, which belong to a turn when they come in the midst of talk."""


class _Track(NamedTuple):
    samples: Floats
    words: Flags = np.zeros(FRAMES, bool)
    turns: Flags = np.zeros(FRAMES, bool)


class Mixture(NamedTuple):
    samples: Floats
    targets: Flags
    """(frames, TARGETS)."""


def _pick(items: Sequence[Item], rng: Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def _faded(samples: Floats) -> Floats:
    samples = samples.copy()
    samples[: len(FADE)] *= FADE[: len(samples)]
    samples[::-1][: len(FADE)] *= FADE[: len(samples)]
    return samples


def _normalised(samples: Floats, dbfs: float = 0.0) -> Floats:
    """Scaled so that the frames within 20 dB of the loud ones average `dbfs`."""
    power = frame_power(samples if len(samples) >= STEP else np.pad(samples, (0, STEP)))
    loud = power[power >= np.sort(power)[-1 - len(power) // 50] / 100]
    return samples * np.float32(10 ** (dbfs / 20) / np.sqrt(loud.mean()))


def _phrase(speech: Sequence[Utterance], rng: Generator, seconds: float) -> Utterance:
    """About `seconds` of someone's speech, cut between syllables, with the voice resized."""
    samples, active = _pick(speech, rng)
    frames = round(seconds * FRAMES_PER_SECOND)
    if frames + 8 < len(active):
        first = int(rng.integers(len(active) - frames - 8))
        power = frame_power(samples[first * STEP : (first + frames + 8) * STEP])
        start, end = first + power[:6].argmin(), first + frames + 1 + power[-8:].argmin()
        samples, active = samples[start * STEP : end * STEP], active[start:end]
    speed = float(np.exp(np.clip(rng.normal(0, 0.08), -0.2, 0.17)))
    old = np.arange(speed / 2, len(active), speed).astype(int)
    return marked(np.pad(_faded(augment.change_speed(samples, speed)), (0, STEP)), active[old])


def _talk(sources: Sources, rng: Generator) -> _Track:
    """Anything from reading aloud to a few words now and then, by people who may overlap."""
    samples = np.zeros(LENGTH, np.float32)
    words, turns = np.zeros((2, FRAMES), bool)
    longest, phrases_a_turn, lull = _pick(
        [(12, 3, 1), (6, 5, 3), (4, 4, 5), (3, 6, 2), (5, 1, 4), (1.2, 1.2, 3)], rng
    )
    whispered, unevenness_db = rng.random() < 0.03, rng.uniform(0, 6)
    interrupting, rebuilt = _pick([0.0, 0.15, 0.45], rng), _pick([0.0, 0.2, 1.0], rng)
    start = 0
    while start < FRAMES:
        phrase = _phrase(sources.speech, rng, log_uniform(rng, longest / 6, longest))
        if whispered:
            phrase = voices.whisper(phrase, rng)
        elif rng.random() < rebuilt:
            phrase = voices.intone(phrase, rng)
        sound, active = phrase
        if sources.asides and rng.random() < 0.08:
            sound = _faded(_excerpt(sources.asides, rng, rng.uniform(0.5, 2)))
            power = frame_power(sound)
            turns[start:][: len(power)] |= (power > power.max() / 300)[: FRAMES - start]
            active = np.zeros(len(power), bool)
        elif not active.any():
            sound = np.zeros_like(sound)
        gain_db = unevenness_db * rng.uniform(-1.3, 0.7)
        heard = _normalised(sound, gain_db)[: LENGTH - start * STEP]
        samples[start * STEP :][: len(heard)] += heard
        words[start:][: len(active)] |= active[: FRAMES - start]
        if rng.random() < interrupting:
            start += int(len(active) * rng.uniform(0.2, 1)) + 1
        else:
            pause = rng.exponential(0.4)
            if rng.random() < 1 / phrases_a_turn:
                pause = TURN_PAUSE_SECONDS + rng.exponential(lull)
            start += len(active) + int(pause * FRAMES_PER_SECOND) + 1
    return _Track(samples, words, turns | words)


def _scatter(make: Callable[[], Floats], rng: Generator, *, pause: float) -> Floats:
    """One sound after another, about `pause` seconds apart."""
    samples = np.zeros(LENGTH, np.float32)
    start = 0
    while start < LENGTH:
        sound = _normalised(make())[: LENGTH - start]
        samples[start : start + len(sound)] = sound * log_uniform(rng, 0.5, 1.5)
        start += len(sound) + int(rng.exponential(pause * RATE)) + 1
    return samples


def _excerpt(recordings: Sequence[Floats], rng: Generator, seconds: float) -> Floats:
    """At most `seconds` of one recording, played faster or slower, and sometimes backwards."""
    speed = float(np.exp(np.clip(rng.normal(0, 0.22), -0.6, 0.5)))
    recording, length = _pick(recordings, rng), int(seconds * RATE * speed) + 2
    start = rng.integers(max(len(recording) - length, 0) + 1)
    excerpt = augment.change_speed(recording[start : start + length], speed)
    return excerpt[::-1] if rng.random() < 0.2 else excerpt


def _events(sources: Sources, rng: Generator) -> Floats:
    def event() -> Floats:
        if rng.random() < 0.06:
            call = voices.call(_phrase(sources.speech, rng, 1), rng)
            return augment.change_speed(call, log_uniform(rng, 0.9, 1.6))
        return _faded(_excerpt(sources.events, rng, log_uniform(rng, 0.7, 8)))

    return _scatter(event, rng, pause=0.6)


def _ambience(sources: Sources, rng: Generator) -> Floats:
    recordings = sources.ambience if rng.random() < 0.6 else sources.events
    samples = np.resize(_excerpt(recordings, rng, SECONDS), LENGTH)
    return voices.surge(samples, rng) if rng.random() < 0.2 else samples


def _drums(sources: Sources, rng: Generator, beat: int) -> Floats:
    """A bar of hits, each cut from the loudest part of some event, over and over."""
    length = beat * STEP
    bar = np.zeros((8, length), np.float32)
    for _ in range(3):
        sound = _excerpt(sources.events, rng, 2)
        hit = np.resize(sound[np.abs(sound).argmax() :], length)
        hit *= np.geomspace(1, log_uniform(rng, 1e-4, 0.3), length, dtype=np.float32)
        bar[rng.random(len(bar)) < 0.4] += augment.at_level(hit, rng.uniform(-10, 0))
    return np.resize(bar, LENGTH)


def _music(sources: Sources, rng: Generator) -> Floats:
    """Up to three layers, each recorded or synthetic."""
    samples = np.zeros(LENGTH, np.float32)
    beat = int(rng.integers(4, 14))
    for draw in rng.random(_pick([1, 1, 2, 2, 3], rng)):
        if draw < 0.22:
            layer = voices.instrument(FRAMES, rng, beat=beat, middle_hz=log_uniform(rng, 70, 900))
        elif draw < 0.35:
            layer = _drums(sources, rng, beat)
        else:
            layer = np.resize(_excerpt(sources.music, rng, SECONDS), LENGTH)
        samples += augment.at_level(layer, rng.uniform(-8, 0))
    return samples


def _band(sources: Sources, rng: Generator) -> Floats:
    """Bass, strings and drums on one beat over recorded music, squeezed as popular music is."""
    beat = int(rng.integers(5, 13))
    layers = [
        (voices.instrument(FRAMES, rng, beat=2 * beat, middle_hz=rng.uniform(50, 100)), 3),
        (voices.instrument(FRAMES, rng, beat=beat, middle_hz=rng.uniform(100, 220)), 0),
        (_drums(sources, rng, beat), 0),
        (_music(sources, rng), 3),
    ]
    samples = np.sum([augment.at_level(x, most - rng.uniform(0, 9)) for x, most in layers], axis=0)
    return np.tanh(augment.at_level(samples, rng.uniform(-14, 0)))


def _song(sources: Sources, rng: Generator, *, spoken: float = 0.0) -> Floats:
    """A share of the lines may be `spoken`, or any natural voice would pass for talk."""

    def line() -> Floats:
        phrase = _phrase(sources.speech, rng, rng.uniform(1.5, 4))
        if rng.random() < spoken:
            return augment.change_speed(phrase.samples, rng.uniform(1, 1.3))
        return voices.sing(phrase, rng)

    lines = _scatter(line, rng, pause=0.15)
    return augment.equalise(lines, RATE, rng, spread_db=2, low_hz=log_uniform(rng, 80, 600))


def _babble(sources: Sources, rng: Generator) -> Floats:
    four = sum(
        _scatter(lambda: _pick(sources.speech, rng).samples, rng, pause=0.1) for _ in range(4)
    )
    return np.sum([np.roll(four, rng.integers(LENGTH)) for _ in range(rng.integers(2, 6))], axis=0)


def _murmur(sources: Sources, rng: Generator) -> Floats:
    """Talk from another room, barely over this one's noise."""
    talk = _scatter(lambda: _pick(sources.speech, rng).samples, rng, pause=1)
    for _ in range(2):
        talk = augment.reverberate(talk, RATE, rng, direct_db=(-20, -8))
    return augment.add_noise(talk, _ambience(sources, rng), snr_db=rng.uniform(-10, 3))


def _noise(_: Sources, rng: Generator) -> Floats:
    samples = augment.coloured_noise(LENGTH, rng, exponent=rng.uniform(-0.3, 2.3))
    if rng.random() < 0.25:
        samples += augment.at_level(augment.mains_hum(LENGTH, RATE, rng), rng.uniform(-10, 40))
    return samples


class _Kind(NamedTuple):
    make: Callable[[Sources, Generator], Floats]
    tracks_a_round: int
    room_chance: float
    main_chance: float
    """Of being the main thing that talk has to be told from."""
    talk_chance: float = 0.6
    least_snr_db: float = -3.0


_KINDS = {
    "event": _Kind(_events, 18, 0.3, 0.3, least_snr_db=-7),
    "music": _Kind(_music, 9, 0.2, 0.15),
    "band": _Kind(_band, 4, 0.2, 0.03, least_snr_db=5),
    "song": _Kind(_song, 3, 0.35, 0.08, talk_chance=0.08, least_snr_db=10),
    "rap": _Kind(partial(_song, spoken=0.5), 3, 0.2, 0.07, talk_chance=0.08, least_snr_db=10),
    "babble": _Kind(_babble, 1, 0.9, 0.04, least_snr_db=2),
    "murmur": _Kind(_murmur, 2, 0.0, 0.04, least_snr_db=6),
    "ambience": _Kind(_ambience, 12, 0.0, 0.19, talk_chance=0.7),
    "noise": _Kind(_noise, 4, 0.0, 0.1, talk_chance=0.85),
}
TALK_TRACKS = 18


def _placed(samples: Floats, rng: Generator, room_chance: float) -> Floats:
    if rng.random() < room_chance:
        samples = augment.reverberate(samples, RATE, rng)
    if rng.random() < 0.5:
        samples = augment.microphone(samples, RATE, rng, narrow=0.06)
    return samples


def _levels(rng: Generator) -> dict[str, float]:
    """Which kinds of track a mixture has, and their levels in decibels."""
    main = str(rng.choice(list(_KINDS), p=[kind.main_chance for kind in _KINDS.values()]))
    levels = {main: 0.0}
    if main == "song" and rng.random() < 0.97:
        levels["band" if rng.random() < 0.7 else "music"] = rng.uniform(-9, 7)
    if main == "rap":
        levels["band"] = rng.uniform(-4, 8)
    if rng.random() < 0.3:
        levels.setdefault(_pick(["ambience", "event"], rng), rng.uniform(-25, -3))
    if rng.random() < 0.7:
        levels.setdefault("noise", rng.uniform(-50, -5))
    # The rest is drawn first, so that a background alone never hints at talk.
    if rng.random() < _KINDS[main].talk_chance:
        levels["talk"] = _KINDS[main].least_snr_db + rng.exponential(11)
    return levels


def _mix(tracks: dict[str, list[_Track]], rng: Generator) -> Mixture:
    samples = np.zeros(LENGTH, np.float32)
    targets = np.zeros((FRAMES, len(TARGETS)), bool)
    powers = {}
    for kind, level_db in _levels(rng).items():
        track, shift = _pick(tracks[kind], rng), int(rng.integers(LENGTH))
        # One near echo colours a track anew at each use, at next to no cost.
        part = np.roll(track.samples, shift + rng.integers(1, 9))
        part *= rng.uniform(-0.6, 0.6)
        part += np.roll(track.samples, shift)
        part = _normalised(part, level_db)
        samples += part
        powers[kind] = frame_power(part)
        if kind == "talk":
            targets[:, :2] = np.roll((track.words, track.turns), round(shift / STEP), axis=1).T
    total = sum(powers.values())
    for kind, power in powers.items():
        if (name := COUNTS_AS.get(kind, kind)) in PARTS:
            targets[:, TARGETS.index(name)] = power > np.maximum(total / 4, power.mean() / 100)
    # Words that are drowned out would teach it to guess.
    audible = ndimage.maximum_filter1d(powers.get("talk", 0) > total / 8, FRAMES_PER_SECOND)
    targets[:, 0] &= audible
    targets[:, 1] = bridge(targets[:, 1] & audible, TURN_PAUSE_SECONDS)

    if rng.random() < 0.05:
        samples = augment.overdrive(samples, RATE, rng)
    if rng.random() < 0.25:
        samples = augment.microphone(samples, RATE, rng, narrow=0.9)
    samples = augment.at_level(samples, rng.uniform(-58, -12))
    if rng.random() < 0.03:
        samples = augment.mu_law(samples)
    elif rng.random() < 0.5:
        samples = augment.sixteen_bit(samples)
    return Mixture(samples, targets)


def mixtures(sources: Sources, rng: Generator) -> Iterator[Mixture]:
    """Mixtures of `SECONDS` each, without end."""
    while True:
        talks = (_talk(sources, rng) for _ in range(TALK_TRACKS))
        tracks = {"talk": [_Track(_placed(talk, rng, 0.55), *flags) for talk, *flags in talks]}
        for name, kind in _KINDS.items():
            made = (kind.make(sources, rng) for _ in range(kind.tracks_a_round))
            tracks[name] = [_Track(_placed(each, rng, kind.room_chance)) for each in made]
        for _ in range(MIXTURES_A_ROUND):
            yield _mix(tracks, rng)
