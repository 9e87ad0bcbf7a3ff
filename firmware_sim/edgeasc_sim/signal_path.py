"""From the sound in the room to the numbers that a converter delivers."""

from collections.abc import Callable

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.features.pcm import to_mono
from edgeasc.features.resampler import Resampler
from edgeasc.sources.file import Audio, blocks
from edgeasc_sim.scenario import Scenario

type Room = Callable[[int, int], Floats]
"""Mono sound at the device's rate, by first sample and count. The first only moves forward."""

NOISE_SAMPLES = 1 << 19


class RecordedRoom:
    """A recording, read as it is needed, with silence before and after."""

    def __init__(self, audio: Audio, rate: int) -> None:
        self._blocks = blocks(audio, 2.0)
        self._resampler = Resampler(audio.rate, rate)
        self._first = 0
        self._ended = False

    def __call__(self, first: int, count: int) -> Floats:
        resampler = self._resampler
        while not self._ended and self._first + len(resampler.ready) < first + count:
            past = min(max(first - self._first, 0), len(resampler.ready))
            self._first, resampler.ready = self._first + past, resampler.ready[past:]
            block = next(self._blocks, None)
            self._ended = block is None
            mono = np.zeros(0, np.float32) if block is None else to_mono(block)
            resampler.push(mono, last=self._ended)
        sound = np.zeros(count, np.float32)
        offset = first - self._first
        heard = resampler.ready[max(offset, 0) : max(offset + count, 0)]
        sound[max(-offset, 0) :][: len(heard)] = heard
        return sound


class Converter:
    """Gain, a noise floor, a DC offset, rounding and clipping. Dead channels come first."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._random = np.random.default_rng(scenario.seed)
        self._steps = steps = 2.0 ** (scenario.bits - 1)
        self._gain = steps * 10 ** (scenario.gain_db / 20)
        # Drawing afresh for every block would cost more than deciding on it.
        shape = (NOISE_SAMPLES, scenario.channels - scenario.dead_channels)
        self._floor = self._random.standard_normal(shape, np.float32)
        self._floor *= steps * 10 ** (scenario.noise_dbfs / 20)
        self._floor += steps * scenario.dc_offset

    def __call__(self, sound: Floats) -> Floats:
        """(n,) to (n, channels)."""
        scenario, steps = self._scenario, self._steps
        first = self._random.integers(NOISE_SAMPLES - len(sound))
        codes = np.rint(sound[:, None] * self._gain + self._floor[first : first + len(sound)])
        samples = np.zeros((len(sound), scenario.channels), np.float32)
        samples[:, scenario.dead_channels :] = codes.clip(-steps, steps - 1) / steps
        return samples
