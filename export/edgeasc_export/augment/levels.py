"""Levels in decibels, and sums of sounds."""

import numpy as np
import soxr
from numpy.random import Generator

from edgeasc.arrays import Floats

POWER_FLOOR = 1e-20


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def power(samples: Floats) -> float:
    """The mean square, never quite zero."""
    return float(np.vdot(samples, samples)) / max(len(samples), 1) + POWER_FLOOR


def level_db(samples: Floats) -> float:
    return float(10 * np.log10(power(samples)))


def at_level(samples: Floats, dbfs: float) -> Floats:
    """Scaled to a root mean square of `dbfs`."""
    return samples * np.float32(10 ** (dbfs / 20) / power(samples) ** 0.5)


def add_noise(samples: Floats, noise: Floats, *, snr_db: float) -> Floats:
    """The sum of two equally long signals, with `noise` scaled to lie `snr_db` under `samples`."""
    return samples + at_level(noise, level_db(samples) - snr_db)


def change_speed(samples: Floats, factor: float) -> Floats:
    """Played `factor` times as fast, and as much higher."""
    return soxr.resample(samples, factor, 1, quality="QQ" if factor < 1.2 else "LQ")
