"""What microphones, converters, codecs and networks do to sound."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage

from edgeasc.arrays import Floats
from edgeasc_export.augment.levels import POWER_FLOOR, add_noise, log_uniform, power
from edgeasc_export.augment.noise import coloured_noise

EQ_POINTS = 9
# Gains are worked out on this many frequencies, which resolves a few hertz.
RESPONSE_POINTS = 2048
CODEC_BANDS = 32

type Spectra = NDArray[np.complex64]


def equalise(
    samples: Floats,
    rate: int,
    rng: Generator,
    *,
    spread_db: float = 4.0,
    tilt_db: float = 0.0,
    low_hz: float = 0.0,
    high_hz: float = np.inf,
) -> Floats:
    """Through a random smooth response, which rolls off under `low_hz` and ends at `high_hz`.

    `tilt_db` is its slope for each octave.
    """
    hz = (np.arange(RESPONSE_POINTS) + 0.5) * rate / 2 / RESPONSE_POINTS
    knots = np.geomspace(60, rate / 2, EQ_POINTS)
    gains_db = spread_db * (
        rng.normal(size=EQ_POINTS) + rng.normal() * np.linspace(-1, 1, EQ_POINTS)
    )
    gains_db += tilt_db * np.log2(knots / 1_000)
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
        high_hz = float(rng.choice([3_900, 3_900, rng.uniform(3_400, 7_000)]))
    return equalise(
        samples,
        rate,
        rng,
        spread_db=rng.uniform(0, 6),
        low_hz=log_uniform(rng, 15, 400),
        high_hz=high_hz,
    )


def cheap_microphone(samples: Floats, rate: int, rng: Generator) -> Floats:
    """Tilted, without bass or top, and noisy."""
    heard = equalise(
        samples,
        rate,
        rng,
        spread_db=rng.uniform(1, 3),
        tilt_db=rng.uniform(-3.5, 3.5),
        low_hz=rng.uniform(120, 400),
        high_hz=rng.uniform(4_500, 8_500),
    )
    hiss = coloured_noise(len(heard), rng, exponent=float(rng.choice([0, 0, 0.5, 1])))
    return add_noise(heard, hiss, snr_db=rng.uniform(14, 40))


def telephone(samples: Floats, rate: int, rng: Generator) -> Floats:
    """In the band of a telephone, a headset or a camera at 8 kHz."""
    low_hz, high_hz = float(rng.choice([20, 100, 300, 300])), rng.uniform(3_500, 4_100)
    return equalise(samples, rate, rng, spread_db=1.5, low_hz=low_hz, high_hz=high_hz)


def _in_frames(samples: Floats, half: int, change: Callable[[Spectra], Spectra]) -> Floats:
    """Apply `change` to the spectra of half-overlapping frames, (frames, `half` bins)."""
    window = np.sin(np.pi * (np.arange(2 * half, dtype=np.float32) + 0.5) / (2 * half))
    frames = sliding_window_view(np.pad(samples, (half, 2 * half)), 2 * half)[::half] * window
    frames = fft.irfft(change(fft.rfft(frames)[:, :-1].copy()), 2 * half) * window
    return (frames[1:, :half] + frames[:-1, half:]).ravel()[: len(samples)]


def codec(samples: Floats, rate: int, rng: Generator) -> Floats:
    """As a transform codec at a low bit rate leaves it: coarse, and with holes in its spectrum."""

    def quantise(spectra: Spectra) -> Spectra:
        values = spectra.view(np.float32).reshape(len(spectra), CODEC_BANDS, -1)
        powers = np.mean(values**2, axis=2, keepdims=True) + POWER_FLOOR
        # Faint bands get the fewest bits.
        steps = powers**0.5 * (powers.mean() / powers) ** rng.uniform(0, 0.15)
        steps *= rng.lognormal(rng.uniform(-0.7, 0.6), 0.4, steps.shape)
        return (np.rint(values / steps) * steps).reshape(len(spectra), -1).view(np.complex64)

    return _in_frames(samples, int(rng.choice([128, 256, 512])), quantise)


def noise_suppression(samples: Floats, rate: int, rng: Generator) -> Floats:
    """With what is steady turned down by 6 to 20 dB, as cameras and headsets do."""

    def subtract(spectra: Spectra) -> Spectra:
        powers = ndimage.uniform_filter(np.abs(spectra) ** 2, 3).clip(POWER_FLOOR)
        steady = np.quantile(powers[::4], 0.3, axis=0) * log_uniform(rng, 0.7, 3)
        return spectra * np.maximum(1 - steady / powers, log_uniform(rng, 0.1, 0.5))

    return _in_frames(samples, 256, subtract)


def gain_control(samples: Floats, rate: int, rng: Generator) -> Floats:
    """With a gain that drops at once for a loud sound, and creeps back."""
    block = rate // 50
    blocks = np.pad(samples, (0, -len(samples) % block)).reshape(-1, block)
    levels = 10 * np.log10(np.vecdot(blocks, blocks) / block + power(samples) / 1_000)
    released = np.arange(len(levels)) * log_uniform(rng, 0.05, 1)
    held = np.maximum.accumulate(levels + released) - released
    gains = 10 ** ((held.mean() - held) * rng.uniform(0.4, 0.9) / 20)
    curve = np.interp(np.arange(len(samples)) / block, np.arange(len(gains)) + 0.5, gains)
    return samples * curve.astype(np.float32)


def level_steps(samples: Floats, rate: int, rng: Generator) -> Floats:
    """As if someone turned the gain up or down every few seconds."""
    heard = samples.copy()
    for start in range(0, len(samples), 5 * rate):
        heard[start + rng.integers(5 * rate) : start + 5 * rate] *= log_uniform(rng, 0.08, 12)
    return heard


def dropouts(samples: Floats, rate: int, rng: Generator) -> Floats:
    """With runs of zeros, as where a network stream loses packets."""
    heard = samples.copy()
    length = int(rate * log_uniform(rng, 0.01, 0.16))
    count = len(samples) / max(rate * log_uniform(rng, 0.25, 2), 5 * length)
    for start in rng.integers(len(samples), size=rng.poisson(count)):
        heard[start : start + length] = 0
    return heard


def overdrive(samples: Floats, rate: int, rng: Generator) -> Floats:
    """Clipped at one to four times the root mean square."""
    ceiling = rng.uniform(1, 4) * power(samples) ** 0.5
    return np.clip(samples, -ceiling, ceiling)


def sixteen_bit(samples: Floats) -> Floats:
    """Rounded as 16-bit PCM is, but not clipped."""
    return np.ldexp(np.rint(samples * 2**15), -15)


def mu_law(samples: Floats) -> Floats:
    """Rounded to eight bits on a telephone's logarithmic scale."""
    steps = np.rint(np.log1p(255 * np.minimum(np.abs(samples), 1)) * np.float32(127 / np.log(256)))
    return np.copysign(np.expm1(steps * np.float32(np.log(256) / 127)) / 255, samples)
