"""The encoder, and the heads that share it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import soxr
from edgeasc_export.features import View, extract
from hypothesis import given
from hypothesis import strategies as st
from noises import RATE, noise
from toy_models import LABELS, graph, toy_encoder, toy_scenes, toy_sounds, toy_speech

from edgeasc import EdgeascError, Engine
from edgeasc.inference.graph import GraphRunner
from edgeasc.inference.model_file import read_model, save_model
from edgeasc.inference.models import Channel, Sound
from edgeasc.inference.sounds import SoundSwitches

ENCODER = toy_encoder()
SCENES, SPEECH, SOUNDS = toy_scenes(ENCODER), toy_speech(ENCODER), toy_sounds(ENCODER)
LOW, MID, HIGH = (noise(label, 6, 0) for label in LABELS)


def engine(rate=RATE, sound_model=SOUNDS, **settings):
    return Engine(SCENES, SPEECH, rate, sound_model=sound_model, **settings)


def times_on(decisions, label):
    times = [each.t for each in decisions if label in each.sounds]
    return times[0], times[-1]


def test_each_head_answers_from_one_run_of_the_encoder(monkeypatch):
    run, calls = GraphRunner.run, []
    monkeypatch.setattr(GraphRunner, "run", lambda *x: calls.append(x[1].shape[1]) or run(*x))
    copy = pickle.loads(pickle.dumps(SPEECH))
    last = Engine(SCENES, copy, sound_model=SOUNDS).push(MID)[-1]
    assert (last.scene, last.speech, last.sounds) == ("mid", True, ("mid",))
    assert calls.count(RATE // 4) == 1


def test_model_files_with_one_encoder_share_it_in_memory_and_answer_as_before(tmp_path):
    paths = [tmp_path / f"{number}.easc" for number in range(3)]
    for model, path in zip((replace(SCENES, examples=b"kept"), SPEECH, SOUNDS), paths, strict=True):
        save_model(model, path)
    scenes, speech, sounds = map(read_model, paths)
    assert scenes.encoder is speech.encoder is sounds.encoder
    assert scenes.examples == b"kept"
    assert Engine(scenes, speech, sound_model=sounds).push(MID) == engine().push(MID)


def test_a_model_outlives_a_change_of_encoder():
    older = toy_encoder(floor=1e-13)
    last = engine(sound_model=toy_sounds(older), detail=True).push(HIGH)[-1]
    assert (last.scene, last.sounds) == ("high", ("high",))
    assert set(last.detail.vectors) == {ENCODER.digest, older.digest}


@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_training_gets_the_embeddings_that_the_engine_computes(rate):
    audio = soxr.resample(np.concatenate([LOW, np.zeros(RATE), HIGH]), RATE, rate)
    live = engine(rate, detail=True)
    decisions = [d for block in np.array_split(audio, 99) for d in live.push(block)] + live.flush()
    features = extract(np.array_split(audio, 3), rate, [view := View(features=ENCODER)], -60)
    vectors = [each.detail.vectors[ENCODER.digest] for each in decisions]
    np.testing.assert_allclose(features[view][1:], vectors, atol=1e-6)
    assert np.flatnonzero(~features.sounding).tolist() == [0, 25, 26, 27]


@pytest.mark.parametrize("every", [1, 3, 8])
def test_a_channel_gives_the_same_answers_hop_by_hop_as_in_one_block(every):
    raised = graph("(float[N, 3] x) => (float[N, 3] y) { y = Add(x, little) }", little=0.05)
    channel = Channel(name="raised", features=ENCODER, graph=raised, every=every)
    scenes, audio = replace(SCENES, channels=(channel,)), np.concatenate([LOW, HIGH, MID, LOW])
    live, whole = (Engine(scenes, SPEECH, sounds=[]) for _ in range(2))
    hop_by_hop = [x for hop in audio.reshape(-1, RATE // 4) for x in live.push(hop)]
    for got, expected in zip(hop_by_hop, whole.push(audio), strict=True):
        assert got.scene == expected.scene
        assert got.scene_scores == pytest.approx(expected.scene_scores, abs=1e-5)


def test_sounds_overlap():
    both = LOW / LOW.std() + HIGH / HIGH.std() / 2
    last = engine(sound_thresholds={"low": 0.1, "high": 0.1}).push(both / 20)[-1]
    assert last.sounds == ("low", "high")
    assert tuple(last.sound_scores) == LABELS


@pytest.mark.parametrize("hold", [0, 1, 3.5])
def test_a_sound_stays_on_for_its_hold_time(hold):
    decisions = engine(sound_holds={"low": hold}).push(np.concatenate([LOW, HIGH]))
    assert times_on(decisions, "low") == (0.5, 6.25 + hold)


def test_silence_and_gaps_end_a_sound_whatever_its_hold_time():
    held = engine(sound_holds={"low": 600})
    assert times_on(held.push(np.concatenate([LOW, np.zeros(5 * RATE)])), "low")[1] <= 8
    assert held.push(LOW)[-1].sounds == ("low",)
    held.skip(1)
    assert all("low" not in each.sounds for each in held.push(HIGH))


def test_only_the_chosen_sounds_are_reported():
    assert set(engine(sounds=["high"]).push(LOW)[-1].sound_scores) == {"high"}
    assert engine(sounds=[]).push(LOW)[-1].sound_scores == {}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sounds": ["lwo"]}, "no sound named 'lwo': it has low, mid, high"),
        ({"sound_holds": {"x": 1}}, "no sound named 'x'"),
        ({"sound_holds": {"low": -1}}, "hold time of 'low'"),
        ({"sound_thresholds": {"low": 50}}, "threshold of 'low'"),
        ({"unknown_threshold": float("nan")}, "unknown threshold"),
        ({"sound_model": SPEECH}, "a speech model, where a sound model is needed"),
    ],
)
def test_mistaken_settings_are_named(settings, cause):
    with pytest.raises(EdgeascError, match=cause):
        engine(**settings)


@given(st.lists(st.integers(0, 8), max_size=80), st.integers(1, 4), st.integers(0, 5), st.data())
def test_the_switches_follow_their_definition_in_any_batches(eighths, span, hold, data):
    sound = Sound(label="a", threshold=0.57, release=0.5, hold_seconds=hold / 4, average_hops=span)
    probabilities, switches = np.float32(eighths)[:, None] / 8, SoundSwitches([sound])
    parts = np.split(probabilities, [data.draw(st.integers(0, len(eighths)))])
    scores, on = map(np.concatenate, zip(*map(switches.push, parts), strict=True))
    heard, was_on = -99, False
    for hop in range(len(eighths)):
        score = sum(eighths[max(hop + 1 - span, 0) : hop + 1]) / 8 / span
        if score >= (0.285 if was_on else 0.57):
            heard = hop
        was_on = hop - heard <= hold
        assert (scores[hop, 0], on[hop, 0]) == (pytest.approx(score), was_on)


@pytest.mark.parametrize("rate", [RATE, 48_000])
@pytest.mark.parametrize("encoder", [ENCODER, toy_encoder(floor=1e-13)])
def test_swapping_models_loses_no_decision_and_keeps_the_answers(rate, encoder):
    audio, live = soxr.resample(LOW, RATE, rate), engine(rate)
    decisions = live.push(audio[: 3 * rate + 77])
    live.swap(toy_scenes(encoder), sound_model=toy_sounds(encoder, average_hops=8, hold_seconds=0))
    decisions += live.push(audio[3 * rate + 77 :]) + live.flush()
    assert [each.t for each in decisions] == [hop / 4 for hop in range(2, 25)]
    assert {(each.scene, each.sounds) for each in decisions[8:]} == {("low", ("low",))}


def test_a_swap_leaves_the_other_heads_as_they_were():
    live = engine()
    live.push(LOW)
    live.swap(sound_model=replace(SOUNDS, sounds=tuple(Sound(label=x) for x in "abc")))
    got, expected = live.push(MID), engine().push(np.concatenate([LOW, MID]))[-24:]
    assert [(x.scene, x.scene_scores) for x in got] == [(x.scene, x.scene_scores) for x in expected]
    assert (live.sounds, got[-1].sounds) == (("a", "b", "c"), ("b",))
