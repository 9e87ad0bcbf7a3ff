"""Speech whose pauses are marked, frame by frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from edgeasc.arrays import Floats
from edgeasc_export.augment import POWER_FLOOR

RATE, STEP = 16_000, 400
FRAMES_PER_SECOND = RATE // STEP
TURN_PAUSE_SECONDS = 1.25
SPEECH_RANGE_DB, OVER_FLOOR_DB = 30, 10

type Flags = NDArray[np.bool_]


class Utterance(NamedTuple):
    samples: Floats
    """At `RATE`, and `STEP` times as many as there are flags."""
    active: Flags
    """Whether each frame is speech."""


def frame_power(samples: Floats) -> Floats:
    """The mean square of each whole frame."""
    frames = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
    return np.vecdot(frames, frames) / STEP + POWER_FLOOR


def bridge(active: Flags, seconds: float) -> Flags:
    """With the pauses of under `seconds` filled in."""
    width = round(seconds * FRAMES_PER_SECOND)
    return ndimage.binary_closing(np.pad(active, width), np.ones(width))[width:-width]


def marked(samples: Floats, active: Flags) -> Utterance:
    """`samples` and `active`, cut to the whole frames that both have."""
    frames = min(len(samples) // STEP, len(active))
    return Utterance(samples[: frames * STEP], active[:frames])


def marked_by_level(samples: Floats) -> Utterance:
    """A recording of speech alone, with the frames that stand out from its background as speech."""
    voice_band = signal.butter(2, (150, 4000), "bandpass", fs=RATE, output="sos")
    decibels = 10 * np.log10(frame_power(signal.sosfilt(voice_band, samples)))
    floor, peak = np.quantile(decibels, 0.05), np.quantile(decibels, 0.98)
    loud = decibels >= np.clip(floor + OVER_FLOOR_DB, peak - SPEECH_RANGE_DB, peak - OVER_FLOOR_DB)
    # Stop consonants leave gaps inside a word, and clicks are shorter than any word.
    return marked(samples, ndimage.binary_opening(bridge(loud, 0.2), np.ones(4)))
