import numpy as np
import pytest
import soxr
from edgeasc_export.graphs.encoder import band_powers
from gammatone.fftweight import fft_weights
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import stft

from edgeasc.features.gammatone import Gammatone, gammatone_weights
from edgeasc.features.ring import Ring
from edgeasc.inference.extractor import Extractor
from edgeasc.inference.models import Descriptor


@pytest.mark.parametrize(
    ("rate", "size", "bands", "low", "high"),
    [(16_000, 800, 48, 50, 7400), (24_000, 1200, 128, 20, 11_025)],
)
def test_the_weights_agree_with_the_gammatone_package(rate, size, bands, low, high):
    expected, _ = fft_weights(size, rate, bands, 1, low, high, size // 2 + 1)
    got = gammatone_weights(rate=rate, fft_size=size, bands=bands, low_hz=low, high_hz=high)
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-9)


def described(front_end):
    return Descriptor(front_end=front_end, name="new_frames")


def streamed(samples, rate, cuts=()):
    extractor = Extractor([described(front_end := Gammatone())], rate)
    batches = [
        batch.outputs[front_end].copy()
        for block in np.split(samples, cuts)
        for batch in extractor.push(block)
    ]
    return np.concatenate(batches + [x.outputs[front_end].copy() for x in extractor.flush()])[1:]


@given(st.sampled_from([8000, 16_000, 22_050, 48_000]), st.lists(st.floats(0, 1), max_size=30))
def test_streamed_features_equal_whole_file_ones_to_the_last_bit(rate, places):
    noise = np.random.default_rng(1).normal(scale=0.1, size=10 * rate + 17).astype(np.float32)
    cuts = sorted(int(place * len(noise)) for place in places)
    np.testing.assert_array_equal(streamed(noise, rate, cuts), streamed(noise, rate))


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_a_segment_is_the_19_frames_of_an_offline_analysis(rate):
    noise = np.random.default_rng(2).normal(scale=0.1, size=2 * rate).astype(np.float32)
    offline = soxr.resample(noise, rate, 16_000)
    spectrum = 2 * np.abs(stft(offline, nperseg=800, boundary=None, padded=False)[2].T)
    weights, _ = fft_weights(800, 16_000, 48, 1, 50, 7400, 401)
    bands = np.log(spectrum[:, 2:] @ weights[:, 2:].T)
    segments = streamed(noise, rate)
    assert len(segments) == 7
    for index, segment in enumerate(segments):
        np.testing.assert_allclose(segment[:, :48], bands[10 * index : 10 * index + 19], atol=1e-3)


@given(st.integers(1, 5), st.floats(20, 7_990), st.sampled_from([1e-5, 1e-3, 1]))
def test_the_encoders_filter_bank_gives_the_powers_of_an_offline_analysis(hops, hz, noise):
    tone = np.sin(2 * np.pi * hz * np.arange(4_000 * hops) / 16_000)
    audio = np.float32(tone + np.random.default_rng(3).normal(scale=noise, size=len(tone)))
    padded = np.pad(audio.astype(float), (312, 0))
    spectrum = 2 * stft(padded, nperseg=512, noverlap=312, boundary=None, padded=False)[2].T
    weights = fft_weights(512, 16_000, 64, 1, 70, 7_800, 257)[0][:, 2:].T ** 2
    expected = np.abs(spectrum[:, 2:]) ** 2 @ (weights * (weights >= 1e-9))
    np.testing.assert_allclose(band_powers()(audio) ** 0.5, expected**0.5, rtol=1e-4, atol=1e-6)


def test_equal_declarations_share_one_front_end_and_each_frame_is_measured_once(monkeypatch):
    measured = []
    monkeypatch.setattr(
        Gammatone, "measure", lambda _, frames, out: measured.append(frames[..., 0].size)
    )
    stream = Extractor([described(Gammatone()), described(Gammatone(bands=48))], 16_000)
    for block in np.split(np.zeros(160_000), [100, 4000, 9000]):
        list(stream.push(block))
    assert sum(measured) == 400
    assert len(measured) <= 4


@given(st.integers(1, 5), st.integers(0, 30), st.lists(st.integers(1, 8), min_size=1, max_size=40))
def test_the_ring_gives_the_windows_of_the_whole_stream(step, overlap, counts):
    ring = Ring(window=step + overlap, step=step, most_rows=8 * step)
    rows = np.arange(1, sum(counts) * step + 1, dtype=np.float32)
    got = [ring.push(block).copy() for block in np.split(rows, np.cumsum(counts)[:-1] * step)]
    padded = np.pad(rows, (overlap, 0))
    expected = [padded[start : start + step + overlap] for start in range(0, len(rows), step)]
    np.testing.assert_array_equal(np.concatenate(got), expected)
