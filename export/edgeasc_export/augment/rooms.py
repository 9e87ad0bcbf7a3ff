"""Walls and rooms, simulated or measured."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from edgeasc.arrays import Floats
from edgeasc_export.augment.levels import log_uniform


def room_response(rate: int, rng: Generator, *, rt60: float, direct_db: float) -> Floats:
    """An impulse response of unit energy whose direct sound is `direct_db` over the rest."""
    seconds = np.arange(int(rt60 * rate), dtype=np.float32) / rate
    noise = rng.standard_normal(len(seconds), np.float32)
    # Echoes are sparse at first, and walls soak up the treble sooner than the bass.
    density = np.minimum(0.01 + (seconds / rng.uniform(0.02, 0.08)) ** 2, 1)
    noise *= (rng.random(len(seconds)) < density) / np.sqrt(density)
    bass = np.convolve(noise, np.hanning(rate // 2000 + 2), "same")
    bass /= np.hanning(rate // 2000 + 2).sum()
    decay = 10 ** (-3 * seconds / rt60)
    response = bass * decay + (noise - bass) * decay ** rng.uniform(1, 1.8)
    response[: rate // 1000] = 0
    response[0] = np.linalg.norm(response) * 10 ** (direct_db / 20)
    return (response / np.linalg.norm(response)).astype(np.float32)


def convolve(samples: Floats, response: Floats) -> Floats:
    """Through an impulse response, from just before its direct sound. The same length."""
    strengths = np.abs(response)
    response = response[max(int(np.argmax(strengths > strengths.max() / 4)) - 8, 0) :]
    size = fft.next_fast_len(len(samples) + len(response), real=True)
    spectrum = fft.rfft(samples, size) * fft.rfft(response / np.linalg.norm(response), size)
    return fft.irfft(spectrum, size)[: len(samples)]


def shorten(response: Floats, rate: int, *, rt60: float) -> Floats:
    """A measured response with a further decay, which makes a room of a hall."""
    response = response[: int(rt60 * rate)]
    return response * 10 ** (-3 / rt60 / rate * np.arange(len(response), dtype=np.float32))


def reverberate(
    samples: Floats, rate: int, rng: Generator, *, direct_db: tuple[float, float] = (-10, 12)
) -> Floats:
    """As heard in a random room, from arm's length to its far side. No delay, the same length."""
    response = room_response(
        rate, rng, rt60=log_uniform(rng, 0.15, 1.1), direct_db=rng.uniform(*direct_db)
    )
    return convolve(samples, response)


def wall_echo(samples: Floats, rate: int, rng: Generator) -> Floats:
    """With one or two reflections from near surfaces, which comb the spectrum."""
    heard = samples.copy()
    for _ in range(rng.integers(1, 3)):
        delay = int(rate * log_uniform(rng, 0.0003, 0.03))
        heard[delay:] += rng.choice([1, 1, -1]) * rng.uniform(0.2, 0.8) * samples[:-delay]
    return heard
