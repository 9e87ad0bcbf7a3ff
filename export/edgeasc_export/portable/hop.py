"""The graph's input, and what every head needs to know of it."""

from typing import NamedTuple

import numpy as np

from edgeasc.features.pcm import MAX_SAMPLE
from edgeasc.inference.models import Model
from edgeasc.inference.sounding import mean_square
from edgeasc.inference.traceable import where
from edgeasc.timing import HOP
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.tensor import Tensor


class Hop(NamedTuple):
    whole: Tensor
    """False at the first hop, which is half a segment."""
    power: Tensor

    def heard(self, model: Model) -> Tensor:
        return self.whole & (self.power >= mean_square(model.silence_dbfs))


def add_hop(builder: Builder) -> tuple[Tensor, Hop]:
    """What `HopStream` does to mono: nonsense is repaired, and the first DC offset is taken off."""
    audio, started = builder.input("audio", (HOP,)), builder.input("started")
    whole = started >= 1
    builder.carry(started, builder.tensor([1.0]))
    audio = where(np.isnan(audio) | np.isinf(audio), 0, audio).clip(-MAX_SAMPLE, MAX_SAMPLE)
    offset = builder.input("offset")
    audio -= builder.carry(offset, where(whole, offset, (np.add.reduce(audio) / HOP).clip(-1, 1)))
    centred = audio - np.add.reduce(audio) / HOP
    return audio.reshape(1, HOP), Hop(whole, (centred @ centred).reshape(1) / HOP)
