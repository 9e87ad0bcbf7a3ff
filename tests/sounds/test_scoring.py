import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import Recording
from edgeasc_export.sounds.scoring import mean_of, score_recordings, score_rows
from noises import RATE, noise
from toy_models import toy_encoder, toy_sounds

from edgeasc import Engine

MODEL = toy_sounds(toy_encoder(), threshold=0.4, average_hops=2)


def recording(folder, label, samples, **settings):
    path = folder / f"{len(list(folder.iterdir()))}.wav"
    soundfile.write(path, samples, RATE)
    return Recording(path, label, path.stem, **settings)


def by_label(recordings):
    scores, problems = score_recordings(MODEL, recordings)
    assert not problems
    return {each.label: each for each in scores}


def test_a_miss_and_a_false_alert_are_counted_where_they_happen(tmp_path):
    played = [("low", "low"), ("low", "low"), ("low", "high"), ("high", "high"), ("talk", "low")]
    scores = by_label(
        [recording(tmp_path, label, noise(band, 4, n)) for n, (label, band) in enumerate(played)]
    )
    low, high, mid = scores["low"], scores["high"], scores["mid"]
    assert (low.clips, low.recall, low.precision) == (3, pytest.approx(2 / 3), pytest.approx(2 / 3))
    assert (low.false_alerts, low.false_alerts_per_hour) == (1, 3600 / 8)
    assert (high.recall, high.precision) == (1, 0.5)
    assert (mid.recall, mid.precision, mid.average_precision) == (None, None, None)
    assert mean_of(list(scores.values()), "recall") == pytest.approx(5 / 6)
    assert score_rows([mid])[1] == ["mid", "0", "-", "-", "-", "0.0"]


def test_false_alerts_are_the_starts_that_the_engine_gives(tmp_path):
    rng = np.random.default_rng(0)
    bands = rng.choice(["low", "mid", "high"], 30)
    samples = np.concatenate([noise(x, rng.uniform(0.3, 2), n) for n, x in enumerate(bands)])
    scores = by_label([clip := recording(tmp_path, "background", samples)])
    decisions = Engine(sound_model=MODEL).push(clip.read(RATE))
    for label, score in scores.items():
        on = np.array([label in each.sounds for each in decisions], int)
        assert score.false_alerts == np.count_nonzero(np.diff(on, prepend=0) == 1) > 2


def test_a_sound_that_overlaps_another_range_is_no_false_alert_there(tmp_path):
    low, high = noise("low", 8, 0), noise("high", 8, 0)
    both = recording(tmp_path, "low", low / low.std() / 20 + high / high.std() / 20, start=0, end=6)
    scores = by_label([both, Recording(both.path, "high", both.group, start=2, end=8)])
    assert [(scores[x].recall, scores[x].false_alerts) for x in ("low", "high")] == [(1, 0)] * 2


def test_a_range_that_is_shorter_than_a_segment_is_still_heard(tmp_path):
    clip = recording(tmp_path, "low", noise("low", 2, 0), start=1, end=1.2)
    assert by_label([clip])["low"].recall == 1
