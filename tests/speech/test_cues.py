"""The cues mean what they say, on sounds whose pitch and level are known."""

import numpy as np
import pytest
from edgeasc_export.speech.training import CueReader
from hypothesis import given
from hypothesis import strategies as st

from edgeasc.errors import EdgeascError
from edgeasc.features.gammatone import Gammatone
from edgeasc.inference.version1.voice_cues import CUES, ENVELOPE, GLIDES, PITCH_RANGES, voice_cues

RATE = 16_000
TIME = np.arange(RATE) / RATE
read = CueReader()


def buzz(hz):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hz, RATE)) / RATE
    return (sum(np.sin(order * phase) / order for order in range(1, 12)) / 10).astype(np.float32)


def hiss(seed=0):
    return np.random.default_rng(seed).standard_normal(RATE, np.float32) / 100


def pitch_strengths(samples):
    return read(samples)[10:, ENVELOPE : ENVELOPE + 2 * PITCH_RANGES : 2].mean(axis=0)


@pytest.mark.parametrize("hz", [104, 135, 175, 228, 296, 384])
def test_the_strongest_pitch_range_holds_the_fundamental(hz):
    strengths = pitch_strengths(buzz(hz) + hiss())
    assert strengths.argmax() == int(PITCH_RANGES * np.log(hz / 70) / np.log(560 / 70))
    assert strengths.max() > 2 * pitch_strengths(hiss()).max()


@pytest.mark.parametrize("shift", [-0.024, 0, 0.036])
def test_the_likeliest_glide_is_the_true_one(shift):
    _, shifts = GLIDES[0]
    frames = np.clip(40 * TIME - 20, -10, 10)
    cues = read(buzz(180 * np.exp(shift * frames)) + hiss() / 10)
    likeness = cues[15:25, ENVELOPE + 2 * PITCH_RANGES :][:, : len(shifts)].mean(axis=0)
    assert shifts[likeness.argmax()] == pytest.approx(shift)


@given(st.floats(-40, 10), st.integers(0, 99))
def test_gain_moves_the_levels_and_nothing_else(decibels, seed):
    samples, gain = buzz(120 + seed) + hiss(seed), 10 ** (decibels / 20)
    change = (read(samples * np.float32(gain)) - read(samples))[3:]
    np.testing.assert_allclose(change[:, :CUES], 0, atol=0.03)
    np.testing.assert_allclose(change[:, CUES:], np.log(gain), atol=0.01)


@pytest.mark.parametrize("samples", [0 * TIME, 0 * TIME + 1, np.sign(buzz(100)), TIME == 0.5])
def test_degenerate_input_gives_bounded_cues(samples):
    cues = read(samples.astype(np.float32))
    assert np.isfinite(cues).all()
    assert np.abs(cues[:, :CUES]).max() <= 1


def test_another_front_end_is_refused():
    with pytest.raises(EdgeascError, match="default gammatone"):
        voice_cues(Gammatone(bands=32))
