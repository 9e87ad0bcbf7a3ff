"""From samples to everything that models take as input, each thing computed once."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from edgeasc.arrays import Floats
from edgeasc.features.front_end import FrontEnd
from edgeasc.features.stream import Hops, HopStream
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import EMBEDDING, SPEECH_FEATURES, Encoder, Features

ENCODER_OUTPUTS = (EMBEDDING, SPEECH_FEATURES)


class Batch(NamedTuple):
    """`Hops`, with the encoders' outputs. The arrays are views, valid until the next batch."""

    first: int
    fresh: bool
    power: list[float]
    segments: dict[FrontEnd, Floats]
    encoded: dict[Encoder, list[Floats]]
    """In the order of `ENCODER_OUTPUTS`."""


Reader = Callable[[Batch, slice | list[int]], Floats]
"""One input of a graph, for some of a batch's hops."""
EVERY_HOP = slice(None)


def reader(features: Features, output: str = EMBEDDING) -> Reader:
    """Reads a descriptor, or an encoder's `output`."""
    if isinstance(features, Encoder):
        position = ENCODER_OUTPUTS.index(output)
        return lambda batch, hops: batch.encoded[features][position][hops]
    describe, front_end = features.describer(), features.front_end
    return lambda batch, hops: describe(batch.segments[front_end][hops])


class Extractor:
    """A `HopStream` with encoders after it."""

    def __init__(self, features: list[Features], sample_rate: int) -> None:
        self.stream = HopStream([each.front_end for each in features], sample_rate)
        self._runners: dict[Encoder, GraphRunner] = {}
        self.use(features)

    def use(self, features: list[Features]) -> None:
        """Compute `features` from the next hop on. Those already in use keep their state."""
        self.stream.use([each.front_end for each in features])
        self._runners = {
            each: self._runners.get(each) or GraphRunner(each.graph, results=len(ENCODER_OUTPUTS))
            for each in dict.fromkeys(features)
            if isinstance(each, Encoder)
        }

    def push(self, samples: ArrayLike) -> Iterable[Batch]:
        """The batches that `samples` complete. Consume them all before the next call."""
        return map(self._encode, self.stream.push(samples))

    def flush(self) -> Iterable[Batch]:
        return map(self._encode, self.stream.flush())

    def _encode(self, hops: Hops) -> Batch:
        segments = dict(zip(self.stream.front_ends, hops.segments, strict=True))
        encoded = {}
        for encoder, runner in self._runners.items():
            if hops.fresh:
                runner.reset()
            front_end = encoder.front_end
            encoded[encoder] = runner.run(segments[front_end][:, -front_end.frames_per_hop :])
        return Batch(hops.first, hops.fresh, hops.power, segments, encoded)
