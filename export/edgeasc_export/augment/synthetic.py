"""Synthetic sounds at `RATE`: tones, alarms, music and a microphone's hiss."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from edgeasc.arrays import Floats
from edgeasc_export.augment.equipment import microphone
from edgeasc_export.augment.levels import add_noise, at_level, log_uniform
from edgeasc_export.augment.noise import coloured_noise, mains_hum
from edgeasc_export.augment.rooms import reverberate

RATE = 16_000
WAVE_POINTS = 2048
PENTATONIC = np.array([0, 2, 4, 7, 9])


def _voice(hz: NDArray[np.floating], brightness: float, rng: Generator) -> Floats:
    """A periodic sound that follows `hz`, one value a sample. At brightness 0 it is a sine."""
    orders = np.arange(1, min(int(RATE / 2 / hz.max()), 60) + 1)
    strengths = brightness * rng.uniform(0.3, 1, len(orders)) / orders ** rng.uniform(0.5, 2)
    strengths[1::2] *= rng.choice([0, 1, 1])
    strengths[0] = 1
    wave = np.fft.irfft(np.append(0, strengths), WAVE_POINTS) * WAVE_POINTS
    phase = np.cumsum(hz * (WAVE_POINTS / RATE)).astype(int) % WAVE_POINTS
    return wave.astype(np.float32)[phase]


def tones(length: int, rng: Generator) -> Floats:
    """Steady tones, chords, beeps, warbles and sweeps."""
    seconds = np.arange(length) / RATE
    cycle = seconds / log_uniform(rng, 0.15, 12) % 1
    octaves = [
        0 * cycle,
        0 * cycle,
        0 * cycle,
        rng.uniform(-5, 5) * (cycle - 0.5),
        log_uniform(rng, 0.01, 0.5) * np.sin(2 * np.pi * cycle),
        rng.uniform(-1, 1, 8)[(8 * cycle).astype(int)],
    ][rng.integers(6)]
    brightness = int(rng.choice([0, 1]))
    sound = np.zeros(length, np.float32)
    for _ in range(rng.choice([1, 1, 2, 3])):
        sound += _voice(
            np.minimum(log_uniform(rng, 60, 7_000) * 2**octaves, 7_800), brightness, rng
        )
    if rng.random() < 0.35:
        sound *= seconds / log_uniform(rng, 0.15, 1.5) % 1 < rng.uniform(0.2, 0.8)
    hiss = coloured_noise(length, rng, exponent=rng.uniform(0, 2))
    return add_noise(sound, hiss, snr_db=rng.uniform(15, 80))


def beeps(length: int, rng: Generator) -> Floats:
    """Groups of beeps, as from a smoke alarm, a timer or an appliance that has finished."""
    smoke = rng.random() < 0.3
    hz = rng.uniform(2_800, 3_500) if smoke else log_uniform(rng, 500, 4_500)
    # A smoke alarm gives three beeps of half a second, or four short ones for carbon monoxide.
    period, count = [(1.0, 3), (0.2, 4), (0.25, 100)][rng.integers(3)]
    if not smoke:
        period, count = log_uniform(rng, 0.1, 1.4), int(rng.integers(1, 7))
    cycle = np.arange(length) / RATE % (count * period + rng.uniform(0.3, 1.5)) / period
    gate = (cycle < count) & (cycle % 1 < rng.uniform(0.35, 0.7))
    envelope = ndimage.uniform_filter1d(gate.astype(np.float32), int(rng.integers(8, 160)))
    return envelope * _voice(np.full(length, hz), log_uniform(rng, 0.02, 1), rng)


def _part(length: int, beat: int, root_hz: float, rng: Generator) -> Floats:
    """One instrument that plays notes of a scale, or one drum."""
    span = beat * rng.choice([1, 1, 2, 2, 4, 8])
    note, age = np.divmod(np.arange(length), span)
    seconds = np.arange(span, dtype=np.float32) / RATE
    drum = rng.random() < 0.2
    decay = log_uniform(rng, 0.02, 0.15) if drum else log_uniform(rng, 0.15, 4)
    attack = 0.002 if drum else log_uniform(rng, 0.003, 0.15)
    envelope = (np.minimum(seconds / attack, 1) * np.exp(-seconds / decay))[age]
    envelope *= rng.uniform(0.3, 1, note[-1] + 1)[note]
    if drum:
        return envelope * coloured_noise(length, rng, exponent=rng.uniform(-1, 3))
    steps = rng.choice(PENTATONIC, note[-1] + 1) / 12 + rng.integers(4)
    return envelope * _voice((root_hz * 2**steps)[note], rng.uniform(0.2, 1), rng)


def music(length: int, rng: Generator) -> Floats:
    """A few parts on a common beat, in a room."""
    beat, root_hz = int(RATE * rng.uniform(0.12, 0.35)), log_uniform(rng, 55, 130)
    mix = np.zeros(length, np.float32)
    for _ in range(rng.integers(2, 7)):
        mix += at_level(_part(length, beat, root_hz, rng), rng.uniform(-10, 0))
    hiss = coloured_noise(length, rng, exponent=rng.uniform(0.5, 2))
    mix = add_noise(mix, hiss, snr_db=rng.uniform(8, 50))
    return microphone(reverberate(mix, RATE, rng), RATE, rng)


def hiss(length: int, rng: Generator) -> Floats:
    """Featureless noise of any colour, at times with mains hum."""
    exponent = float(rng.choice([0, 1, 2, rng.uniform(-1, 2.2)]))
    sound = coloured_noise(length, rng, exponent=exponent)
    if rng.random() < 0.6:
        sound = microphone(sound, RATE, rng)
    if rng.random() < 0.25:
        hum = mains_hum(length, RATE, rng)
        sound = add_noise(sound, hum, snr_db=rng.uniform(-5, 25))
    return sound
