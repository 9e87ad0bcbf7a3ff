"""The one causal path from blocks of samples to hops of mono audio."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import MAX_RATE, MIN_RATE
from edgeasc.features.pcm import NarrowSamples, as_float, centred, mix, to_mono
from edgeasc.features.resampler import Resampler, resampler_lag
from edgeasc.timing import HOPS_PER_SECOND, hop_boundary

# Enough hops to hide the cost of a call, few enough to stay in the processor's cache.
MAX_BATCH = 32
BATCH_BYTES = 2**24


class Hops(NamedTuple):
    """Consecutive hops. The arrays are views, valid until the next batch."""

    first: int
    """The first one ends at `first / 4` seconds."""
    fresh: bool
    """The first one follows a start or a gap, so it is only half a segment."""
    power: list[float]
    """Each one's mean square, without DC."""
    samples: dict[int, Floats]
    """At each rate, (hops, samples a hop)."""


class HopStream:
    """Cuts audio at `sample_rate` into hops at each of `rates`.

    Input waits until it completes a *chunk*: a hop, plus `lag` samples for the resamplers. All
    else depends on chunks alone, so the caller's block sizes change nothing. Levels are measured
    at the first rate.
    """

    def __init__(self, rates: Iterable[int], sample_rate: int) -> None:
        if not MIN_RATE <= sample_rate <= MAX_RATE or sample_rate != int(sample_rate):
            raise EdgeascError(
                f"a sample rate of {sample_rate} Hz is not supported: "
                f"use a whole number from {MIN_RATE} to {MAX_RATE}"
            )
        self.sample_rate = int(sample_rate)
        self.rates = list(dict.fromkeys(rates))
        self.lag = max(resampler_lag(self.sample_rate, rate) for rate in self.rates)
        self._waiting = np.zeros(hop_boundary(1, self.sample_rate) + self.lag, np.float32)
        self.reset()

    def reset(self) -> None:
        self.position = 0
        self._narrow = NarrowSamples()
        self._is_int32 = False
        self._restart()

    def _restart(self) -> None:
        """Begin a stretch of unbroken audio at the next hop boundary."""
        self._hops = (self.position - 1) * HOPS_PER_SECOND // self.sample_rate + 1
        self._chunks = self._hops
        self._chunk_start = hop_boundary(self._hops, self.sample_rate)
        self._chunk_end = self._end_of(self._chunks + 1)
        self._offset = np.float32(0)
        self._signs: list[int] = []
        self._fresh = True
        self._resamplers = {rate: Resampler(self.sample_rate, rate) for rate in self.rates}

    def _end_of(self, chunk: int) -> int:
        return hop_boundary(chunk, self.sample_rate) + self.lag

    @property
    def samples_due(self) -> int:
        """How many more samples complete the next hop."""
        return self._chunk_end - self.position

    def push(self, samples: ArrayLike) -> Iterable[Hops]:
        """The batches that `samples` complete. Consume them all before the next call."""
        pcm = as_float(samples)
        self._is_int32 = pcm is not samples and np.asarray(samples).dtype == np.int32
        if pcm.shape[1:] != self._waiting.shape[1:]:
            self._change_channels(pcm.shape[1:])
        if self.position < self._chunk_start:
            early = min(self._chunk_start - self.position, len(pcm))
            self.position += early
            pcm = pcm[early:]
        if self.position + len(pcm) < self._chunk_end:
            self._hold(pcm)
            return ()
        return self._batches(pcm)

    def flush(self) -> Iterator[Hops]:
        """The hops that the resamplers still hold. The next sample starts a new stretch."""
        if self.position >= self._chunk_start:
            self._resample(self._mono(self._held()), last=True)
            yield from self._ready_hops(self.position * HOPS_PER_SECOND // self.sample_rate)
        self._restart()

    def skip(self, n_samples: int) -> None:
        """Pass over lost audio. Flush first to keep the hops before it."""
        self.position += n_samples
        self._restart()

    def _change_channels(self, channels: tuple[int, ...]) -> None:
        held = to_mono(self._held())
        self._waiting = np.zeros((len(self._waiting), *channels), np.float32)
        self._waiting[: len(held)].T[...] = held

    def _hold(self, pcm: np.ndarray) -> None:
        held = self.position - self._chunk_start
        self._waiting[held : held + len(pcm)] = pcm
        self.position += len(pcm)

    def _held(self) -> Floats:
        return self._waiting[: max(self.position - self._chunk_start, 0)]

    def _complete(self, pcm: np.ndarray) -> Floats:
        """The chunk that `pcm` ends. One that comes whole is not copied."""
        if self.position == self._chunk_start:
            self.position += len(pcm)
            return np.ascontiguousarray(pcm, np.float32)
        self._hold(pcm)
        return self._held()

    def _mono(self, chunk: Floats) -> Floats:
        if self._is_int32:
            self._narrow.widen(chunk)
        mono, signs = mix(chunk)
        if signs != self._signs:
            # The step to a DC offset, from nothing or from other channels', would be a click.
            self._signs = signs
            # One past full scale is a glitch, and would round all later samples away.
            self._offset = np.float32(mono.mean(dtype=np.float64).clip(-1, 1) if len(mono) else 0)
        return mono - self._offset

    def _batches(self, pcm: np.ndarray) -> Iterator[Hops]:
        chunks = []
        while len(pcm) >= (due := self._chunk_end - self.position):
            chunks.append(self._mono(self._complete(pcm[:due])))
            pcm = pcm[due:]
            self._chunks += 1
            self._chunk_start, self._chunk_end = self._chunk_end, self._end_of(self._chunks + 1)
            if len(chunks) == MAX_BATCH or len(pcm) < self._chunk_end - self.position:
                self._resample(chunks[0] if len(chunks) == 1 else np.concatenate(chunks))
                yield from self._ready_hops(self._chunks)
                chunks = []
        if len(pcm):
            self._hold(pcm)

    def _resample(self, mono: Floats, *, last: bool = False) -> None:
        for resampler in self._resamplers.values():
            resampler.push(mono, last=last)

    def _ready_hops(self, last: int) -> Iterator[Hops]:
        for resampler in self._resamplers.values():
            last = min(last, self._hops + len(resampler.ready) // resampler.hop)
        while (count := min(last - self._hops, MAX_BATCH)) > 0:
            if count == MAX_BATCH:
                _keep_batch_memory()
            samples = {rate: resampler.take(count) for rate, resampler in self._resamplers.items()}
            hops = Hops(self._hops + 1, self._fresh, _power(samples[self.rates[0]]), samples)
            self._hops += count
            self._fresh = False
            yield hops


@cache
def _keep_batch_memory() -> None:
    """Once it has freed a block this large, glibc keeps a batch's memory for the next one."""
    bytes(BATCH_BYTES)


def _power(hops: Floats) -> list[float]:
    hops = centred(hops)
    return [energy / hops.shape[1] for energy in np.vecdot(hops, hops).tolist()]
