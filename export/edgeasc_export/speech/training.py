"""From recordings to a speech model."""

from typing import Any

import numpy as np
from numpy.random import Generator
from tqdm import trange

from edgeasc.arrays import Floats
from edgeasc.features.stream import HopStream
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import Descriptor, SpeechModel
from edgeasc.inference.version1.voice_cues import WIDTH, voice_cues
from edgeasc_export.speech.graph import read_layers, speech_graph
from edgeasc_export.speech.mixtures import FRAMES, SECONDS, TARGETS, Sources, mixtures
from edgeasc_export.speech.network import HOP_FRAMES, SpeechNetwork
from edgeasc_export.speech.utterances import FRONT_END, RATE, Flags

# An hour of mixtures takes 23 MB.
MAX_MIXED_HOURS = 200


class CueReader:
    """The device's own path from samples at `RATE` to `voice_cues`, for one clip after another."""

    def __init__(self) -> None:
        self._stream = HopStream([FRONT_END], RATE)
        self._describe = voice_cues(FRONT_END)

    def __call__(self, samples: Floats) -> Floats:
        """(frames, WIDTH), for the whole hops in `samples`."""
        self._stream.reset()
        batches = [self._describe(hops.segments[0]) for hops in self._stream.push(samples)]
        return np.concatenate(batches)[:, -HOP_FRAMES:].reshape(-1, WIDTH)


def training_set(sources: Sources, hours: float, rng: Generator) -> tuple[Floats, Flags]:
    """The cues and targets of `hours` of mixtures, each (clips, frames, ...)."""
    clips = max(round(hours * 3600 / SECONDS), 1)
    cues: np.ndarray = np.empty((clips, FRAMES, WIDTH), np.float16)
    targets = np.empty((clips, FRAMES, len(TARGETS)), bool)
    read, stream = CueReader(), mixtures(sources, rng)
    for index in trange(clips, desc="Mixing", unit="clip", disable=None, leave=False):
        samples, targets[index] = next(stream)
        cues[index] = read(samples)
    return cues, targets


def train_detector(
    sources: Sources, *, hours: float, seed: int, adapt: bool = False
) -> SpeechModel:
    """Train on `hours` of mixtures. With `adapt`, start from the shipped detector."""
    cues, targets = training_set(sources, hours, np.random.default_rng(seed))
    network = SpeechNetwork(random_state=seed)
    if adapt:
        read_layers(load_model("speech", SpeechModel).graph, network).adapt(cues, targets)
    else:
        network.fit(cues, targets)
    provenance: dict[str, Any] = {
        "method": "default",
        "start": "the shipped detector" if adapt else "scratch",
        "seed": seed,
        "speech_seconds": sum(len(each.samples) for each in sources.speech) // RATE,
        "mixed_hours": round(hours, 2),
    }
    return SpeechModel(
        features=Descriptor(front_end=FRONT_END, name="voice_cues"),
        graph=speech_graph(network, cues[0]),
        provenance=provenance,
    )
