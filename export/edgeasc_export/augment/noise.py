"""Noise that no source in the room makes: hiss, hum and whine. Each is at 0 dBFS."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from edgeasc.arrays import Floats
from edgeasc_export.augment.levels import at_level, log_uniform


def coloured_noise(length: int, rng: Generator, *, exponent: float = 0.0) -> Floats:
    """Noise whose power falls as `1 / f ** exponent`: 0 is white, 1 pink, 2 brown."""
    bins = length // 2 + 1
    spectrum = rng.standard_normal(2 * bins, np.float32).view(np.complex64)
    # Level off at the very bottom, or nearly all the power of brown noise would be inaudible.
    spectrum *= (np.arange(bins, dtype=np.float32) + bins / 400) ** np.float32(-exponent / 2)
    return at_level(fft.irfft(spectrum, length), 0)


def _steady_tones(
    hz: NDArray[np.integer], strengths: NDArray[np.floating], length: int, rate: int, rng: Generator
) -> Floats:
    second = np.zeros(rate // 2 + 1, np.complex64)
    # In phase, harmonics are a train of clicks; at random phases they are a drone.
    second[hz] = strengths * np.exp(2j * np.pi * rng.random(len(hz)) * rng.integers(2))
    return at_level(np.resize(fft.irfft(second, rate), length), 0)


def mains_hum(length: int, rate: int, rng: Generator) -> Floats:
    """Hum or buzz on 50 or 60 Hz, or on twice that, as after a rectifier."""
    mains = rng.choice([50, 60, 100, 120])
    orders = np.arange(1, int(rate // 2 * rng.uniform(0.6, 1)) // mains)
    strengths = rng.lognormal(0, rng.uniform(0, 0.8), len(orders))
    strengths *= orders ** -log_uniform(rng, 0.3, 2.5)
    strengths[1::2] *= rng.choice([1, log_uniform(rng, 0.05, 3)])
    return _steady_tones(orders * mains, strengths, length, rate, rng)


def usb_whine(length: int, rate: int, rng: Generator) -> Floats:
    """Harmonics of USB's 1 kHz frames, or of a power supply's own pitch."""
    pitch = rng.choice([1_000, 1_000, 217, int(log_uniform(rng, 150, rate / 2.2))])
    hz = np.arange(pitch, rate // 2, pitch)
    strengths = rng.lognormal(0, 0.7, len(hz)) * (hz / pitch) ** -rng.uniform(0, 1.5)
    return _steady_tones(hz, strengths, length, rate, rng)
