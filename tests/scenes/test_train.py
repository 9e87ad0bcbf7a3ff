import json

import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import load_dataset
from edgeasc_export.features import extract
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.segments import make_segments
from edgeasc_export.scenes.training import fit_scenes, hear_for
from noises import BANDS, RATE, noise, write_noises
from support import events, refusal, run, shared

from benchmarks.scenes.signals import hisses, tones
from edgeasc import Engine
from edgeasc.sources.file import read_mono


def write(folder, **recordings):
    for label, audio in recordings.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / label / "take.wav", audio, RATE)
    return folder


def train(data, model, *options):
    return run("train", data, "-o", model, "-j", 1, *options)


def last(engine, samples):
    engine.reset()
    return engine.push(samples)[-1]


@pytest.mark.parametrize("label", BANDS)
def test_the_engine_gives_scikit_learns_scores(fitted, noise_model, label):
    samples = noise(label, 4.5, 99) + 0.5 * noise("mid", 4.5, 98)
    features = extract([samples], RATE, edge().views)
    (expected,) = fitted.svm.predict_proba([fitted.summary(features)])
    scores = last(Engine(noise_model), samples).scene_scores
    assert list(scores.values()) == pytest.approx(expected, abs=2e-3)


def test_audible_sound_may_be_taught_as_silence(tmp_path):
    data = write(tmp_path / "data", silence=noise("low", 20, 1), hiss=noise("high", 20, 2))
    model = tmp_path / "room.easc"
    assert train(data, model).returncode == 0
    later = write(tmp_path / "later", silence=noise("low", 20, 3))
    (row,) = map(json.loads, run("classify", later, "--model", model).stdout.splitlines())
    assert row["scene"] == "silence"
    assert row["scene_scores"]["silence"] > 0.8


def test_a_model_knows_its_labels_and_answers_unknown_to_the_rest(noise_model):
    engine = Engine(noise_model)
    assert [last(engine, noise(label, 10, 99)).scene for label in BANDS] == list(BANDS)
    assert np.mean([last(engine, sound).scene == "unknown" for sound in tones()]) >= 0.9


def test_five_places_are_learnt_from_one_recording_each(tmp_path):
    places = load_dataset(shared("corpus/places/places.csv"))
    long = {e.label: e.path for e in places if soundfile.info(e.path).duration >= 60}
    audio = {
        name: read_mono(long[name], RATE) for name in ("cafe", "park", "rain", "water", "wind")
    }
    data = write(tmp_path / "data", **{name: each[: 40 * RATE] for name, each in audio.items()})
    result = train(data, tmp_path / "home.easc")
    assert result.returncode == 0, result.stderr
    assert "optimistic" in result.stdout
    engine = Engine(tmp_path / "home.easc")
    for name, each in audio.items():
        assert [last(engine, x).scene for x in np.split(each[40 * RATE : 60 * RATE], 2)] == [
            name
        ] * 2
    assert {last(engine, sound).scene for sound in hisses()} == {"unknown"}


def test_two_places_train_the_same_model_twice_and_replay_uses_it(tmp_path):
    data = write(tmp_path / "data", küche=noise("low", 70, 0), hall=noise("high", 70, 0))
    first, second = tmp_path / "first.easc", tmp_path / "second.easc"
    result = train(data, first)
    assert "Cross-validated accuracy: 100.0%" in result.stdout
    assert "Label tree" in result.stdout
    assert "Too little" not in result.stdout
    train(data, second, "--no-cache")
    assert first.read_bytes() == second.read_bytes()
    soundfile.write(tmp_path / "later.wav", noise("low", 10, 5), RATE)
    decisions = events(run("replay", tmp_path / "later.wav", "--model", first), "decision")
    assert decisions[-1]["scene"] == "küche"


def test_advice_names_confusable_short_silent_and_damaged_audio(tmp_path):
    twins = noise("mid", 240, 0)
    data = write(
        tmp_path / "data",
        hall=twins[: 120 * RATE],
        landing=twins[120 * RATE :],
        shed=noise("low", 8, 0),
        attic=np.zeros(20 * RATE),
    )
    (data / "shed" / "broken.wav").write_text("not audio")
    result = train(data, tmp_path / "home.easc")
    assert result.returncode == 1
    assert "broken.wav" in result.stderr
    assert any(
        f"{one} is confused with {other}" in result.stdout
        for one, other in (("hall", "landing"), ("landing", "hall"))
    )
    assert "Too little sound for shed (8 s)" in result.stdout
    assert "attic is left out: its audio is silent" in result.stdout
    assert Engine(tmp_path / "home.easc").model.labels == ("hall", "landing", "shed")


def test_one_sounding_label_is_refused_and_the_old_model_is_kept(tmp_path):
    data = write(tmp_path / "data", hall=noise("low", 5, 0), attic=np.zeros(5 * RATE))
    (model := tmp_path / "home.easc").write_bytes(b"old")
    assert "attic is silent" in refusal(train(data, model, "--overwrite"))
    assert model.read_bytes() == b"old"


def test_the_folds_of_a_single_recording_are_separated_stretches(tmp_path):
    data = write(tmp_path, hall=noise("low", 120, 0), shed=noise("mid", 120, 0))
    segments = make_segments(hear_for(load_dataset(data), edge()), edge().views)
    assert segments.split_by_time == ["hall", "shed"]
    folds = segments.folds[(segments.labels == 0) & segments.unaltered]
    assert len(set(folds)) == 5
    # Four gaps of two seconds.
    assert len(folds) == pytest.approx(479 - 4 * 8, abs=2)


def test_many_short_files_train(tmp_path):
    heard = hear_for(load_dataset(write_noises(tmp_path, files=35, seconds=0.6)), edge())
    assert fit_scenes(heard, edge()).balanced_accuracy > 0.95
