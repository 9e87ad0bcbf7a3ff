import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from edgeasc_export.datasets import load_dataset
from edgeasc_export.features import extract
from noises import BANDS, RATE, noise, write_noises
from support import EDGEASC, require, shared

from benchmarks.scenes.signals import hisses, tones
from edgeasc import Engine
from edgeasc.cli import edgeasc
from edgeasc.sources.file import read_mono


def write(folder, subtype=None, **recordings):
    for label, audio in recordings.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / label / "take.wav", audio, RATE, subtype)
    return folder


def invoke(*arguments):
    return CliRunner().invoke(edgeasc, [*map(str, arguments)], catch_exceptions=False)


def train(data, model, *options):
    return invoke("train", data, "-o", model, "-j", 1, *options)


def scenes(engine, samples):
    engine.reset()
    return [decision.scene for decision in engine.push(samples)]


@pytest.mark.parametrize("label", BANDS)
def test_the_engine_gives_scikit_learns_scores(fitted, noise_model, label):
    samples = noise(label, 4.5, 99) + 0.5 * noise("mid", 4.5, 98)
    summary = fitted.summary(extract([samples], RATE, fitted.profile.views))
    scores = Engine(noise_model).push(samples)[-1].scene_scores
    assert list(scores.values()) == pytest.approx(fitted.svm.predict_proba([summary])[0], abs=2e-3)


def test_audible_sound_may_be_taught_as_silence(tmp_path):
    data = write(tmp_path / "data", silence=noise("low", 20, 1), hiss=noise("high", 20, 2))
    train(data, model := tmp_path / "room.easc")
    later = write(tmp_path / "later", silence=noise("low", 20, 3))
    row = json.loads(invoke("classify", later, "--model", model).stdout)
    assert row["scene"] == "silence"
    assert row["scene_scores"]["silence"] > 0.8


def test_a_model_knows_its_labels_and_answers_unknown_to_the_rest(noise_model):
    engine = Engine(noise_model)
    for label in BANDS:
        answers = scenes(engine, noise(label, 6, 99))
        assert answers[-1] == label
        assert set(answers) <= {"unknown", label}
    assert np.mean([scenes(engine, sound)[-1] == "unknown" for sound in tones()]) >= 0.8


def test_five_places_are_learnt_from_one_recording_each_and_talk_is_none_of_them(tmp_path):
    folder = shared("corpus/places")
    audio = {}
    for name in ("cafe", "park", "rain", "water", "wind"):
        long = (p for p in sorted((folder / name).iterdir()) if soundfile.info(p).duration >= 60)
        audio[name] = read_mono(next(long), RATE)
    data = write(tmp_path / "data", **{name: each[: 40 * RATE] for name, each in audio.items()})
    result = train(data, tmp_path / "home.easc")
    assert "optimistic" in result.stdout
    engine = Engine(tmp_path / "home.easc")
    for name, each in audio.items():
        assert scenes(engine, each[40 * RATE : 60 * RATE])[-1] == name
    talk = [read_mono(path, RATE) for path in sorted(shared("corpus/timit-sample").glob("*/*.wav"))]
    assert np.mean(np.array(scenes(engine, np.concatenate(talk))) == "unknown") > 0.97
    assert np.mean([scenes(engine, sound)[-1] == "unknown" for sound in hisses()[::3]]) >= 0.75


def test_a_label_that_is_talk_is_learnt_though_the_bank_is_full_of_it(tmp_path):
    paths = sorted(shared("corpus/timit-sample").glob("*/*.wav"))
    talk = np.concatenate([read_mono(path, RATE) for path in paths])
    earlier, later = np.split(talk, [len(talk) * 3 // 4])
    data = write(tmp_path / "data", talk=earlier, fan=noise("low", 30, 0))
    train(data, tmp_path / "home.easc")
    assert np.mean(np.array(scenes(Engine(tmp_path / "home.easc"), later)[8:]) == "talk") > 0.9


@pytest.mark.parametrize(("files", "seconds"), [(40, 1), (30, 0.5), (20, 0.375)])
def test_short_clips_train_a_model_that_a_stream_finds_as_right_as_reported(
    tmp_path, files, seconds
):
    data = write_noises(tmp_path / "data", files=files, seconds=seconds)
    result = train(data, tmp_path / "m.easc")
    reported = float(re.search(r"accuracy: ([\d.]+)%", result.stdout)[1]) / 100
    engine, right = Engine(tmp_path / "m.easc"), []
    for label in BANDS:
        played = [each.read(RATE) for each in load_dataset(data) if each.label == label]
        for stream in (np.concatenate(played), noise(label, 15, 99)):
            right += [scene == label for scene in scenes(engine, stream)[8:]]
    assert reported > 0.9
    assert np.mean(right) == pytest.approx(reported, abs=0.1)


def test_clips_under_one_hop_are_called_too_short_and_not_silent(tmp_path):
    result = train(write_noises(tmp_path / "data", files=20, seconds=0.2), tmp_path / "m.easc")
    assert result.exit_code == 1
    assert "too short" in result.stderr
    assert "silent" not in result.stderr


def test_a_quiet_room_through_a_24_bit_microphone_trains_and_is_named(tmp_path):
    def faint(label, seed):
        return 1e-4 * (samples := noise(label, 20, seed)) / samples.std()

    data = write(tmp_path / "data", "PCM_24", hall=faint("low", 0), attic=faint("high", 0))
    assert train(data, tmp_path / "m.easc").exit_code == 0
    assert scenes(Engine(tmp_path / "m.easc"), faint("low", 1))[-1] == "hall"


def test_two_places_train_the_same_model_twice(tmp_path):
    data = write(tmp_path / "data", küche=noise("low", 70, 0), hall=noise("high", 70, 0))
    first, second = tmp_path / "first.easc", tmp_path / "second.easc"
    result = train(data, first)
    assert "Cross-validated accuracy: 100.0%" in result.stdout
    assert "Label tree" in result.stdout
    assert "Too little" not in result.stdout
    train(data, second, "--no-cache")
    assert first.read_bytes() == second.read_bytes()
    assert scenes(Engine(first), noise("low", 10, 5))[-1] == "küche"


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
    assert result.exit_code == 1
    assert "broken.wav" in result.stderr
    assert re.search("(hall|landing) is confused with (hall|landing)", result.stdout)
    assert "Too little sound for shed (8 s)" in result.stdout
    assert "attic is left out: its audio is silent" in result.stdout
    assert Engine(tmp_path / "home.easc").model.labels == ("hall", "landing", "shed")


def test_one_sounding_label_is_refused_and_the_old_model_is_kept(tmp_path):
    data = write(tmp_path / "data", hall=noise("low", 5, 0), attic=np.zeros(5 * RATE))
    (model := tmp_path / "home.easc").write_bytes(b"old")
    result = train(data, model, "--overwrite")
    assert result.exit_code == 1
    assert "attic is silent" in result.stderr
    assert model.read_bytes() == b"old"


def members(session):
    """The live processes of a session."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own, *_ = stat.read_text().rpartition(")")[2].split()
            if int(own) == session and state != "Z":
                found.append(int(stat.parent.name))
    return found


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_sigterm_leaves_no_worker_behind(tmp_path):
    require(Path("/proc/self/stat").exists(), "needs Linux")
    data, cache = write_noises(tmp_path / "data", files=12, seconds=20), tmp_path / "cache"
    command = [*EDGEASC, "train", data, "-o", tmp_path / "m.easc", "-j2", "--cache", cache]
    process = subprocess.Popen(command, start_new_session=True)
    try:
        wait_until(lambda: any(cache.rglob("output.pkl")))
        assert len(members(process.pid)) > 2
        process.terminate()
        assert process.wait(300) == 128 + signal.SIGTERM
        wait_until(lambda: not members(process.pid))
    finally:
        for pid in members(process.pid):
            os.kill(pid, signal.SIGKILL)
    assert not (tmp_path / "m.easc").exists()
