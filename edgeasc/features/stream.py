"""The one causal path from blocks of samples to hops of frames."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import MAX_RATE, MIN_RATE, FrontEnd
from edgeasc.features.pcm import NarrowSamples, as_float, centred, mix, to_mono
from edgeasc.features.resampler import Resampler, resampler_lag
from edgeasc.features.ring import Ring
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
    segments: list[Floats]
    """For each front end, (hops, frames a segment, features)."""


class _Framer:
    """Measures each frame of one front end once."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._measure = front_end.measure
        self._per_hop = per_hop = front_end.frames_per_hop
        self._samples = Ring(
            window=front_end.window,
            step=front_end.step,
            most_rows=MAX_BATCH * per_hop * front_end.step,
        )
        self._frames = Ring(
            window=front_end.frames_per_segment,
            step=per_hop,
            most_rows=MAX_BATCH * per_hop,
            row=(front_end.width,),
        )

    def reset(self) -> None:
        self._samples.reset()
        self._frames.reset()

    def push(self, samples: Floats, hops: int) -> Floats:
        shape = (hops, self._per_hop, -1)
        room, segments = self._frames.advance(hops * self._per_hop)
        self._measure(self._samples.push(samples).reshape(shape), room.reshape(shape))
        return segments


class HopStream:
    """Cuts audio at `sample_rate` into hops and runs each of `front_ends` on them.

    Input waits until it completes a *chunk*: a hop, plus `lag` samples for the resamplers. All
    else depends on chunks alone, so the caller's block sizes change nothing. Levels are measured
    at the first front end's rate.
    """

    def __init__(self, front_ends: Iterable[FrontEnd], sample_rate: int) -> None:
        if not MIN_RATE <= sample_rate <= MAX_RATE or sample_rate != int(sample_rate):
            raise EdgeascError(
                f"a sample rate of {sample_rate} Hz is not supported: "
                f"use a whole number from {MIN_RATE} to {MAX_RATE}"
            )
        self.sample_rate = int(sample_rate)
        front_ends = list(front_ends)
        self._rates = list(dict.fromkeys(front_end.rate for front_end in front_ends))
        self.front_ends: list[FrontEnd] = []
        self._framers: list[tuple[int, _Framer]] = []
        self.use(front_ends)
        self.lag = max(resampler_lag(self.sample_rate, rate) for rate in self._rates)
        self._waiting = np.zeros(hop_boundary(1, self.sample_rate) + self.lag, np.float32)
        self.reset()

    def use(self, front_ends: Iterable[FrontEnd]) -> None:
        """Run `front_ends` from the next hop on. Those already in use keep their frames."""
        running = dict(zip(self.front_ends, self._framers, strict=True))
        front_ends = list(dict.fromkeys(front_ends))
        if rates := {each.rate for each in front_ends}.difference(self._rates):
            raise EdgeascError(
                f"a running engine cannot start to listen at {min(rates)} Hz: make a new one"
            )
        self.front_ends = front_ends
        self._framers = [
            running.get(each) or (self._rates.index(each.rate), _Framer(each))
            for each in front_ends
        ]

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
        self._resamplers = [Resampler(self.sample_rate, rate) for rate in self._rates]
        for _, framer in self._framers:
            framer.reset()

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
            self._resample(self._mono_chunk(), last=True)
            yield from self._ready_hops(self.position * HOPS_PER_SECOND // self.sample_rate)
        self._restart()

    def skip(self, n_samples: int) -> None:
        """Pass over lost audio. Flush first to keep the hops before it."""
        self.position += n_samples
        self._restart()

    def _change_channels(self, channels: tuple[int, ...]) -> None:
        held = to_mono(self._waiting[: max(self.position - self._chunk_start, 0)])
        self._waiting = np.zeros((len(self._waiting), *channels), np.float32)
        self._waiting[: len(held)].T[...] = held

    def _hold(self, pcm: np.ndarray) -> None:
        held = self.position - self._chunk_start
        self._waiting[held : held + len(pcm)] = pcm
        self.position += len(pcm)

    def _mono_chunk(self) -> Floats:
        chunk = self._waiting[: self.position - self._chunk_start]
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
            self._hold(pcm[:due])
            pcm = pcm[due:]
            chunks.append(self._mono_chunk())
            self._chunks += 1
            self._chunk_start, self._chunk_end = self._chunk_end, self._end_of(self._chunks + 1)
            if len(chunks) == MAX_BATCH or len(pcm) < self._chunk_end - self.position:
                self._resample(chunks[0] if len(chunks) == 1 else np.concatenate(chunks))
                yield from self._ready_hops(self._chunks)
                chunks = []
        if len(pcm):
            self._hold(pcm)

    def _resample(self, mono: Floats, *, last: bool = False) -> None:
        for resampler in self._resamplers:
            resampler.push(mono, last=last)

    def _ready_hops(self, last: int) -> Iterator[Hops]:
        for resampler in self._resamplers:
            last = min(last, self._hops + len(resampler.ready) // resampler.hop)
        while (count := min(last - self._hops, MAX_BATCH)) > 0:
            if count == MAX_BATCH:
                _keep_batch_memory()
            audio = [resampler.take(count) for resampler in self._resamplers]
            segments = [framer.push(audio[rate], count) for rate, framer in self._framers]
            hops = Hops(self._hops + 1, self._fresh, _power(audio[0].reshape(count, -1)), segments)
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
