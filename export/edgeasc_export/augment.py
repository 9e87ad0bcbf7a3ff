"""Rooms, microphones and noise for training audio.

Each function takes mono float32, leaves it untouched, and draws only from the `rng` it is given.
"""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft

from edgeasc.arrays import Floats

POWER_FLOOR = 1e-20
EQ_POINTS = 9
# Gains are worked out on this many frequencies, which resolves a few hertz.
RESPONSE_POINTS = 2048


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def power(samples: Floats) -> float:
    """The mean square, never quite zero."""
    return float(np.vdot(samples, samples)) / max(len(samples), 1) + POWER_FLOOR


def at_level(samples: Floats, dbfs: float) -> Floats:
    """Scaled to a root mean square of `dbfs`."""
    return samples * np.float32(10 ** (dbfs / 20) / power(samples) ** 0.5)


def add_noise(samples: Floats, noise: Floats, *, snr_db: float) -> Floats:
    """The sum of two equally long signals, with `noise` scaled to lie `snr_db` under `samples`."""
    return samples + at_level(noise, 10 * np.log10(power(samples)) - snr_db)


def change_speed(samples: Floats, factor: float) -> Floats:
    """Played `factor` times as fast, and as much higher."""
    return soxr.resample(samples, factor, 1, quality="QQ" if factor < 1.2 else "LQ")


def coloured_noise(length: int, rng: Generator, *, exponent: float = 0.0) -> Floats:
    """Noise at 0 dBFS whose power falls as `1 / f ** exponent`: 0 is white, 1 pink, 2 brown."""
    bins = length // 2 + 1
    spectrum = rng.standard_normal(2 * bins, np.float32).view(np.complex64)
    # Level off at the very bottom, or nearly all the power of brown noise would be inaudible.
    spectrum *= (np.arange(bins, dtype=np.float32) + bins / 400) ** np.float32(-exponent / 2)
    return at_level(fft.irfft(spectrum, length), 0)


def mains_hum(length: int, rate: int, rng: Generator) -> Floats:
    """Hum or buzz at 0 dBFS, on 50 or 60 Hz."""
    mains = rng.choice([50, 60])
    orders = np.arange(1, rate // 2 // mains)
    strengths = rng.random(len(orders)) * orders ** -rng.uniform(0.3, 3)
    strengths[1::2] *= log_uniform(rng, 0.05, 3)
    second = np.zeros(rate // 2 + 1, np.complex64)
    second[orders * mains] = strengths * np.exp(2j * np.pi * rng.random(len(orders)))
    return at_level(np.resize(fft.irfft(second, rate), length), 0)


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


def reverberate(
    samples: Floats, rate: int, rng: Generator, *, direct_db: tuple[float, float] = (-10, 12)
) -> Floats:
    """As heard in a random room, from arm's length to its far side. No delay, the same length."""
    response = room_response(
        rate, rng, rt60=log_uniform(rng, 0.15, 1.1), direct_db=rng.uniform(*direct_db)
    )
    size = fft.next_fast_len(len(samples) + len(response), real=True)
    return fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]


def equalise(
    samples: Floats,
    rate: int,
    rng: Generator,
    *,
    spread_db: float = 4.0,
    low_hz: float = 0.0,
    high_hz: float = np.inf,
) -> Floats:
    """Through a random smooth response, which rolls off under `low_hz` and ends at `high_hz`."""
    hz = (np.arange(RESPONSE_POINTS) + 0.5) * rate / 2 / RESPONSE_POINTS
    knots = np.geomspace(60, rate / 2, EQ_POINTS)
    gains_db = spread_db * (
        rng.normal(size=EQ_POINTS) + rng.normal() * np.linspace(-1, 1, EQ_POINTS)
    )
    response = 10 ** (np.interp(np.log(hz), np.log(knots), gains_db) / 20)
    response /= np.sqrt(1 + (low_hz / hz) ** rng.choice([2, 4, 8]))
    response *= np.clip(12 * (1 - hz / high_hz), 0, 1) ** 2
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    spectrum *= response.astype(np.float32)[
        np.arange(len(spectrum)) * RESPONSE_POINTS // len(spectrum)
    ]
    return fft.irfft(spectrum, size)[: len(samples)]


def microphone(samples: Floats, rate: int, rng: Generator, *, narrow: float = 0.25) -> Floats:
    """Through a random microphone. With a chance of `narrow`, the band ends at 3.4 to 7 kHz."""
    high_hz = np.inf
    if rng.random() < narrow:
        high_hz = rng.choice([3_900, 3_900, rng.uniform(3_400, 7_000)])
    return equalise(
        samples,
        rate,
        rng,
        spread_db=rng.uniform(0, 6),
        low_hz=log_uniform(rng, 15, 400),
        high_hz=high_hz,
    )


def overdrive(samples: Floats, rng: Generator) -> Floats:
    """Clipped at one to four times the root mean square."""
    ceiling = rng.uniform(1, 4) * power(samples) ** 0.5
    return np.clip(samples, -ceiling, ceiling)


def sixteen_bit(samples: Floats) -> Floats:
    """Rounded as 16-bit PCM is, but not clipped."""
    return np.rint(samples * np.float32(2**15)) / np.float32(2**15)


def mu_law(samples: Floats) -> Floats:
    """Rounded to eight bits on a telephone's logarithmic scale."""
    steps = np.rint(np.log1p(255 * np.minimum(np.abs(samples), 1)) * np.float32(127 / np.log(256)))
    return np.copysign(np.expm1(steps * np.float32(np.log(256) / 127)) / 255, samples)
