"""The encoder outside an engine: making one, and running it over a recording for training."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.features.gammatone import GammatonePower
from edgeasc.inference.extractor import ENCODER_OUTPUTS, Batch, Extractor
from edgeasc.inference.graph import Graph, open_session
from edgeasc.inference.models import Encoder
from edgeasc.inference.sounding import SILENCE_DBFS, SILENT, SoundCounter
from edgeasc.timing import RATE


class Encoded(NamedTuple):
    """A row for each hop. Row i ends at (i + 1) / 4 seconds, so row 0 is half a segment."""

    embedding: Floats
    speech_features: Floats
    power: NDArray[np.float64]
    """The hop's mean square, without DC."""

    def sounding(self, silence_dbfs: float = SILENCE_DBFS) -> NDArray[np.bool_]:
        """Which rows end a segment that the engine would not call silent."""
        ages = SoundCounter(silence_dbfs).count(self.power.tolist(), fresh=True)
        return np.array(ages, int) != SILENT


def make_encoder(onnx: bytes) -> Encoder:
    """A trained graph on `GammatonePower` frames, with a test vector of noise."""
    front_end, session = GammatonePower(), open_session(onnx)
    frames, *states = session.get_inputs()
    shape = (2, front_end.frames_per_hop, front_end.width)
    inputs = {frames.name: np.random.default_rng(0).integers(1, 99, shape) / 2**20}
    inputs |= {state.name: np.zeros(state.shape) for state in states}
    feed = {name: values.astype(np.float32) for name, values in inputs.items()}
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(names, feed), strict=True))
    return Encoder(front_end=front_end, graph=Graph(onnx, feed, outputs))


def encode(
    encoder: Encoder, audio: np.ndarray | Iterable[np.ndarray], sample_rate: int = RATE
) -> Encoded:
    """What the engine computes from `audio`: an array of samples, or blocks of them."""
    extractor = Extractor([encoder], sample_rate)

    def batches() -> Iterator[Batch]:
        for block in [audio] if isinstance(audio, np.ndarray) else audio:
            yield from extractor.push(block)
        yield from extractor.flush()

    outputs = [[encoder.graph.test_outputs[name][:0]] for name in ENCODER_OUTPUTS]
    power: list[float] = []
    for batch in batches():
        power += batch.power
        for rows, values in zip(outputs, batch.encoded[encoder], strict=True):
            rows.append(values.copy())
    embedding, speech_features = map(np.concatenate, outputs)
    return Encoded(embedding, speech_features, np.array(power))
