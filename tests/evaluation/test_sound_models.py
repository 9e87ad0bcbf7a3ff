import json

import numpy as np
import pytest
import soundfile
from noises import RATE, noise
from support import refusal, run
from toy_models import toy_encoder, toy_sounds

from edgeasc.inference.model_file import save_model


@pytest.fixture
def folder(tmp_path):
    """Four seconds each of low, mid, high and high again, which the labels call something else."""
    save_model(toy_sounds(toy_encoder()), tmp_path / "m.easc")
    (tmp_path / "card").mkdir()
    parts = [noise(label, 4, n) for n, label in enumerate(("low", "mid", "high", "high"))]
    soundfile.write(tmp_path / "card/a.wav", np.concatenate(parts), RATE)
    marks = ["0\t16\tscene: hall", "0\t4\tsound: LOW", "4\t8\tmid", "8\t12\thigh", "12\t16\tfan"]
    (tmp_path / "card/a.labels.txt").write_text("\n".join(marks))
    return tmp_path


def test_a_sound_model_is_scored_on_the_sound_ranges_of_a_label_track(folder):
    outputs = ["--json", "f.json", "--report", "r.html"]
    result = run("evaluate", "card", "--sound-model", "m.easc", *outputs, "-j", 1, cwd=folder)
    assert result.returncode == 0, result.stderr
    figures = json.loads((folder / "f.json").read_text())
    found = {s["label"]: (s["clips"], s["recall"], s["false_alerts"]) for s in figures["sounds"]}
    assert found == {"low": (1, 1, 0), "mid": (1, 1, 0), "high": (1, 1, 1)}
    assert figures["false_alerts_per_hour"] == pytest.approx(3600 / 12)
    assert "no such sound: fan" in result.stderr
    assert "300.0" in result.stdout and "300.0" in (folder / "r.html").read_text()


def test_options_of_scenes_are_refused_with_a_sound_model(folder):
    result = run("evaluate", "card", "--model", "m.easc", "--clip", 2, cwd=folder)
    assert "--clip is for scenes" in refusal(result)
