"""What the page and the plot both need to draw a decision's `detail.bands`."""

import math

import numpy as np

from edgeasc.features.gammatone import centre_frequencies
from edgeasc.inference.models import FILTER_BANK as BANK

_TICKS_HZ = {"100": 100, "250": 250, "500": 500, "1k": 1000, "2k": 2000, "4k": 4000}


def decibels(bands: np.ndarray) -> np.ndarray:
    return bands * (20 / math.log(10))


def frequency_ticks() -> dict[str, float]:
    """Round frequencies, and their heights as fractions of a picture with one row a band."""
    centres = centre_frequencies(bands=BANK.bands, low_hz=BANK.low_hz, high_hz=BANK.high_hz)
    rows = (np.arange(BANK.bands) + 0.5) / BANK.bands
    return {name: round(float(np.interp(hz, centres, rows)), 4) for name, hz in _TICKS_HZ.items()}
