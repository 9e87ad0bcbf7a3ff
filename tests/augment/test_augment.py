import numpy as np
import pytest
from edgeasc_export import augment
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

RATE = 16_000
STAGES = [
    augment.cheap_microphone,
    augment.codec,
    augment.dropouts,
    augment.gain_control,
    augment.interference,
    augment.level_steps,
    augment.microphone,
    augment.noise_suppression,
    augment.overdrive,
    augment.reverberate,
    augment.telephone,
    augment.wall_echo,
    augment.Installation(),
]


@pytest.mark.parametrize("stage", STAGES)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    length=st.integers(1, 20_000),
    rate=st.sampled_from([8_000, 16_000, 44_100]),
    scale=st.sampled_from([0, 1e-5, 1]),
    seed=st.integers(0, 99),
)
def test_any_audio_comes_out_finite_and_as_long_and_the_seed_fixes_it(
    stage, length, rate, scale, seed
):
    samples = scale * np.random.default_rng(seed).standard_normal(length, np.float32)
    kept = samples.copy()
    first, second = (stage(samples, rate, np.random.default_rng(seed)) for _ in range(2))
    assert first.shape == samples.shape
    assert first.dtype == np.float32
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)
    assert np.array_equal(samples, kept)


def test_an_installation_keeps_the_level():
    rng = np.random.default_rng(0)
    samples = augment.at_level(augment.coloured_noise(RATE, rng), -80)
    levels = [augment.level_db(augment.Installation()(samples, RATE, rng)) for _ in range(20)]
    assert levels == pytest.approx([-80] * 20, abs=0.01)


def test_a_measured_room_adds_no_delay_and_agrees_with_scipy():
    rng = np.random.default_rng(0)
    response = augment.room_response(RATE, rng, rt60=0.3, direct_db=5)
    samples = augment.coloured_noise(RATE, rng)
    heard = augment.convolve(samples, np.pad(3 * response, (500, 0)))
    assert heard[8:] == pytest.approx(signal.convolve(samples, response)[: RATE - 8], abs=1e-4)


def test_gain_control_brings_a_loud_and_a_quiet_stretch_closer():
    rng = np.random.default_rng(0)
    samples = augment.coloured_noise(4 * RATE, rng)
    samples[2 * RATE :] *= 10
    quiet, loud = np.split(augment.gain_control(samples, RATE, rng), 2)
    assert 0 < augment.level_db(loud) - augment.level_db(quiet) < 14


def test_noise_suppression_takes_more_from_hiss_than_from_a_short_tone():
    rng = np.random.default_rng(0)
    samples = 0.01 * augment.coloured_noise(4 * RATE, rng)
    samples[:4_000] += np.sin(np.arange(4_000) / 3)
    heard = augment.noise_suppression(samples, RATE, rng)
    tone, hiss = (
        augment.level_db(samples[part]) - augment.level_db(heard[part])
        for part in (slice(4_000), slice(RATE, None))
    )
    assert tone < 0.5
    assert hiss > 3


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_coloured_noise_has_its_slope(exponent):
    hz, power = signal.welch(
        augment.coloured_noise(10 * RATE, np.random.default_rng(0), exponent=exponent), RATE
    )
    slope = np.polyfit(np.log(hz[8:-1]), np.log(power[8:-1]), 1)[0]
    assert slope == pytest.approx(-exponent, abs=0.1)


def test_a_room_decays_in_its_stated_time():
    response = augment.room_response(RATE, np.random.default_rng(0), rt60=0.6, direct_db=0)
    bass = signal.sosfilt(signal.butter(4, 800, fs=RATE, output="sos"), response)
    left_db = 10 * np.log10(np.cumsum(bass[::-1] ** 2)[::-1])
    assert (left_db[RATE // 10] - left_db[4 * RATE // 10]) == pytest.approx(30, abs=4)
