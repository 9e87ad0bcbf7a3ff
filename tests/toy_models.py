"""Models small enough to reason about, on an encoder that tells noise in three bands apart."""

import numpy as np
import onnx.parser
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.encoder import add_band_powers, make_encoder
from noises import BANDS
from onnx import numpy_helper

from edgeasc.features.gammatone import centre_frequencies
from edgeasc.inference.graph import Graph, open_session
from edgeasc.inference.models import (
    FILTER_BANK,
    Channel,
    SceneModel,
    Sound,
    SoundModel,
    SpeechModel,
)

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
    hz = centre_frequencies(bands=64, low_hz=FILTER_BANK.low_hz, high_hz=FILTER_BANK.high_hz)
    add = Builder()
    bands = add_band_powers(add)
    power = add("ReduceMean", bands, [1], keepdims=0) @ np.eye(3)[np.digitize(hz, [630, 2_450])]
    shares = (power + floor) / add("ReduceSum", power + floor, [1])
    add.output("embedding", (add.after_history(shares, (1, 3))[:-1] + shares) / 2, (None, 3))
    add.output("speech_features", shares, (None, 3))
    add.output("bands", bands, (None, 20, 64))
    return make_encoder(add.serialise({}))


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
