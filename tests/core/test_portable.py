"""One graph that answers as the engine does."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
import soundfile
from edgeasc_export.portable.assembly import assemble
from edgeasc_export.portable.check import LEAST_AGREEMENT, agree, check_portable, run_portable
from hypothesis import given, settings
from hypothesis import strategies as st
from noises import RATE, noise
from support import ROOT, program, refusal, require, run
from toy_models import LABELS, graph, toy_encoder, toy_scenes, toy_sounds, toy_speech

from edgeasc import Decision, EdgeascError, Engine
from edgeasc.inference.model_file import SHIPPED
from edgeasc.inference.models import Channel
from edgeasc.sources.file import read_mono

FIXTURES, EXAMPLE = ROOT / "tests" / "fixtures", ROOT / "firmware_sim" / "javascript"
ENCODER = toy_encoder()
SCENES, SPEECH = toy_scenes(ENCODER), toy_speech(ENCODER)
SOUNDS = toy_sounds(ENCODER, average_hops=3, release=0.6)
NOISES = np.array([(x := noise(label, 9, 0)) / x.std() / 20 for label in LABELS])
RAISED = graph("(float[N, 3] x) => (float[N, 3] y) { y = Add(x, little) }", little=0.05)
VARIANTS = [
    (SCENES, SOUNDS, {}),
    (SCENES, SOUNDS, {"pool": 0.5, "unknown_threshold": 0, "sounds": []}),
    (SCENES, SOUNDS, {"pool": 2, "unknown_threshold": 0.8, "silence_dbfs": -40}),
    (
        replace(
            SCENES,
            channels=(Channel(name="raised", features=ENCODER, graph=RAISED),),
            weight_column=2,
            classify_every=2,
        ),
        toy_sounds(toy_encoder(floor=1e-13)),
        {"sounds": ["high", "low"], "sound_holds": {"low": 4}, "speech_threshold": 0.2},
    ),
]
PARTS = st.tuples(st.tuples(*[st.sampled_from([0, 0, 0.03, 0.7, 1])] * 3), st.integers(1, 9 * 16))


@pytest.fixture(scope="module", params=VARIANTS)
def exported(request):
    scenes, sounds, overrides = request.param
    engine = Engine(scenes, SPEECH, sound_model=sounds, **overrides)
    return engine, assemble(engine)


@settings(max_examples=15)
@given(st.lists(PARTS, min_size=1, max_size=9))
def test_the_graph_answers_as_the_engine_through_cuts_mixtures_and_silences(exported, parts):
    audio = np.concatenate([np.float32(gains) @ NOISES[:, : 1000 * n] for gains, n in parts])
    engine, portable = exported
    engine.reset()
    pairs = zip(run_portable(portable, audio), engine.push(audio), strict=True)
    assert [pair for pair in pairs if not agree(*pair, tolerance=2e-3)] == []


def test_broken_samples_and_a_dc_offset_are_repaired_as_in_the_engine():
    audio, engine = NOISES[0] + 0.2, Engine(SCENES, SPEECH, sound_model=SOUNDS)
    audio[RATE : RATE + 3] = np.nan, np.inf, -np.inf
    pairs = zip(run_portable(assemble(engine), audio), engine.push(audio), strict=True)
    assert all(agree(*pair) for pair in pairs)


def test_every_input_but_the_audio_is_a_state_of_a_fixed_shape():
    model = onnx.load_from_string(assemble(Engine(SCENES, SPEECH, sound_model=SOUNDS)))
    onnx.checker.check_model(model, full_check=True)
    audio, *states = model.graph.input
    outputs = {each.name: each.type for each in model.graph.output}
    assert onnx.helper.printable_value_info(audio) == "%audio[FLOAT, 4000]"
    assert all(outputs.pop(f"next_{state.name}") == state.type for state in states)
    assert {"scene_scores", "speech_prob", "sound_scores"} < set(outputs)


def test_a_graph_that_answers_otherwise_is_refused():
    other = assemble(Engine(SCENES, SPEECH, sound_model=SOUNDS, pool=1))
    with pytest.raises(EdgeascError, match="agrees with the engine in only"):
        check_portable(other, Engine(SCENES, SPEECH, sound_model=SOUNDS))


@pytest.mark.parametrize(
    ("option", "model"), [("--speech-model", "sparse-gp"), ("--model", FIXTURES / "model-v1.easc")]
)
def test_a_model_with_hand_made_features_is_refused_with_the_reason(option, model, tmp_path):
    assert "cannot be exported" in refusal(run("export", option, model, "-o", tmp_path / "a.onnx"))
    assert not list(tmp_path.iterdir())


def test_a_channel_that_skips_hops_is_refused():
    scenes = replace(SCENES, channels=(Channel(name="a", features=ENCODER, graph=RAISED, every=3),))
    with pytest.raises(EdgeascError, match="does not run at every hop"):
        assemble(Engine(scenes, SPEECH, sounds=[]))


def test_javascript_gets_the_answers_of_the_engine_from_the_exported_file(tmp_path):
    require((EXAMPLE / "node_modules").exists(), f"needs npm install in {EXAMPLE}")
    graph_file, wav = tmp_path / "edgeasc.onnx", tmp_path / "demo.wav"
    assert run("export", "-o", graph_file).returncode == 0
    soundfile.write(wav, read_mono(SHIPPED / "demo.ogg", RATE), RATE)
    command = [program("node"), EXAMPLE / "decide.mjs", graph_file, wav]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    got = [Decision(**{**x, "sounds": tuple(x["sounds"])}) for x in map(json.loads, lines)]
    expected = Engine().push(soundfile.read(wav)[0])
    assert len({each.scene for each in got}) > 1
    assert np.mean([agree(*pair) for pair in zip(got, expected, strict=True)]) >= LEAST_AGREEMENT
