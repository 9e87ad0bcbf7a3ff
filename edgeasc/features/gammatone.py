"""Gammatone frames after Ellis: fourth-order responses on the ERB scale weight FFT magnitudes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import FrontEnd

# Glasberg and Moore's equivalent rectangular bandwidth is `hz / EAR_Q + MIN_BANDWIDTH`.
EAR_Q = 9.26449
MIN_BANDWIDTH = 24.7
MAGNITUDE_FLOOR = np.float32(1e-7)
MAX_BANDS, MAX_FFT = 256, 8192


def centre_frequencies(*, bands: int, low_hz: float, high_hz: float) -> NDArray[np.float64]:
    """Rising centres in Hz, evenly spaced in ERBs from `low_hz` to one step under `high_hz`."""
    knee = EAR_Q * MIN_BANDWIDTH
    return np.geomspace(low_hz + knee, high_hz + knee, bands, endpoint=False) - knee


def gammatone_weights(
    *, rate: int, fft_size: int, bands: int, low_hz: float, high_hz: float
) -> NDArray[np.float64]:
    """Each band's magnitude response at each FFT bin, (bands, bins); 1 at the band's centre."""
    centres = centre_frequencies(bands=bands, low_hz=low_hz, high_hz=high_hz)[:, None]
    angle = 2 * np.pi * centres / rate
    radius = np.exp(-2 * np.pi * 1.019 * (centres / EAR_Q + MIN_BANDWIDTH) / rate)
    pole = radius * np.exp(1j * angle)
    # Slaney's four second-order sections share one pair of poles and have one real zero each.
    slopes = [sign * np.sqrt(3 + root * 2**1.5) for sign in (1, -1) for root in (1, -1)]
    zeros = [radius * (np.cos(angle) + slope * np.sin(angle)) for slope in slopes]

    def response(radians: NDArray[np.floating]) -> NDArray[np.float64]:
        z = np.exp(1j * radians)
        numerator = np.prod([np.abs(z - zero) for zero in zeros], axis=0)
        return numerator / np.abs((z - pole) * (z - pole.conj())) ** 4

    return response(2 * np.pi * np.fft.rfftfreq(fft_size)) / response(angle)


@dataclass(frozen=True, kw_only=True)
class Gammatone(FrontEnd):
    """A frame is `bands` natural-log band magnitudes, then the FFT magnitudes that they weigh.

    A full-scale sine has magnitude 1. The FFT is as long as the periodic Hann window, so a DC
    offset reaches bins 0 and 1 alone, and the bands ignore those.
    """

    kind = "gammatone"
    rate: int = 16_000
    window: int = 800
    step: int = 400
    bands: int = 48
    low_hz: float = 50.0
    high_hz: float = 7_400.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (
            0 < self.bands <= MAX_BANDS
            and self.window <= MAX_FFT
            and 0 < self.low_hz < self.high_hz <= self.rate / 2
        ):
            raise EdgeascError(f"{self} is not a usable gammatone bank")

    @property
    def bins(self) -> int:
        return self.window // 2 + 1

    @property
    def width(self) -> int:
        return self.bands + self.bins

    @cached_property
    def taper(self) -> Floats:
        # The FFT's "forward" norm divides by the window's length.
        return (4 * np.hanning(self.window + 1)[:-1]).astype(np.float32)

    @cached_property
    def bank(self) -> Floats:
        """From each bin's magnitude to each band's: (bins, bands)."""
        weights = gammatone_weights(
            rate=self.rate,
            fft_size=self.window,
            bands=self.bands,
            low_hz=self.low_hz,
            high_hz=self.high_hz,
        )
        weights[:, :2] = 0
        return np.ascontiguousarray(weights.T, np.float32)

    def measure(self, frames: Floats, out: Floats) -> None:
        spectrum = np.fft.rfft(frames * self.taper, norm="forward")
        bands = np.abs(spectrum, out=out[..., self.bands :]) @ self.bank
        bands += MAGNITUDE_FLOOR
        np.log(bands, out=out[..., : self.bands])
