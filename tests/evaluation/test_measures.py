from pathlib import Path

import pytest
from edgeasc_export.datasets import Recording
from edgeasc_export.evaluation.clips import ScoredClip
from edgeasc_export.evaluation.measures import clip_figures, streaming_figures
from edgeasc_export.evaluation.streams import StreamScorer

from edgeasc.engine import Decision


def clip(name, label, score_of_a, history=(True,)):
    scores = {"a": score_of_a, "b": 1 - score_of_a}
    return ScoredClip(Recording(Path("/d", name), label, name), scores, "a", [*history], [*history])


def stream_figures(*stretches, pool=0):
    """Each stretch is a label, and the scene that is published at each of its hops."""
    scorer, t = StreamScorer(pool), 0
    for label, scenes in stretches:
        scorer.begin_recording(label, t)
        for scene in scenes:
            t += 0.25
            scorer.note(Decision(t, scene, {"a": 0.6, "b": 0.4}, False, 0, 0))
    return streaming_figures([clip("1", "a", 1)], [scorer.results])


def test_figures_equal_those_worked_by_hand():
    one = [clip("1", "a", 0.95), clip("2", "b", 0.05)]
    two = [clip("3", "a", 0.95), clip("3", "a", 0.35), clip("4", "a", 0.05)]
    figures = clip_figures(one + two, {"1": one, "2": two}, ["a", "b"])
    assert figures["confusion"] == [[2, 2], [0, 1]]
    assert figures["accuracy"] == pytest.approx({"value": 3 / 5, "std": (2 / 3) / 2**0.5})
    assert figures["balanced_accuracy"]["value"] == pytest.approx(3 / 4)
    assert figures["precision"]["value"] == pytest.approx((1 + 1 / 3) / 2)
    assert figures["f1"]["value"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert figures["classes"]["b"]["recall"] == {"value": 1, "std": None}
    assert figures["calibration"]["expected_error"] == pytest.approx((4 * 0.2 + 0.65) / 5)
    assert [(f["path"], f["wrong_clips"]) for f in figures["worst_files"]] == [("4", 1), ("3", 1)]


def test_answers_outside_the_data_s_labels_lower_the_headline():
    clips = [clip("1", "a", 0.9), clip("2", "a", 0.1), clip("3", "a", 0.1), clip("4", "a", 0.1)]
    figures = clip_figures(clips, {}, ["a", "b"])
    assert (figures["wrong_clips"], figures["precision"]["value"]) == (3, 0.5)
    assert figures["balanced_accuracy"]["value"] == 0.25
    assert figures["most_confused"] == [{"label": "a", "taken_for": "b", "clips": 3, "share": 0.75}]


def test_the_share_of_time_right_counts_delays_and_unknown_as_wrong():
    figures = stream_figures(("a", ["unknown"] * 20 + ["a"] * 60), ("b", "a" * 40 + "b" * 40))
    assert figures["right_share"] == 100 / 160
    assert (figures["settled_right_share"], figures["best_score_right_share"]) == (1, 0.5)
    assert figures["seconds_between_cuts"] == 20


def test_delays_count_from_the_cut_and_missed_cuts_are_not_hidden():
    figures = stream_figures(("a", "a"), ("b", "aabab"), ("a", "bb"), ("b", "b"))
    assert (figures["cuts"], figures["cuts_followed"]) == (2, 1)
    assert figures["median_delay_seconds"] == 0.75


def test_changes_are_false_once_the_pool_holds_one_recording():
    figures = stream_figures(("a", ["b", "a", "a", "b", "unknown", "unknown"]), pool=0.5)
    assert (figures["false_changes"], figures["false_changes_with_unknown"]) == (2, 1)
    assert figures["false_changes_per_hour"] == pytest.approx(2 * 3600)


def test_a_short_clip_keeps_its_last_verdict():
    clips = [clip("1", "a", 1, [False]), clip("2", "a", 1, [False, True, True])]
    points = streaming_figures(clips, [])["accuracy_by_seconds"]
    assert [(p["seconds"], p["best_score"]) for p in points] == [(0.5, 0), (0.75, 0.5), (1, 0.5)]
