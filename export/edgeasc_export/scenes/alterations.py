"""Augmentations: the same place through other equipment, or behind someone talking."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft

from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono
from edgeasc_export import augment

CODEC_BANDS = 32


def other_microphone(samples: Floats, rate: int, random: Generator) -> Floats:
    """A random response and band, and often self-noise, at the same level."""
    level = 10 * np.log10(augment.power(samples))
    cheap = random.random() < 0.5
    heard = augment.equalise(
        samples,
        rate,
        random,
        spread_db=random.uniform(1, 4),
        low_hz=random.uniform(120, 400) if cheap else augment.log_uniform(random, 20, 150),
        high_hz=8_000 - random.triangular(0, 1_500, 4_200) if cheap else np.inf,
    )
    if random.random() < (0.9 if cheap else 0.4):
        hiss = augment.coloured_noise(len(heard), random, exponent=random.choice([0, 0, 0.5, 1]))
        heard = augment.add_noise(heard, hiss, snr_db=random.uniform(12, 40))
    return augment.at_level(heard, level)


def small_microphone(samples: Floats, rate: int, random: Generator) -> Floats:
    """Always tilted, without bass or top, and noisy, at the same level."""
    size = fft.next_fast_len(len(samples), real=True)
    hz = fft.rfftfreq(size, 1 / rate).clip(80).astype(np.float32)
    # Up to 3.6 dB an octave.
    tilted = fft.irfft(fft.rfft(samples, size) * hz ** random.uniform(-0.6, 0.6), size)
    low_hz, high_hz = random.uniform(150, 350), random.uniform(5_500, 8_500)
    heard = augment.equalise(
        tilted[: len(samples)], rate, random, spread_db=1.5, low_hz=low_hz, high_hz=high_hz
    )
    hiss = augment.coloured_noise(len(heard), random)
    heard = augment.add_noise(heard, hiss, snr_db=random.uniform(15, 35))
    return augment.at_level(heard, 10 * np.log10(augment.power(samples)))


def _quantised(samples: Floats, random: Generator) -> Floats:
    """As a transform codec at a low bit rate leaves it: coarse, and with holes in its spectrum."""
    half = int(random.choice([128, 256, 512]))
    window = np.sin(np.pi * (np.arange(2 * half, dtype=np.float32) + 0.5) / (2 * half))
    padded = np.pad(samples, (half, 2 * half))
    frames = sliding_window_view(padded, 2 * half)[::half] * window
    values = fft.rfft(frames).view(np.float32)[:, :-2].reshape(len(frames), CODEC_BANDS, -1)
    powers = np.mean(values**2, axis=2, keepdims=True) + augment.POWER_FLOOR
    # Faint bands get the fewest bits.
    steps = powers**0.5 * (powers.mean() / powers) ** random.uniform(0, 0.15)
    steps *= random.lognormal(random.uniform(-0.5, 0.7), 0.4, steps.shape)
    coarse = (np.rint(values / steps) * steps).reshape(len(frames), -1)
    frames = fft.irfft(coarse.view(np.complex64), 2 * half) * window
    return (frames[1:, :half] + frames[:-1, half:]).ravel()[: len(samples)]


def other_link(samples: Floats, rate: int, random: Generator) -> Floats:
    """Through a lossy codec, or in the 4 kHz band of a camera or a headset, at the same level."""
    level = 10 * np.log10(augment.power(samples))
    if random.random() < 0.5:
        heard = _quantised(augment.equalise(samples, rate, random, spread_db=2), random)
        return augment.at_level(heard, level)
    hiss = augment.coloured_noise(len(samples), random)
    heard = augment.add_noise(samples, hiss, snr_db=random.uniform(15, 45))
    low_hz, high_hz = augment.log_uniform(random, 10, 300), random.triangular(3_500, 4_050, 4_050)
    heard = augment.equalise(heard, rate, random, spread_db=2, low_hz=low_hz, high_hz=high_hz)
    return augment.at_level(heard, level)


@dataclass(frozen=True)
class TalkOver:
    """Adds one of the `speech` files to a part of the audio."""

    speech: Sequence[Path]

    def __call__(self, samples: Floats, rate: int, random: Generator) -> Floats:
        voice = read_mono(self.speech[int(random.integers(len(self.speech)))], rate)
        voice = np.resize(voice, int(len(samples) * random.uniform(0.3, 0.9)) + 1)[: len(samples)]
        if random.random() < 0.5:
            voice = augment.reverberate(voice, rate, random)
        voice = augment.at_level(
            voice, 10 * np.log10(augment.power(samples)) + random.uniform(-5, 15)
        )
        mixed = samples.copy()
        start = random.integers(len(samples) - len(voice) + 1)
        mixed[start : start + len(voice)] += voice
        return other_microphone(mixed, rate, random) if random.random() < 0.3 else mixed
