"""Models small enough to reason about, on an encoder that tells noise in three bands apart."""

import numpy as np
import onnx.parser
from noises import BANDS
from onnx import numpy_helper

from edgeasc.features.gammatone import GammatonePower, centre_frequencies
from edgeasc.inference.encoder import make_encoder
from edgeasc.inference.graph import Graph, open_session
from edgeasc.inference.models import Channel, SceneModel, Sound, SoundModel, SpeechModel

LABELS = tuple(BANDS)


def serialised(text, **constants):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 18]> toy ' + text)
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model.SerializeToString()


def graph(text, **constants):
    session = open_session(data := serialised(text, **constants))
    inputs = {x.name: np.full((2, *x.shape[1:]), 0.3, np.float32) for x in session.get_inputs()}
    names = [each.name for each in session.get_outputs()]
    return Graph(data, inputs, dict(zip(names, session.run(names, inputs), strict=True)))


def toy_encoder(floor=1e-14):
    """Its embedding is each band's share of a segment's power, and its speech features a hop's."""
    front_end = GammatonePower()
    hz = centre_frequencies(bands=64, low_hz=front_end.low_hz, high_hz=front_end.high_hz)
    return make_encoder(
        serialised(
            """(float[N, 20, 64] frames, float[1, 3] last)
                => (float[N, 3] embedding, float[N, 3] speech_features, float[1, 3] next_last) {
                mean = ReduceMean <keepdims = 0> (frames, one)
                banded = MatMul(mean, bands)
                power = Add(banded, floor)
                total = ReduceSum(power, one)
                speech_features = Div(power, total)
                both = Concat <axis = 0> (last, speech_features)
                before = Slice(both, zero, back)
                next_last = Slice(both, back, end)
                embedding = Mean(before, speech_features)
            }""",
            bands=np.eye(3)[np.digitize(hz, [630, 2_450])],
            floor=floor,
            zero=[0],
            one=[1],
            back=[-1],
            end=[10**9],
        )
    )


def toy_scenes(encoder, **settings):
    """A scene is the band with most power. Sound with under 60% of it in any band is unknown."""
    classifier = graph(
        """(float[N, 7] pools) => (float[N, 3] scores, float[N] familiarity) {
            logits = MatMul(pools, means)
            scores = Softmax(logits)
            most = ReduceMax <keepdims = 0> (logits, one)
            excess = Sub(most, bar)
            steep = Mul(excess, bar)
            familiarity = Sigmoid(steep)
        }""",
        means=6 * np.eye(7, 3),
        one=[1],
        bar=3.6,
    )
    return SceneModel(
        labels=LABELS,
        tree=[LABELS[0], list(LABELS[1:])],
        channels=(Channel(name="encoder", features=encoder),),
        classifier=classifier,
        **{"pool_seconds": 30, "classify_every": 4, **settings},
    )


def toy_speech(encoder):
    """The middle band is speech."""
    text = "(float[N, 3] speech_features) => (float[N] p) { p = MatMul(speech_features, middle) }"
    return SpeechModel(features=encoder, graph=graph(text, middle=[0.0, 1.0, 0.0]))


def toy_sounds(encoder, **settings):
    """Each band is a sound, and its share of the power is its probability."""
    return SoundModel(
        encoder=encoder,
        graph=graph("(float[N, 3] embedding) => (float[N, 3] p) { p = Identity(embedding) }"),
        sounds=tuple(Sound(label=label, **{"threshold": 0.3, **settings}) for label in LABELS),
    )
