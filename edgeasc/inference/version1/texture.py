"""The texture of a segment: its spectrum, how that moves, and how fine its structure is."""

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import FrontEnd
from edgeasc.features.gammatone import Gammatone

# In nepers under the segment's peak. Deeper detail is the codec's or the microphone's.
DYNAMIC_RANGE = np.float32(7.5)
SPECTRUM_BANDS, MOTION_BANDS = 24, 8
# Cosines over 19 frames, by their first member: about 1-2, 3-5, 6-10 and 11-19 Hz.
MODULATION_EDGES = (1, 3, 6, 11, 19)
# FFT bins are 20 Hz apart.
FIRST_BIN, BINS = 3, 368
FINE_EDGES = (0, 12, 28, 52, 92, 148, 212, 284, BINS)
PITCH_BINS, PITCH_HZ, PITCHES = 144, (80, 1000), 96
# Added before the logarithm, so that a band that a codec has emptied is no outlier. Each is about
# a tenth of the usual size: of modulations, extremes, rises, ripple, and steady ripple.
LEAST_SIZES = np.repeat([0.004, 0.03, 0.004, 0.025, 0.002], [68, 24, 8, 35, 8]).astype(np.float32)


def _averages(edges: NDArray[np.integer] | tuple[int, ...], length: int) -> NDArray[np.float64]:
    """(length, groups): the mean of the entries between each two neighbouring edges."""
    index = np.arange(length)[:, None]
    members = (index >= edges[:-1]) & (index < edges[1:])
    return members / members.sum(axis=0)


def _even_averages(groups: int, length: int) -> NDArray[np.float64]:
    return _averages(np.linspace(0, length, groups + 1).astype(int), length)


def _side_by_side(blocks: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """A block-diagonal matrix."""
    return np.block(
        [[a if a is b else np.zeros((len(a), b.shape[1])) for b in blocks] for a in blocks]
    )


def _floats(matrix: NDArray[np.floating]) -> Floats:
    return np.ascontiguousarray(matrix, np.float32)


class Texture:
    """Describes segments of the default gammatone frames: (hops, values).

    The first value is the level. Gain changes none of the others.
    """

    def __init__(self, front_end: FrontEnd) -> None:
        if not isinstance(front_end, Gammatone) or front_end != Gammatone():
            raise EdgeascError("the texture descriptor needs the default gammatone front end")
        self._bands = bands = front_end.bands
        frames = front_end.frames_per_segment
        self._over_time = _floats(np.full((1, frames), 1 / frames))
        self._init_envelopes(frames, bands)
        self._init_fine_structure(front_end.rate / front_end.window)

    def _init_envelopes(self, frames: int, bands: int) -> None:
        angles = np.outer(np.arange(frames), np.arange(frames) + 0.5) * np.pi / frames
        self._cosines = _floats(np.cos(angles)[1:] * np.sqrt(2 / frames))
        self._rates = _floats(_averages(MODULATION_EDGES, frames)[1:].T)
        # Single bands, bands that move together, and neighbours that move against each other.
        scales = [np.eye(bands), _even_averages(8, bands), _even_averages(2, bands)]
        scales.append(np.diff(_even_averages(16, bands)))
        groups = zip((MOTION_BANDS, 4, 2, 3), scales, strict=True)
        self._scales = _floats(np.hstack(scales))
        self._regions = _floats(_side_by_side([_even_averages(n, s.shape[1]) for n, s in groups]))
        level = np.full((bands, 1), 1 / bands)
        self._shape = _floats(np.hstack([level, _even_averages(SPECTRUM_BANDS, bands) - level]))
        self._motion_bands = _floats(_even_averages(MOTION_BANDS, bands))

    def _init_fine_structure(self, bin_hz: float) -> None:
        bins = np.arange(BINS)
        knots = np.geomspace(40, BINS + 39, 20) - 40
        spread = np.array([np.interp(bins, knots, row) for row in np.eye(len(knots))])
        self._to_knots = _floats((spread / spread.sum(axis=1, keepdims=True)).T)
        self._from_knots = _floats(spread)
        self._fine_bands = _floats(_averages(FINE_EDGES, BINS))
        hz = (FIRST_BIN + bins[:PITCH_BINS, None]) * bin_hz
        combs = np.cos(2 * np.pi * hz / np.geomspace(*PITCH_HZ, PITCHES)) / np.sqrt(hz)
        self._combs = _floats(combs / np.abs(combs).sum(axis=0))

    def __call__(self, segments: Floats) -> Floats:
        bands = segments[..., : self._bands]
        floor = bands.max(axis=(1, 2), keepdims=True) - DYNAMIC_RANGE
        bands = np.maximum(bands, floor)
        mean = self._over_time @ bands
        first = self._bands + FIRST_BIN
        parts = self._envelopes(bands - mean)
        parts += self._fine_structure(segments[..., first : first + BINS], np.exp(floor - 1))
        sizes = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
        return np.concatenate(((mean @ self._shape)[:, 0], np.log(sizes + LEAST_SIZES)), axis=1)

    def _envelopes(self, swing: Floats) -> list[Floats]:
        """The modulation spectrum; peaks and dips; the size of changes, and of rises alone."""
        modulation = self._cosines @ swing @ self._scales
        change = swing[:, 2:] - swing[:, :-2]
        rise = np.maximum(change, 0)
        extremes = (
            swing.max(axis=1, keepdims=True),
            np.abs(swing.min(axis=1, keepdims=True)),
            self._over_time[:, 2:] @ np.abs(change),
            self._over_time[:, 2:] @ (rise * rise),
        )
        return [
            self._rates @ (modulation * modulation) @ self._regions,
            np.concatenate(extremes, axis=1) @ self._motion_bands,
        ]

    def _fine_structure(self, magnitudes: Floats, floor: Floats) -> list[Floats]:
        """How far the spectrum departs from its outline, for how long, and how harmonically."""
        outline = magnitudes @ self._to_knots @ self._from_knots
        ripple = magnitudes - outline
        outline += floor
        ripple /= outline
        steady = self._over_time @ ripple
        roughness = (ripple * ripple) @ self._fine_bands
        lasting = ripple[:, 2:] + ripple[:, :-2]
        lasting *= lasting
        pitch = (ripple[..., :PITCH_BINS] @ self._combs).max(axis=2, keepdims=True)
        by_frame = np.concatenate((roughness, np.abs(pitch)), axis=2)
        return [
            self._over_time @ by_frame,
            by_frame.max(axis=1),
            by_frame.min(axis=1),
            self._over_time[:, 2:] @ lasting @ self._fine_bands,
            (steady * steady) @ self._fine_bands,
        ]
