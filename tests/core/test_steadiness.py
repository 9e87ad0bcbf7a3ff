"""The scene follows its scores, and holds while they waver."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from noises import RATE, noise
from toy_models import LABELS, toy_encoder, toy_scenes, toy_speech

from edgeasc import Engine
from edgeasc.inference.pool import Pool, summarise

ENCODER = toy_encoder()
SCENES, SPEECH = toy_scenes(ENCODER), toy_speech(ENCODER)
NOISES = np.array([(x := noise(label, 40, 0)) / x.std() / 20 for label in LABELS])
LOW, MID, HIGH, ALL, NOTHING = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 0, 0)


def engine(**settings):
    return Engine(SCENES, SPEECH, sounds=[], **settings)


def audio(*parts):
    """Each part is the three noises' gains, and a number of seconds."""
    return np.concatenate([np.float32(gains) @ NOISES[:, : int(s * RATE)] for gains, s in parts])


def changes(decisions):
    """Each answer, with the time at which it came."""
    return [(scene, next(run).t) for scene, run in groupby(decisions, lambda each: each.scene)]


def answers(decisions):
    return [scene for scene, _ in changes(decisions)]


@pytest.mark.parametrize("pool", [None, 2, 10, 600])
def test_a_cut_is_followed_within_five_seconds_however_long_the_pool(pool):
    got = changes(engine(pool=pool).push(audio((LOW, 40), (HIGH, 20), (MID, 20))))
    named = [(scene, t) for scene, t in got if scene != "unknown"]
    assert [scene for scene, _ in named] == ["low", "high", "mid"]
    assert 40 < named[1][1] <= 45 and 60 < named[2][1] <= 65


def test_after_a_change_the_scores_describe_the_new_sound_alone():
    last = engine().push(audio((LOW, 40), (HIGH, 7)))[-1]
    alone = engine().push(audio((HIGH, 7)))[-1]
    assert last.scene_scores == pytest.approx(alone.scene_scores, abs=0.03)


def test_a_slow_fade_is_followed_by_its_end():
    rise = np.linspace(0, 1, 20 * RATE)
    fade = audio((LOW, 20)) * np.sqrt(1 - rise) + audio((HIGH, 20)) * np.sqrt(rise)
    decisions = engine().push(np.concatenate([audio((LOW, 40)), fade, audio((HIGH, 10))]))
    assert {each.scene for each in decisions if each.t >= 62} == {"high"}


def test_passing_sounds_do_not_change_the_scene():
    assert answers(engine().push(audio(*[(LOW, 15), (HIGH, 1)] * 5))[8:]) == ["low"]


def test_the_scene_holds_while_two_scores_waver_about_a_tie():
    wavering = [((1, 0, 0.93), 3), ((1, 0, 1), 3)] * 10
    decisions = engine(pool=3, unknown_threshold=0).push(audio(*wavering))[8:]
    tops = [max(each.scene_scores, key=each.scene_scores.get) for each in decisions]
    assert len(list(groupby(tops))) > 10
    assert len(answers(decisions)) == 1


GAINS = st.tuples(*[st.sampled_from([0, 0, 0.5, 1])] * 3)


@given(
    st.lists(st.tuples(GAINS, st.floats(0.1, 12)), min_size=1, max_size=8),
    st.sampled_from([0.5, 3, 30]),
)
def test_a_scene_is_never_named_with_a_score_under_half_of_the_top(parts, pool):
    for each in engine(pool=pool).push(audio(*parts)):
        top = max(each.scene_scores.values())
        assert each.scene_scores.get(each.scene, top) >= top / 2


def test_a_sound_that_was_not_taught_is_unknown_and_one_setting_moves_that():
    stream = audio((LOW, 20), (ALL, 20), (MID, 20))
    assert answers(engine().push(stream)[8:]) == ["low", "unknown", "mid"]
    shares = [
        np.mean([x.scene == "unknown" for x in engine(unknown_threshold=p).push(stream)[8:]])
        for p in (0, 0.5, 1)
    ]
    assert 0 == shares[0] < shares[1] < shares[2] == 1


def test_a_click_at_the_start_names_no_scene():
    assert answers(engine().push(audio((HIGH, 0.5), (ALL, 9)))) == ["unknown"]
    assert answers(engine().push(audio((HIGH, 3)))) == ["unknown", "high"]


def test_a_hush_is_passed_over_and_a_short_silence_keeps_the_scene():
    assert answers(engine().push(audio((LOW, 9), (NOTHING, 0.75), (LOW, 3)))[8:]) == ["low"]
    decisions = engine().push(audio((LOW, 9), (NOTHING, 3), (LOW, 3)))
    assert answers(decisions[8:]) == ["low", "silence", "low"]


@pytest.mark.parametrize("lost", [False, True])
@pytest.mark.parametrize("seconds", [1, 3.5, 7, 40])
def test_a_new_scene_after_a_silence_or_a_gap_is_followed(seconds, lost):
    live = engine()
    live.push(audio((LOW, 15)))
    if lost:
        live.skip(int(seconds * RATE))
    else:
        live.push(audio((NOTHING, seconds)))
    got = answers(live.push(audio((HIGH, 6))))
    assert got[-1] == "high"
    assert seconds < 5 or "low" not in got


def test_a_short_gap_takes_nothing_from_the_pool():
    live = engine()
    live.push(audio((LOW, 2)))
    live.skip(3 * RATE)
    scores = live.push(audio((HIGH, 0.5)))[-1].scene_scores
    assert scores["low"] > 5 * scores["high"]


def test_a_model_that_is_swapped_in_after_a_long_silence_starts_as_unknown():
    live = Engine(replace(SCENES, pool_seconds=2), SPEECH, sounds=[])
    live.push(audio((LOW, 9), (NOTHING, 30)))
    live.swap(SCENES)
    assert answers(live.push(audio((HIGH, 4)))) == ["unknown", "high"]


@given(st.integers(1, 60), st.integers(0, 99))
def test_a_summary_is_the_weighted_mean_and_deviation(count, seed):
    rows = np.random.default_rng(seed).uniform(0.05, 1, (count, 5)).astype(np.float32)
    for column, weights in ((None, None), (4, rows[:, 4])):
        mean = np.average(rows, 0, weights)
        deviation = np.average((rows - mean) ** 2, 0, weights) ** 0.5
        np.testing.assert_allclose(summarise(rows, column), [*mean, *deviation, count], atol=1e-5)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), max_size=30), st.integers(1, 9))
def test_the_pool_holds_the_sounding_hops_of_its_last_seconds(batches, hops):
    pool, history = Pool(seconds=2, width=1, most_hops=8), []
    for batch in batches:
        pool.advance(batch)[:, 0] = len(history) + np.arange(len(batch))
        for index, sounding in enumerate(batch):
            history.append(sounding)
            expected = [hop for hop in range(len(history))[-min(hops, 7) :] if history[hop]]
            assert pool.rows(index, hops)[:, 0].tolist() == expected
