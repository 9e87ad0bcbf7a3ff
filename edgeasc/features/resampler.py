"""Streaming rate conversion that hands out whole hops."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.timing import HOPS_PER_SECOND


class Resampler:
    """Converts from `rate_in` to `rate_out`, and holds the output until it is taken."""

    def __init__(self, rate_in: int, rate_out: int) -> None:
        self.hop = rate_out // HOPS_PER_SECOND
        self.ready: Floats = np.zeros(0, np.float32)
        self._rates = rate_in, rate_out

    @cached_property
    def _stream(self) -> Any:
        """Made at first use, so that a flushed engine has none: soxr complains of one at exit."""
        if self._rates[0] == self._rates[1]:
            return None
        import soxr

        return soxr.ResampleStream(*self._rates, 1, quality="HQ")

    def push(self, samples: Floats, *, last: bool = False) -> None:
        if self._stream is not None:
            samples = self._stream.resample_chunk(samples, last=last)
        if last:  # Rounding can leave the final hop a sample short.
            samples = np.pad(samples, (0, 1))
        self.ready = np.concatenate((self.ready, samples)) if len(self.ready) else samples

    def take(self, hops: int) -> Floats:
        count = hops * self.hop
        taken, self.ready = self.ready[:count], self.ready[count:]
        return taken.reshape(hops, self.hop)


@cache
def resampler_lag(rate_in: int, rate_out: int) -> int:
    """The most input samples that soxr, which works in bursts, is seen to hold back."""
    if rate_in == rate_out:
        return 0
    resampler = Resampler(rate_in, rate_out)
    block = np.zeros(rate_in // 500, np.float32)
    lag = 0
    for fed in range(len(block), rate_in, len(block)):
        resampler.push(block)
        lag = max(lag, fed - len(resampler.ready) * rate_in // rate_out)
    return lag + len(block)
