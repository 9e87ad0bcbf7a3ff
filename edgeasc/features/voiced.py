"""The sparse-GP paper's frames: 20 ms at 8 kHz, kept only where a fundamental is evident."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import FrontEnd

RATE, FRAME, STEP = 8_000, 160, 80
BINS = 120
FFT_SIZE = 2 * (BINS - 1)
LOWEST_HZ, HIGHEST_HZ = 60, 500
# 20 ms holds barely one period of a low voice, so the test for a fundamental reads 40 ms.
PITCH_WINDOW = 2 * FRAME
PITCH_FFT_SIZE = 480
# The autocorrelation is divided by the taper's own, but never by less than this.
LEAST_TAPER_CORRELATION = 0.5
# Summed magnitudes at about -130 dBFS: what rounding leaves of a constant has no fundamental.
FLOOR = np.float32(1e-6)
TINY = np.float32(1e-20)


@dataclass(frozen=True, kw_only=True)
class VoicedSpectrum(FrontEnd):
    """A frame is the square root of the magnitude spectrum of its window's middle 20 ms.

    It has no DC and a norm of 1, so the recording's level drops out. A frame whose `periodicity`
    is under `evident` is all zeros.
    """

    kind = "voiced_spectrum"
    rate: int = RATE
    window: int = PITCH_WINDOW
    step: int = STEP
    evident: float = 0.35

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.rate, self.window) != (RATE, PITCH_WINDOW) or not 0 <= self.evident <= 1:
            raise EdgeascError(f"{self} is not a usable voiced spectrum")

    @property
    def width(self) -> int:
        return BINS

    @cached_property
    def _taper(self) -> Floats:
        return np.hanning(PITCH_WINDOW + 2)[1:-1].astype(np.float32)

    @cached_property
    def _frame_taper(self) -> Floats:
        return np.hamming(FRAME).astype(np.float32)

    @cached_property
    def _to_lags(self) -> Floats:
        """From magnitudes to their autocorrelation, (bins, lags): lag 0, then each period."""
        hz = np.fft.rfftfreq(PITCH_FFT_SIZE, 1 / RATE)
        lags = np.r_[0, RATE // HIGHEST_HZ : RATE // LOWEST_HZ + 1]
        cosines = np.cos(2 * np.pi * np.outer(hz, lags) / RATE) * (hz >= LOWEST_HZ)[:, None]
        own = np.correlate(self._taper, self._taper, "full")[PITCH_WINDOW - 1 + lags]
        return (cosines / np.maximum(own / own[0], LEAST_TAPER_CORRELATION)).astype(np.float32)

    def periodicity(self, windows: Floats) -> Floats:
        """From (..., window) samples without DC to (...): near 1 for a pitch, 0.2 for noise.

        This is the autocorrelation's peak, taken from magnitudes where the usual one takes
        powers: under powers, rumble or one strong formant passes for a fundamental.
        """
        magnitudes = np.abs(np.fft.rfft(windows * self._taper, PITCH_FFT_SIZE, norm="forward"))
        correlation = magnitudes @ self._to_lags
        return correlation[..., 1:].max(axis=-1) / (correlation[..., 0] + FLOOR)

    def measure(self, frames: Floats, out: Floats) -> None:
        windows = frames - frames.mean(axis=-1, keepdims=True)
        middle = windows[..., FRAME // 2 : -FRAME // 2] * self._frame_taper
        magnitudes = np.abs(np.fft.rfft(middle, FFT_SIZE, norm="forward"))
        voiced = self.periodicity(windows) >= self.evident
        magnitudes *= (voiced / (np.add.reduce(magnitudes, axis=-1) + TINY))[..., None]
        np.sqrt(magnitudes, out=out)
