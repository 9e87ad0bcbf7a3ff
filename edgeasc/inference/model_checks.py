"""Whether a model's parts fit each other and the engine's limits."""

from typing import Any

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.inference.graph import Graph
from edgeasc.inference.models import (
    EMBEDDING,
    ENCODER_OUTPUTS,
    FILTER_BANK,
    SPEECH_FEATURES,
    Encoder,
    Features,
    Model,
    SceneModel,
    SoundModel,
    SpeechModel,
    Steadying,
    Tree,
)
from edgeasc.inference.pool import MAX_POOL_SECONDS, pool_segments, summarise
from edgeasc.inference.sounding import LOWEST_DBFS
from edgeasc.inference.speech import speech_inputs
from edgeasc.timing import HOP, HOP_SECONDS, SEGMENT_SECONDS

MAX_LABELS = 500
MAX_CHANNELS = 8
MAX_WIDTH = 16_384
MAX_EVERY = 240
MAX_AVERAGE_HOPS = 40
MAX_HOLD_SECONDS = 3600
# Another processor may round a value of an 8-bit layer the other way, and so move later ones.
ENCODER_SLACK = 0.25

type Shape = tuple[int, ...]


def check_model(model: Model) -> None:
    """Raise unless the engine can run `model`. Its graphs are run on their test vectors."""
    check_settings(model)
    encoders = {each for each in model.inputs if isinstance(each, Encoder)}
    _require(len(encoders) <= 1, "it holds more than one encoder")
    for encoder in encoders:
        _check_encoder(encoder)
    match model:
        case SceneModel():
            _check_scenes(model)
        case SpeechModel():
            takes = [_shape(model.features, name) for name in speech_inputs(model)]
            _check_graph(model.graph, takes=takes, gives=[()], states=True)
        case SoundModel():
            _check_labels(model.labels, fewest=1)
            _check_graph(model.graph, takes=[_shape(model.encoder)], gives=[(len(model.sounds),)])


def check_settings(model: Model) -> None:
    """The numbers that shape an answer, which a user may also override."""
    _within(model.silence_dbfs, LOWEST_DBFS, 0, "the silence floor", " dBFS")
    match model:
        case SceneModel():
            pool_segments(model.pool_seconds)
            _within(model.unknown_threshold, 0, 1, "the unknown threshold")
            _within(model.classify_every, 1, MAX_EVERY, "the classifier's period", " hops")
            _check_steadying(model.steadying)
        case SpeechModel():
            _check_threshold(model.threshold, "the speech threshold")
        case SoundModel():
            for sound in model.sounds:
                of = f"of {sound.label!r}"
                _check_threshold(sound.threshold, f"the threshold {of}")
                _check_threshold(sound.release, f"the release {of}")
                _within(sound.hold_seconds, 0, MAX_HOLD_SECONDS, f"the hold time {of}", " s")
                _within(sound.average_hops, 1, MAX_AVERAGE_HOPS, f"the average {of}", " hops")


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise EdgeascError(fault)


def _within(value: float, low: float, high: float, what: str, unit: str = "") -> None:
    _require(low <= value <= high, f"{what} is {value}: use {low:g} to {high:g}{unit}")


def _check_threshold(value: float, what: str) -> None:
    _require(0 < value <= 1, f"{what} is {value}: use a value over 0, and at most 1")


def _check_steadying(steadying: Steadying) -> None:
    for name, value in vars(steadying).items():
        low = {"recent_seconds": SEGMENT_SECONDS, "settle_seconds": SEGMENT_SECONDS}.get(
            name, HOP_SECONDS if name.endswith("seconds") else 0
        )
        _within(value, low, 1 if name == "keep" else MAX_POOL_SECONDS, f"the steadier's {name}")


def _check_labels(labels: tuple[str, ...], *, fewest: int) -> None:
    _require(fewest <= len(labels) <= MAX_LABELS, f"it must have {fewest} to {MAX_LABELS} labels")
    _require(len(set(labels)) == len(labels), "it has a label twice")


def _check_scenes(model: SceneModel) -> None:
    labels = model.labels
    _check_labels(labels, fewest=2)
    _require(sorted(labels) == sorted(_leaves(model.tree)), "its label tree and its labels differ")
    _require(1 <= len(model.channels) <= MAX_CHANNELS, f"it must have 1 to {MAX_CHANNELS} channels")
    for channel in model.channels:
        _within(channel.every, 1, MAX_EVERY, "a channel's period", " hops")
        if channel.graph:
            _check_graph(channel.graph, takes=[_shape(channel.features)], gives=[(channel.width,)])
        else:
            _require(isinstance(channel.features, Encoder), "a channel has no graph")
    width = sum(channel.width for channel in model.channels)
    _require(
        len(labels) - 1 <= width <= MAX_WIDTH, f"its channels may give at most {MAX_WIDTH} values"
    )
    _require(model.weight_column in (None, *range(width)), "its pool's weights lie in no channel")
    summary = summarise(np.zeros((1, width), np.float32))
    _check_graph(model.classifier, takes=[summary.shape], gives=[(len(labels),), ()])


def _leaves(tree: Tree) -> list[str]:
    if isinstance(tree, str):
        return [tree]
    _require(isinstance(tree, list) and len(tree) == 2, "its label tree is not binary")
    return _leaves(tree[0]) + _leaves(tree[1])


def _check_encoder(encoder: Encoder) -> None:
    names = tuple(encoder.graph.test_outputs)
    _require(names[: len(ENCODER_OUTPUTS)] == ENCODER_OUTPUTS, "its encoder lacks an output")
    vectors = [_shape(encoder, name)[:1] for name in (EMBEDDING, SPEECH_FEATURES)]
    _check_graph(
        encoder.graph,
        takes=[(HOP,)],
        gives=[*vectors, (FILTER_BANK.frames_per_hop, FILTER_BANK.bands)],
        states=True,
        slack=ENCODER_SLACK,
    )


def _shape(features: Features, output: str = EMBEDDING) -> Shape:
    """Of one hop's descriptor, or of an encoder's `output`."""
    if isinstance(features, Encoder):
        _require(output in ENCODER_OUTPUTS, f"its encoder has no output named {output!r}")
        return features.graph.test_outputs[output].shape[1:]
    front_end = features.front_end
    segment = np.ones((1, front_end.frames_per_segment, front_end.width), np.float32)
    return features.describer()(segment).shape[1:]


def _check_graph(
    graph: Graph,
    *,
    takes: list[Shape],
    gives: list[Shape],
    states: bool = False,
    slack: float = 0,
) -> None:
    """`takes` and `gives` are shapes of one row. With `states`, further inputs come out again."""
    inputs = [each.shape for each in graph.test_inputs.values()]
    outputs = [each.shape for each in graph.test_outputs.values()]
    rows, carried = inputs[0][0], inputs[len(takes) :] if states else []
    _require(
        takes
        and inputs == [(rows, *shape) for shape in takes] + carried
        and outputs == [(rows, *shape) for shape in gives] + carried,
        "its graphs do not fit its front ends and labels",
    )
    _require(graph.passes_test(slack), "it gives wrong answers to its own test vector")
