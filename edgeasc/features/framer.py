"""From hops of samples to segments of one front end's frames, each measured once."""

from edgeasc.arrays import Floats
from edgeasc.features.front_end import FrontEnd
from edgeasc.features.ring import Ring
from edgeasc.features.stream import MAX_BATCH


class Framer:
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

    def run(self, hops: Floats) -> Floats:
        """From (hops, samples) to (hops, frames a segment, features), valid until the next call."""
        shape = (len(hops), self._per_hop, -1)
        room, segments = self._frames.advance(len(hops) * self._per_hop)
        self._measure(self._samples.push(hops.ravel()).reshape(shape), room.reshape(shape))
        return segments
