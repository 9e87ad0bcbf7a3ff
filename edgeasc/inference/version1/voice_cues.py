"""What tells a voice from other sounds in each frame: its envelope, harmonics and pitch motion."""

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import Describe, FrontEnd
from edgeasc.features.gammatone import Gammatone

# The bins from 60 Hz to 2.6 kHz, where harmonics stay resolved and every microphone hears.
BINS = np.arange(3, 131)
BIN_HZ = 20
PITCH_RANGES, PITCHES_A_RANGE = 8, 8
PITCHES = PITCH_RANGES * PITCHES_A_RANGE
RIPPLES = 32
# Each pair is how many frames back to look, and the changes of log pitch to try.
GLIDES = ((1, 0.012 * np.arange(-4, 5)), (3, 0.025 * np.arange(-3, 4)))
LOOK_BACK = GLIDES[-1][0]
# A hop's ten frames and the five before them, so that the graph need not keep any.
CUED_FRAMES = 15
ENVELOPE, LEVELS = 12, 4
CUES = 2 * ENVELOPE + 2 * PITCH_RANGES + sum(len(shifts) for _, shifts in GLIDES)
WIDTH = CUES + LEVELS
LEAST_FLOOR = np.float32(5e-8)


def _triangles(inputs: int, outputs: int) -> NDArray[np.float64]:
    """Overlapping averages, (inputs, outputs)."""
    places = (np.arange(inputs)[:, None] + 0.5) * outputs / inputs - 0.5
    weights = np.maximum(1 - np.abs(places - np.arange(outputs)), 0)
    return weights / weights.sum(axis=0)


def _harmonic_matrix() -> NDArray[np.float64]:
    """From a log spectrum to each pitch's strength, then to its ripples along log frequency."""
    hz = BINS[:, None] * float(BIN_HZ)
    blur = np.exp(-0.5 * ((hz - hz.T) / (70 + 0.04 * hz.T)) ** 2)
    without_envelope = np.eye(len(BINS)) - blur / blur.sum(axis=0)

    # Neighbouring pitches lie a whole row apart, so a maximum down the rows covers one range.
    pitches = np.geomspace(70, 560, PITCHES).reshape(PITCH_RANGES, -1).T.ravel()
    harmonic = hz / pitches
    combs = np.cos(2 * np.pi * harmonic) * (harmonic > 0.25) * np.exp(-((harmonic / 11) ** 2))
    combs *= 0.25 / np.linalg.norm(combs, axis=0)

    # A change of pitch slides the spectrum along log frequency, which only turns these phases.
    taper = np.sin(np.pi * np.linspace(0.02, 0.98, len(BINS)))[:, None] ** 0.5 / np.sqrt(hz / 20)
    ripples = taper * np.exp(1j * _ripple_rates() * np.log(hz))
    ripples *= _ripple_rates() * BIN_HZ / hz < 2.5  # Faster ones fall between the bins.
    return without_envelope @ np.hstack((combs, ripples.view(np.float64)))


def _ripple_rates() -> NDArray[np.float64]:
    """In radians per unit of log frequency; harmonic n ripples at 2 pi n."""
    return 2 * np.pi * np.linspace(1.5, 14, RIPPLES)


def _glide_matrix(shifts: NDArray[np.floating]) -> NDArray[np.float64]:
    """From two frames' cross-spectrum of ripples to their likeness after each shift."""
    turns = np.exp(1j * shifts[:, None] * _ripple_rates())
    return turns.view(np.float64).T * (1.2 / RIPPLES)


def _band_matrix() -> NDArray[np.float64]:
    """From log bands to coarser ones, then to their envelope, then to a few broad levels."""
    coarse = _triangles(Gammatone.bands, ENVELOPE)
    envelope = coarse.copy()
    # It is taken about the mean of the telephone band, from 270 Hz to 3.3 kHz.
    envelope[8:36] -= 1 / 28
    return np.hstack((1.5 * coarse, envelope / 3, _triangles(Gammatone.bands, LEVELS)))


def _strength_matrix() -> NDArray[np.float64]:
    """From the frames' pitches to the mean of each two, and to what is new since `LOOK_BACK`."""
    now, last, first = (
        np.eye(CUED_FRAMES, CUED_FRAMES + LOOK_BACK, LOOK_BACK - lag) for lag in (0, 1, LOOK_BACK)
    )
    return np.vstack((now + last, now - first)).T / 2


def voice_cues(front_end: FrontEnd) -> Describe:
    """The newest frames as (hops, CUED_FRAMES, WIDTH): cues that ignore gain, then log levels.

    The cues lie from -1 to 1. They are each band's rise, the strength of pitch and of new pitch in
    each range, the likeness to earlier frames at each pitch shift, and the spectral envelope.
    """
    if front_end != Gammatone():
        raise EdgeascError("voice cues need the default gammatone front end")
    bands = Gammatone.bands
    spectrum = slice(bands + BINS[0], bands + BINS[-1] + 1)
    # A floor well under the frame's mean hides the holes that codecs and filters leave.
    floor_weights = np.full((len(BINS), 1), 0.05 / len(BINS), np.float32)
    from_bands, harmonics, strengths = (
        np.ascontiguousarray(matrix, np.float32)
        for matrix in (_band_matrix(), _harmonic_matrix(), _strength_matrix())
    )
    glides = [(lag, _glide_matrix(shifts).astype(np.float32)) for lag, shifts in GLIDES]

    def describe(segments: Floats) -> Floats:
        hops = len(segments)
        frames = segments[:, -CUED_FRAMES - LOOK_BACK :]
        magnitudes = frames[..., spectrum]
        floor = magnitudes @ floor_weights
        floor += LEAST_FLOOR
        fine = magnitudes + floor
        found = np.log(fine, out=fine) @ harmonics

        # With the frames along the last axis, the maximum runs over long rows.
        pitches = found[..., :PITCHES].mT @ strengths
        strongest = np.maximum.reduce(pitches.reshape(hops, PITCHES_A_RANGE, -1), axis=1)
        strongest = strongest.reshape(hops, -1, CUED_FRAMES).mT

        ripples = found[..., PITCHES:].view(np.complex64)
        newest, earlier = ripples[:, LOOK_BACK:], ripples.conj()
        likeness = [
            (newest * earlier[:, LOOK_BACK - lag : -lag]).view(np.float32) @ matrix
            for lag, matrix in glides
        ]

        broad = frames[:, LOOK_BACK - 1 :, :bands] @ from_bands
        rise = broad[:, 1:, :ENVELOPE] - broad[:, :-1, :ENVELOPE]
        result = np.concatenate((rise, strongest, *likeness, broad[:, 1:, ENVELOPE:]), axis=2)
        cues = result[..., :CUES]
        np.tanh(cues, out=cues)
        return result

    return describe
