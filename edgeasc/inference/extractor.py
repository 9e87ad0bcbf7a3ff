"""From samples to everything that models take as input, each thing computed once."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.framer import Framer
from edgeasc.features.front_end import FrontEnd
from edgeasc.features.stream import Hops, HopStream
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.models import EMBEDDING, ENCODER_OUTPUTS, Encoder, Features

type Stage = Encoder | FrontEnd


class Batch(NamedTuple):
    """`Hops`, with what was made of them. The arrays are views, valid until the next batch."""

    first: int
    fresh: bool
    power: list[float]
    outputs: dict[Stage, Any]
    """A front end's segments, and an encoder's list of `ENCODER_OUTPUTS`."""


type Reader = Callable[[Batch, slice | list[int]], Floats]
"""One input of a graph, for some of a batch's hops."""
EVERY_HOP = slice(None)


def reader(features: Features, output: str = EMBEDDING) -> Reader:
    """Reads a descriptor, or an encoder's `output`."""
    if isinstance(features, Encoder):
        position = ENCODER_OUTPUTS.index(output)
        return lambda batch, hops: batch.outputs[features][position][hops]
    describe, front_end = features.describer(), features.front_end
    return lambda batch, hops: describe(batch.outputs[front_end][hops])


class Extractor:
    """A `HopStream` with encoders and front ends after it."""

    def __init__(self, features: list[Features], sample_rate: int) -> None:
        self.stream = HopStream([each.rate for each in features], sample_rate)
        self._runners: dict[Stage, GraphRunner | Framer] = {}
        self.use(features)

    def use(self, features: list[Features]) -> None:
        """Compute `features` from the next hop on. Those already in use keep their state."""
        if rates := {each.rate for each in features}.difference(self.stream.rates):
            raise EdgeascError(
                f"a running engine cannot start to listen at {min(rates)} Hz: make a new one"
            )
        stages = dict.fromkeys(x if isinstance(x, Encoder) else x.front_end for x in features)
        self._runners = {stage: self._runners.get(stage) or _runner(stage) for stage in stages}

    def push(self, samples: ArrayLike) -> Iterable[Batch]:
        """The batches that `samples` complete. Consume them all before the next call."""
        return map(self._run, self.stream.push(samples))

    def flush(self) -> Iterable[Batch]:
        return map(self._run, self.stream.flush())

    def _run(self, hops: Hops) -> Batch:
        outputs = {}
        for stage, runner in self._runners.items():
            if hops.fresh:
                runner.reset()
            outputs[stage] = runner.run(hops.samples[stage.rate])
        return Batch(hops.first, hops.fresh, hops.power, outputs)


def _runner(stage: Stage) -> GraphRunner | Framer:
    if isinstance(stage, Encoder):
        return GraphRunner(stage.graph, results=len(ENCODER_OUTPUTS))
    return Framer(stage)
