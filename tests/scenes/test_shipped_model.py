from itertools import groupby

import numpy as np
import pytest
import soxr
from edgeasc_export.datasets import load_dataset
from edgeasc_export.evaluation.clips import score_clips
from support import shared

from benchmarks.scenes.signals import RATE, hisses, tones
from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED, read_model
from edgeasc.sources.file import read_mono

MODEL = read_model("scenes")
ENGINE = Engine(MODEL)
DEMO = read_mono(SHIPPED / "demo.ogg", RATE)
WEATHER = {"rain", "water", "wind"}


def decide(samples):
    ENGINE.reset()
    return ENGINE.push(samples) + ENGINE.flush()


def changes(samples):
    return [scene for scene, _ in groupby(d.scene for d in decide(samples) if d.t >= 2)]


def test_it_is_small_and_knows_the_nine_scenes():
    assert (SHIPPED / "scenes.easc").stat().st_size < 2.9e6
    assert " ".join(MODEL.labels) == "cafe home night park rain street transport water wind"


@pytest.mark.parametrize("gain", [0.1, 1, 3])
def test_the_demo_is_heard_as_it_was_made_at_any_gain(gain):
    assert changes(gain * DEMO) == ["rain", "night", "wind"]


def test_crickets_and_wind_are_known_in_a_telephones_band():
    narrow = soxr.resample(soxr.resample(DEMO[12 * RATE :], RATE, 8_000), 8_000, RATE)
    assert changes(narrow) == ["night", "wind"]


def test_hiss_does_not_settle_on_weather():
    answers = [[d.scene for d in decide(sound)] for sound in hisses()]
    assert {each[-1] for each in answers} <= {"home", "unknown", "silence"}
    assert np.isin(answers, list(WEATHER)).mean() < 0.02


def test_tones_are_unknown():
    assert np.mean([decide(sound)[-1].scene == "unknown" for sound in tones()]) >= 0.9


def test_music_that_it_was_not_trained_on_is_unknown():
    listed = load_dataset(shared("corpus/music/music.csv"))
    clips = score_clips(MODEL, [e for e in listed if e.columns["ship"] == "no"], 10).clips
    assert np.mean([clip.answer == "unknown" for clip in clips]) >= 0.7


def test_places_that_it_was_not_trained_on_are_mostly_named():
    listed = load_dataset(shared("corpus/places/places.csv"))
    clips = score_clips(MODEL, [e for e in listed if e.columns["ship"] == "no"], 10).clips
    assert np.mean([clip.answer == clip.recording.label for clip in clips]) >= 0.66
