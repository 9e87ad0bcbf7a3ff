"""`edgeasc train-speech`, as a user runs it."""

import re
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from edgeasc_export.speech import folders
from edgeasc_export.speech.scoring import hop_probabilities
from noises import noise
from support import run, shared

from edgeasc import Engine
from edgeasc.cli import edgeasc
from edgeasc.sources.file import find_audio, read_mono

RATE = 16_000


@pytest.fixture
def talk(tmp_path):
    folder = tmp_path / "talk"
    folder.mkdir()
    for index, path in enumerate(find_audio(shared("corpus/speech/librispeech"))[:15]):
        shutil.copy(path, folder / f"{index} é{path.suffix}")
    return folder


@pytest.fixture
def other(tmp_path):
    folder = tmp_path / "other"
    folder.mkdir()
    for index, label in enumerate(["low", "mid", "high"] * 2):
        stereo = np.column_stack([noise(label, 5, index)] * 2)
        soundfile.write(folder / f"{index}.flac", stereo, 22_050)
    return folder


@pytest.mark.parametrize(
    "options", [("--hours", 0.3), ("--hours", 1, "--from-scratch"), ("--method", "sparse-gp")]
)
def test_each_method_writes_a_model_that_tells_new_speech_from_noise(talk, other, options):
    model = talk.parent / "mine.easc"
    result = run("train-speech", talk, other, "-o", model, *options)
    assert result.returncode == 0, result.stderr
    found, false = map(float, re.search(r"this model +(\S+)% +(\S+)%", result.stdout).groups())
    assert found > 70
    assert false < 5
    engine = Engine(speech_model=model)
    sentence = read_mono(find_audio(shared("corpus/timit-sample"))[0], RATE)
    assert np.mean(hop_probabilities(engine, sentence) >= 0.5) > 0.6
    assert hop_probabilities(engine, noise("mid", 5, 99)).max() < 0.5


def invoke(*arguments):
    return CliRunner().invoke(edgeasc, ["train-speech", *map(str, arguments)])


def test_an_unreadable_file_is_named_and_left_out(talk, other):
    (talk / "notes.wav").write_text("not audio")
    result = invoke(talk, other, "-o", talk.parent / "mine.easc", "--hours", 0.1)
    assert result.exit_code == 1
    assert "notes.wav" in result.stderr
    assert "(15 files)" in result.stderr
    assert (talk.parent / "mine.easc").exists()


CLICKS = (np.arange(5 * RATE) % RATE == RATE // 2 + 200) * 0.9


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (None, (), "holds no audio files"),
        (b"text", (), "a.wav"),
        (np.zeros(5 * RATE), (), "not silent"),
        (noise("mid", 1, 0), (), "under 2 s"),
        (CLICKS, (), "only clicks"),
        (noise("high", 5, 0), ("--method", "sparse-gp"), "no voiced sound"),
        (CLICKS, ("--method", "sparse-gp", "--hours", 1), "--hours"),
        (CLICKS, ("--hours", "nan"), "--hours"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_speech_is_refused_with_its_cause(tmp_path, other, content, options, cause):
    (folder := tmp_path / "speech").mkdir()
    if isinstance(content, bytes):
        (folder / "a.wav").write_bytes(content)
    elif content is not None:
        soundfile.write(folder / "a.wav", content, RATE)
    result = invoke(folder, other, "-o", tmp_path / "mine.easc", *options)
    assert result.exit_code
    assert cause in result.stderr.splitlines()[-1]
    assert not (tmp_path / "mine.easc").exists()


def test_nested_folders_and_outputs_that_would_lose_work_are_refused(tmp_path, other):
    assert "under both" in invoke(tmp_path, other, "-o", tmp_path / "mine.easc").stderr
    assert "overwrite" in invoke(other, other, "-o", other / "0.flac").stderr
    assert "folder is missing" in invoke(other, other, "-o", tmp_path / "no/mine.easc").stderr


def test_a_long_pause_is_not_taken_for_speech(talk):
    sentence = read_mono(next(talk.iterdir()), RATE)
    recording = noise("low", 60, 0) / 100
    recording[: len(sentence)] += sentence
    soundfile.write(talk / "long.wav", recording, RATE)
    sounds, _ = folders.read_folder([talk / "long.wav"], "speech", np.random.default_rng(0))
    assert len(sounds.pieces) == 3
    marked = sum(each.active.sum() for each in sounds.utterances()) / 40
    assert 0.5 < marked / (len(sentence) / RATE) <= 1


def test_memory_is_bounded_and_no_file_is_on_both_sides(other, monkeypatch):
    rng = np.random.default_rng(0)
    trained, tested = folders.read_folder(find_audio(other), "other", rng)[0].split(rng)
    assert (len(trained.paths), len(tested.paths)) == (5, 1)
    assert not set(trained.paths) & set(tested.paths)
    monkeypatch.setattr(folders, "MAX_HOURS", 10 / 3600)
    assert 5 < folders.read_folder(find_audio(other), "other", rng)[0].seconds <= 10
