"""The network learns, and the engine computes what scikit-learn fitted."""

import numpy as np
import pytest
from edgeasc_export.speech.graph import read_layers, speech_graph
from edgeasc_export.speech.mixtures import TARGETS
from edgeasc_export.speech.network import SpeechNetwork
from edgeasc_export.speech.perceptron import Lesson, fit_layers, forward
from edgeasc_export.speech.scoring import hop_probabilities
from edgeasc_export.speech.training import CueReader
from edgeasc_export.speech.utterances import FRONT_END, RATE

from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED, read_model
from edgeasc.inference.models import Descriptor, SpeechModel
from edgeasc.inference.version1.voice_cues import CUES, WIDTH
from edgeasc.sources.file import read_mono


def planted(seed):
    """Every target is on in some hops, in which one cue is raised."""
    rng = np.random.default_rng(seed)
    on = rng.random((20, 64)) < 0.5
    frames = on.repeat(10, axis=1)
    cues = rng.normal(0, 0.3, (20, 640, WIDTH)).astype(np.float32)
    cues[..., 7] += frames
    return cues, frames[..., None].repeat(len(TARGETS), axis=2), on


@pytest.fixture(scope="module")
def network():
    cues, targets, _ = planted(0)
    return SpeechNetwork(patch_epochs=4, context_epochs=30).fit(cues, targets)


def test_it_finds_a_planted_cue_in_new_clips_at_any_level(network):
    cues, _, on = planted(1)
    probabilities = network.predict_proba(cues)
    assert np.mean((probabilities >= 0.5) == on) > 0.95
    cues[..., CUES:] -= 5
    np.testing.assert_allclose(network.predict_proba(cues)[:, 1:], probabilities[:, 1:], atol=1e-3)


def test_the_engine_streams_what_the_estimator_predicts():
    network = read_layers(read_model("speech").graph, SpeechNetwork())
    samples = read_mono(SHIPPED / "demo.ogg", RATE)
    expected = network.predict_proba(CueReader()(samples)[None])[0, 1:]
    assert expected.min() < 0.1 < 0.9 < expected.max()
    np.testing.assert_allclose(hop_probabilities(Engine(), samples), expected, atol=1e-3)


def test_an_exported_network_loads_and_gives_its_weights_back(network):
    cues = planted(2)[0][:1]
    graph = speech_graph(network, cues[0])
    Engine(
        speech_model=SpeechModel(
            features=Descriptor(front_end=FRONT_END, name="voice_cues"), graph=graph
        )
    )
    again = read_layers(graph, SpeechNetwork())
    np.testing.assert_allclose(again.predict_proba(cues), network.predict_proba(cues), atol=1e-5)


def test_going_on_from_fitted_layers_starts_where_they_ended():
    rng = np.random.default_rng(0)

    def draw(count):
        inputs = rng.normal(5, 3, (count, 4)).astype(np.float32)
        return inputs, inputs[:, :2] > inputs[:, 2:]

    def lesson(rate):
        return Lesson("", draw, lambda x: x[:, :2] - x[:, 2:], 1e5, rate, alpha=0, dropout=0)

    def odds(layers):
        return forward(layers[:-1], inputs) @ layers[-1][0] + layers[-1][1]

    inputs, wanted = draw(1000)
    layers = fit_layers(lesson(0.02), (16,), rng)
    assert np.mean((odds(layers) > 0) == wanted) > 0.97
    np.testing.assert_allclose(odds(fit_layers(lesson(1e-9), layers, rng)), odds(layers), atol=0.01)
