"""The low-level features of the Speech-LTE, which describe phone triplets and scenes alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import Describe, FrontEnd
from edgeasc.features.gammatone import MAX_FFT

FILTERED, SUB_BANDS = 16, 4
# Filtering takes the difference of a band's two neighbours, so it needs one more at each end.
MEL_BANDS = FILTERED + 2
MEASURES = FILTERED + SUB_BANDS + 4
LOWEST_HZ = 100
MIN_WINDOW = 128
POWER_FLOOR = np.float32(1e-12)


@dataclass(frozen=True, kw_only=True)
class Phonetic(FrontEnd):
    """A frame is `MEASURES` values, then its magnitude spectrum at unit norm, for the fluxes.

    The values are 16 frequency-filtered log mel energies, the log energies of 4 octave sub-bands
    and of the whole, the zero-crossing rate, and the centroid and bandwidth in kHz.
    """

    kind = "phonetic"
    rate: int = 16_000
    window: int = 480
    step: int = 160

    def __post_init__(self) -> None:
        super().__post_init__()
        if not MIN_WINDOW <= self.window <= MAX_FFT:
            raise EdgeascError(f"{self} is not a usable phonetic front end")

    @property
    def width(self) -> int:
        return MEASURES + self.window // 2 + 1

    @cached_property
    def sub_bands(self) -> Floats:
        """Which bins are in which sub-band, (bins, 4). The top one is the highest octave."""
        edges = self.rate / 2.0 ** np.arange(SUB_BANDS, 1, -1)
        return np.eye(SUB_BANDS, dtype=np.float32)[np.digitize(self._hz, edges)]

    @cached_property
    def _hz(self) -> np.ndarray:
        return np.fft.rfftfreq(self.window, 1 / self.rate)

    @cached_property
    def _taper(self) -> Floats:
        return np.hamming(self.window).astype(np.float32)

    @cached_property
    def _bank(self) -> Floats:
        """From power to mel bands, sub-bands, and the moments of order 0 to 2 over kHz."""
        corners = np.geomspace(LOWEST_HZ + 700, self.rate / 2 + 700, MEL_BANDS + 2) - 700
        mel = [np.interp(self._hz, corners[at : at + 3], (0, 1, 0)) for at in range(MEL_BANDS)]
        moments = [(self._hz / 1000) ** order for order in range(3)]
        return np.column_stack((*mel, self.sub_bands, *moments)).astype(np.float32)

    def measure(self, frames: Floats, out: Floats) -> None:
        centred = frames - frames.mean(axis=-1, keepdims=True)
        magnitude = np.abs(np.fft.rfft(centred * self._taper, norm="forward"))
        sums = np.square(magnitude) @ self._bank + POWER_FLOOR
        logs, energy = np.log(sums[..., :-2]), sums[..., -3]
        centroid = sums[..., -2] / energy
        negative = centred < 0
        crossings = np.count_nonzero(negative[..., 1:] != negative[..., :-1], axis=-1)

        out[..., :FILTERED] = logs[..., 2:MEL_BANDS] - logs[..., :FILTERED]
        out[..., FILTERED : MEASURES - 3] = logs[..., MEL_BANDS:]
        out[..., MEASURES - 3] = crossings / (self.window - 1)
        out[..., MEASURES - 2] = centroid
        out[..., MEASURES - 1] = np.sqrt(np.maximum(sums[..., -1] / energy - centroid**2, 0))
        np.divide(magnitude, np.sqrt(energy)[..., None], out=out[..., MEASURES:])


def phonetic_statistics(front_end: FrontEnd) -> Describe:
    """The mean and deviation of 60 features over three frames or more: (hops, 120).

    To a frame's values it adds two orders of differences of the mel energies, and 4 fluxes.
    """
    if not isinstance(front_end, Phonetic):
        raise EdgeascError("phonetic statistics need a phonetic front end")
    sub_bands = front_end.sub_bands

    def describe(segments: Floats) -> Floats:
        change = np.diff(segments, axis=1)
        speed = change[..., :FILTERED]
        flux = np.square(change[..., MEASURES:]) @ sub_bands
        parts = (segments[:, 1:-1, :MEASURES], speed[:, 1:], np.diff(speed, axis=1), flux[:, 1:])
        features = np.concatenate(parts, axis=2)
        return np.concatenate((features.mean(axis=1), features.std(axis=1)), axis=1)

    return describe
