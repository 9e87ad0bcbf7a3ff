"""What users stored must keep its meaning. The fixtures are never written again."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from support import ROOT

from edgeasc import Engine
from edgeasc.features.front_end import declared_front_end
from edgeasc.inference.extractor import EVERY_HOP, Extractor, reader
from edgeasc.inference.model_file import read_model, save_model
from edgeasc.inference.models import Descriptor, Steadying

FIXTURES = ROOT / "tests" / "fixtures"
SPEECH = FIXTURES / "speech-v1.easc"
RATE = 16_000
DEFAULT = {
    "kind": "gammatone",
    "rate": RATE,
    "window": 800,
    "step": 400,
    "bands": 48,
    "low_hz": 50,
    "high_hz": 7400,
}
PAPER = dict(DEFAULT, rate=24_000, window=1200, step=600, bands=128, low_hz=1, high_hz=11_025)
STORED = {
    "texture": DEFAULT,
    "voice_cues": DEFAULT,
    "mean_cepstra": PAPER,
    "phonetic_statistics": {"kind": "phonetic", "rate": RATE, "window": 480, "step": 160},
    "new_frames": {
        "kind": "voiced_spectrum",
        "rate": 8000,
        "window": 320,
        "step": 80,
        "evident": 0.35,
    },
    "last_frame": {"kind": "waveform", "rate": RATE, "window": 4000, "step": 4000},
}


def sound(name, seconds, seed=0):
    t = np.arange(seconds * RATE) / RATE
    noise = np.random.RandomState(seed).normal(scale=0.02, size=len(t))
    if name == "surf":
        return noise * (2 + np.sin(7 * t))
    phase = 2 * np.pi * np.cumsum(140 + 10 * np.sin(3 * t)) / RATE
    return noise / 4 + sum(0.1 * np.sin(k * phase) / k for k in range(1, 12))


def decisions(model):
    return Engine(model).push(np.concatenate([sound("surf", 6), sound("hum", 24)]))


def described(descriptor, declaration):
    front_end = declared_front_end(declaration)
    # At its own rate, so that no resampler has a say.
    features = Descriptor(front_end=front_end, name=descriptor)
    (batch,) = Extractor([features], front_end.rate).push(sound("hum", 2))
    return reader(features)(batch, EVERY_HOP)[3]


def released():
    return np.load(FIXTURES / "outputs-v1.npz")


def test_a_scene_model_of_format_version_1_gives_the_scores_that_it_gave_for_the_same_pool():
    model = read_model(FIXTURES / "model-v1.easc")
    got = decisions(model)
    assert (got[20].scene, got[-1].scene) == ("surf", "hum")
    never_cut = replace(model, steadying=Steadying(margin=2))
    scores = [list(decision.scene_scores.values()) for decision in decisions(never_cut)]
    np.testing.assert_allclose(scores, released()["scores"], atol=1e-3)


def test_a_speech_model_of_format_version_1_gives_the_probabilities_that_it_gave():
    audio = soundfile.read(FIXTURES / "talk.flac")[0]  # Synthesised speech.
    got = [each.speech_prob for each in Engine(speech_model=SPEECH).push(audio)]
    expected = np.load(FIXTURES / "speech-v1.npy")
    assert expected.min() < 0.1 and expected.max() > 0.9
    np.testing.assert_allclose(got, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["model-v1.easc", "speech-v1.easc"])
def test_a_model_of_version_1_keeps_its_silence_floor_when_saved_as_version_2(name, tmp_path):
    save_model(old := read_model(FIXTURES / name), tmp_path / name)
    new = read_model(tmp_path / name)
    assert (new.silence_dbfs, new.inputs, new.provenance) == (-75, old.inputs, old.provenance)


@pytest.mark.parametrize(("descriptor", "declaration"), STORED.items())
def test_what_stored_models_name_is_computed_as_it_was(descriptor, declaration):
    got = described(descriptor, declaration)
    np.testing.assert_allclose(got, released()[descriptor], rtol=0.01, atol=0.01)
