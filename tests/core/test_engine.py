import subprocess
import sys
import tracemalloc
from dataclasses import astuple
from operator import attrgetter

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from edgeasc import EdgeascError, Engine
from edgeasc.inference.model_file import SHIPPED, read_model
from edgeasc.sources.file import read_mono

RATE = 16_000
DEMO = read_mono(SHIPPED / "demo.ogg", RATE)
RAIN, NIGHT = DEMO[: 12 * RATE], DEMO[12 * RATE : 19 * RATE]
MODELS = read_model("scenes"), read_model("speech")
SOUNDS = read_model("sounds")


def engine(rate=RATE, **settings):
    return Engine(*MODELS, rate, sound_model=SOUNDS, **settings)


def decide(samples, rate=RATE, cuts=(), **settings):
    each = engine(rate, **settings)
    return [d for block in np.split(samples, cuts) for d in each.push(block)] + each.flush()


def numbers(decisions):
    return np.array([[d.speech_prob, *d.scene_scores.values()] for d in decisions])


def assert_same(got, expected, tolerance=1e-4):
    answers = attrgetter("t", "scene", "speech", "sounds")
    assert list(map(answers, got)) == list(map(answers, expected))
    np.testing.assert_allclose(numbers(got), numbers(expected), atol=tolerance)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 22_050, 44_100, 48_000, 192_000, 12_347])
def test_decisions_come_on_the_quarter_second_from_half_a_second(rate):
    noise = np.random.default_rng(0).normal(scale=0.1, size=3 * rate)
    assert [d.t for d in decide(noise, rate)] == [0.25 * hop for hop in range(2, 13)]
    assert decide(noise[:-1], rate)[-1].t == 2.75
    assert decide(noise[: (rate - 1) // 2], rate) == []


@given(
    st.sampled_from([16_000, 22_050, 48_000]),
    st.sampled_from([1, 2]),
    st.lists(st.floats(0, 1), max_size=40),
)
def test_any_split_into_blocks_gives_the_same_decisions(rate, channels, places):
    audio = soxr.resample(
        np.concatenate([RAIN[: 6 * RATE], np.zeros(RATE), NIGHT[: 3 * RATE]]), RATE, rate
    )
    if channels == 2:
        audio = np.stack([audio, 0.5 * np.roll(audio, 3)], axis=1)
    cuts = sorted(int(place * len(audio)) for place in places)
    assert_same(decide(audio, rate, cuts), decide(audio, rate))


def test_hop_by_hop_equals_one_batch_over_the_whole_demo():
    got, expected = decide(DEMO, cuts=range(4000, len(DEMO), 4000)), decide(DEMO)
    assert_same(got, expected)
    # A forest jumps at its thresholds, so what it is fed must agree to the last bit.
    assert [each.scene_scores for each in got] == [each.scene_scores for each in expected]


def test_a_decision_uses_no_later_audio():
    changed = np.concatenate([RAIN[: 4 * RATE], NIGHT])
    assert_same(decide(changed)[:15], decide(RAIN)[:15])


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_reading_the_samples_due_gives_a_decision_every_time(rate):
    each = engine(rate)
    counts = [len(each.push(np.zeros(each.samples_due))) for _ in range(400)]
    assert counts == [0] + [1] * 399
    assert each.position / rate - 100 < 0.05


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("value", [0, 0.4, -1, np.nan, np.inf])
def test_zeros_dc_and_broken_samples_are_silence_with_uniform_scores(rate, value):
    decisions = decide(np.full(2 * rate, value), rate)
    assert {(d.scene, d.speech, d.speech_prob) for d in decisions} == {("silence", False, 0)}
    np.testing.assert_allclose(numbers(decisions)[:, 1:], 1 / 9)


@given(
    st.sampled_from([16_000, 48_000]),
    st.sampled_from([1, 3]),
    st.lists(
        st.tuples(st.integers(0, 30_000), st.integers(1, 9000), st.floats(width=32)), max_size=6
    ),
)
def test_no_samples_give_nan(rate, channels, patches):
    audio = np.tile(RAIN[: 2 * rate, None], channels)
    for start, length, value in patches:
        audio[start : start + length : 2, 0] = value
    before = audio.copy()
    decisions = decide(audio, rate)
    assert np.isfinite([d.level_dbfs for d in decisions]).all()
    assert ((numbers(decisions) >= 0) & (numbers(decisions) <= 1)).all()
    np.testing.assert_allclose(numbers(decisions)[:, 1:].sum(axis=1), 1, atol=1e-4)
    np.testing.assert_array_equal(audio, before)


def test_a_dc_offset_changes_nothing_that_matters():
    assert_same(decide(RAIN + 0.3), decide(RAIN), tolerance=0.02)


def test_silence_keeps_the_scores_and_stays_out_of_the_pool():
    decisions = decide(np.concatenate([RAIN, np.zeros(11 * RATE), NIGHT]))
    silent = [d for d in decisions if 13 <= d.t <= 23]
    assert {d.scene for d in silent} == {"silence"}
    assert all(d.scene_scores == silent[0].scene_scores for d in silent)
    alone = decide(np.concatenate([np.zeros(RATE), NIGHT]))
    np.testing.assert_allclose(
        numbers(decisions[-20:])[:, 1:], numbers(alone[-20:])[:, 1:], atol=0.02
    )


def test_the_level_is_that_of_the_last_hop():
    sine = np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE) * np.repeat([1, 1, 0.1, 0.01], 4000)
    assert [d.level_dbfs for d in decide(sine)] == pytest.approx([-3.01, -23.01, -43.01], abs=0.01)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, ">i2", np.uint8, np.int8, np.float64])
def test_integer_pcm_is_scaled_by_its_type(dtype):
    steps = np.round(RAIN[: 2 * RATE] * 256).astype(float) / 128
    if np.dtype(dtype).kind == "f":
        pcm = steps
    else:
        limits = np.iinfo(dtype)
        pcm = ((steps + 1) * (limits.max - limits.min + 1) / 2 + limits.min).astype(dtype)
    assert_same(decide(pcm), decide(steps.astype(np.float32)))


@pytest.mark.parametrize("cuts", [(), range(160, 2 * RATE, 160)])
def test_16_bit_samples_in_an_int32_array_are_heard(cuts):
    pcm = np.int16(RAIN[: 2 * RATE] * 2**15)
    assert decide(pcm.astype(np.int32), cuts=cuts) == decide(pcm, cuts=cuts)


def test_quiet_24_and_32_bit_samples_stay_quiet():
    hiss = np.random.default_rng(0).integers(-40, 40, RATE, np.int32)
    after_sound = np.concatenate([np.int32(RAIN[:RATE] * 2**30), hiss])
    assert decide(hiss << 8)[-1].level_dbfs < -100
    assert decide(after_sound)[-1].level_dbfs < -100


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, -1e6, 0])
@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_a_burst_of_nonsense_leaves_no_trace(rate, value):
    audio = soxr.resample(DEMO[: 30 * RATE], RATE, rate)
    broken = audio.copy()
    broken[: rate // 8] = broken[rate : 2 * rate : 3] = value
    got, expected = decide(broken, rate, pool=5), decide(audio, rate, pool=5)
    assert [each.scene for each in got[-20:]] == [each.scene for each in expected[-20:]]
    np.testing.assert_allclose(numbers(got[-20:]), numbers(expected[-20:]), atol=0.1)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (1, 0), (0, 1), (1, -1, 0, 1, 0, 0, 1, -1)])
def test_opposite_and_dead_channels_sound_like_mono(gains):
    # Rumble gives each hop a mean of its own, which must not turn into clicks between hops.
    mono = RAIN / 100 + np.sin(np.arange(len(RAIN)) * 0.002, dtype=np.float32) / 4
    got, expected = decide(mono[:, None] * np.float32(gains) + 0.01), decide(mono)
    # The offset rounds the samples, which can tip one of the encoder's integers.
    assert_same(got, expected, tolerance=0.02)
    assert got[-1].level_dbfs == pytest.approx(expected[-1].level_dbfs, abs=0.01)


@pytest.mark.parametrize("other", ["inverted", "hiss"])
def test_single_clicks_in_one_channel_keep_their_level(other):
    clicks = np.zeros(48_000, np.float32)
    clicks[1::4_001] = 0.5
    hiss = np.random.default_rng(0).normal(scale=1e-4, size=len(clicks))
    got = decide(np.column_stack((clicks, -clicks if other == "inverted" else hiss)))
    levels = [each.level_dbfs for each in decide(clicks)]
    assert [each.level_dbfs for each in got] == pytest.approx(levels, abs=0.01)


def test_the_channel_count_may_change_between_blocks():
    each = engine()
    got = each.push(RAIN[:9000]) + each.push(np.tile(RAIN[9000:21_000, None], 2))
    got += each.push(RAIN[21_000:32_000, None])
    assert_same(got, decide(RAIN[:32_000]), tolerance=0.05)


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_no_segment_spans_lost_audio(rate):
    each = engine(rate)
    got = each.push(RAIN[:rate])
    each.skip(int(0.6 * rate))
    got += each.push(RAIN[: rate + rate // 2]) + each.flush()
    assert [d.t for d in got] == [0.5, 0.75, 1.0, 2.25, 2.5, 2.75, 3.0]


def test_the_pool_outlasts_a_short_gap_and_forgets_in_a_long_one_without_drift():
    def after_gap(seconds):
        each = engine()
        each.push(RAIN)
        each.skip(seconds * RATE)
        return each.push(NIGHT[: 2 * RATE])

    year = 365 * 86_400
    assert after_gap(year)[0].t == 12 + year + 0.5
    np.testing.assert_allclose(
        numbers(after_gap(year)), numbers(decide(NIGHT[: 2 * RATE])), atol=1e-4
    )
    assert np.abs(numbers(after_gap(1)) - numbers(after_gap(year))).max() > 0.1


def test_a_shorter_pool_forgets_sooner():
    def after(earlier, pool):
        return numbers(decide(np.concatenate([earlier, NIGHT[: 3 * RATE]]), pool=pool))[-1, 1:]

    short, long = (np.abs(after(RAIN, pool) - after(NIGHT, pool)).max() for pool in (1, 30))
    assert short < long / 4


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_a_reset_engine_equals_a_new_one(rate):
    used = engine(rate)
    used.push(np.tile(NIGHT[:70_001, None], 2) + 0.2)
    used.skip(777)
    used.push(RAIN[:50_000])
    used.reset()
    assert list(map(astuple, used.push(RAIN) + used.flush())) == list(
        map(astuple, decide(RAIN, rate))
    )


def test_memory_stays_flat():
    each = engine()
    tracemalloc.start()
    held = []
    for _ in range(4):
        for hop in RAIN.reshape(-1, 4000):
            each.push(hop)
        each.push(DEMO)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[1] < 20_000


GROWING_BLOCKS = """
import numpy as np
from edgeasc import Engine
from edgeasc.cli.costs import peak_mib
engine, audio = Engine(), np.sin(np.arange(160_000, dtype=np.float32) ** 2)
engine.push(audio[:12_000])
before = peak_mib()
for hops in range(1, 41):
    engine.push(audio[: 4000 * hops])
print(peak_mib() - before)
"""


def test_blocks_of_many_sizes_share_their_working_memory():
    assert float(subprocess.check_output([sys.executable, "-c", GROWING_BLOCKS])) < 40


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: engine(0), "sample rate"),
        (lambda: engine(pool=0.1), "pool"),
        (lambda: engine(pool=float("nan")), "pool"),
        (lambda: engine(speech_threshold=50), "threshold"),
        (lambda: engine().push(np.zeros((2, 16_000))), r"\(n, channels\)"),
        (lambda: engine().push(np.zeros(9, complex)), "full scale"),
        (lambda: engine().skip(-1), "forward"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(EdgeascError, match=cause):
        mistake()


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_raw_bytes_are_refused_and_not_heard_as_8_bit_noise(kind):
    with pytest.raises(EdgeascError, match="frombuffer"):
        engine().push(kind(np.int16(RAIN * 32767).tobytes()))


def test_a_rate_in_place_of_a_model_is_explained():
    with pytest.raises(EdgeascError, match="sample_rate="):
        Engine(16_000)
