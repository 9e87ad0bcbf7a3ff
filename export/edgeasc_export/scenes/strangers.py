"""Synthetic sounds that are no place: tones, music and a microphone's hiss."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc_export import augment
from edgeasc_export.augment import log_uniform

RATE = 16_000
WAVE_POINTS = 2048
PENTATONIC = np.array([0, 2, 4, 7, 9])


def _voice(hz: NDArray[np.floating], brightness: float, random: Generator) -> Floats:
    """A periodic sound that follows `hz`, one value a sample. At brightness 0 it is a sine."""
    orders = np.arange(1, min(int(RATE / 2 / hz.max()), 60) + 1)
    strengths = brightness * random.uniform(0.3, 1, len(orders)) / orders ** random.uniform(0.5, 2)
    strengths[1::2] *= random.choice([0, 1, 1])
    strengths[0] = 1
    wave = np.fft.irfft(np.append(0, strengths), WAVE_POINTS) * WAVE_POINTS
    phase = np.cumsum(hz * (WAVE_POINTS / RATE)).astype(int) % WAVE_POINTS
    return wave.astype(np.float32)[phase]


def tones(length: int, random: Generator) -> Floats:
    """Steady tones, chords, beeps, warbles and sweeps."""
    seconds = np.arange(length) / RATE
    cycle = seconds / log_uniform(random, 0.15, 12) % 1
    octaves = [
        0 * cycle,
        0 * cycle,
        0 * cycle,
        random.uniform(-5, 5) * (cycle - 0.5),
        log_uniform(random, 0.01, 0.5) * np.sin(2 * np.pi * cycle),
        random.uniform(-1, 1, 8)[(8 * cycle).astype(int)],
    ][random.integers(6)]
    brightness = random.choice([0, 1])
    sound = np.zeros(length, np.float32)
    for _ in range(random.choice([1, 1, 2, 3])):
        sound += _voice(
            np.minimum(log_uniform(random, 60, 7_000) * 2**octaves, 7_800), brightness, random
        )
    if random.random() < 0.35:
        sound *= seconds / log_uniform(random, 0.15, 1.5) % 1 < random.uniform(0.2, 0.8)
    hiss = augment.coloured_noise(length, random, exponent=random.uniform(0, 2))
    return augment.add_noise(sound, hiss, snr_db=random.uniform(15, 80))


def _part(length: int, beat: int, root_hz: float, random: Generator) -> Floats:
    """One instrument that plays notes of a scale, or one drum."""
    span = beat * random.choice([1, 1, 2, 2, 4, 8])
    note, age = np.divmod(np.arange(length), span)
    seconds = np.arange(span, dtype=np.float32) / RATE
    drum = random.random() < 0.2
    decay = log_uniform(random, 0.02, 0.15) if drum else log_uniform(random, 0.15, 4)
    attack = 0.002 if drum else log_uniform(random, 0.003, 0.15)
    envelope = (np.minimum(seconds / attack, 1) * np.exp(-seconds / decay))[age]
    envelope *= random.uniform(0.3, 1, note[-1] + 1)[note]
    if drum:
        return envelope * augment.coloured_noise(length, random, exponent=random.uniform(-1, 3))
    steps = random.choice(PENTATONIC, note[-1] + 1) / 12 + random.integers(4)
    return envelope * _voice((root_hz * 2**steps)[note], random.uniform(0.2, 1), random)


def music(length: int, random: Generator) -> Floats:
    """A few parts on a common beat, in a room."""
    beat, root_hz = int(RATE * random.uniform(0.12, 0.35)), log_uniform(random, 55, 130)
    mix = np.zeros(length, np.float32)
    for _ in range(random.integers(2, 7)):
        mix += augment.at_level(_part(length, beat, root_hz, random), random.uniform(-10, 0))
    hiss = augment.coloured_noise(length, random, exponent=random.uniform(0.5, 2))
    mix = augment.add_noise(mix, hiss, snr_db=random.uniform(8, 50))
    return augment.microphone(augment.reverberate(mix, RATE, random), RATE, random)


def hiss(length: int, random: Generator) -> Floats:
    """Featureless noise of any colour, at times with mains hum."""
    exponent = random.choice([0, 1, 2, random.uniform(-1, 2.2)])
    sound = augment.coloured_noise(length, random, exponent=exponent)
    if random.random() < 0.6:
        sound = augment.microphone(sound, RATE, random)
    if random.random() < 0.25:
        hum = augment.mains_hum(length, RATE, random)
        sound = augment.add_noise(sound, hum, snr_db=random.uniform(-5, 25))
    return sound
