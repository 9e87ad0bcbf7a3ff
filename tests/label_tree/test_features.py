import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.signal
from edgeasc_export.features import extract
from edgeasc_export.label_tree.alignments import Interval
from edgeasc_export.label_tree.profile import CEPSTRA
from edgeasc_export.label_tree.triplets import PHONETIC, describe_spans
from gammatone.fftweight import fft_weights

from edgeasc.features.phonetic import MEASURES, Phonetic

NOISE = np.random.default_rng(0).normal(0, 0.1, 48_000).astype(np.float32)
TONE = np.sin(2 * np.pi * 1_500 * np.arange(16_000) / 16_000 + 0.1).astype(np.float32)


def streamed(samples, view, block=10**6):
    blocks = np.split(samples, range(block, len(samples), block))
    return extract(blocks, view.features.front_end.rate, [view])[view][1:]


def measured(frame):
    out = np.empty((1, 1, Phonetic().width), np.float32)
    Phonetic().measure(frame[None, None], out)
    return out[0, 0, :MEASURES]


def test_cepstra_are_the_mean_dct_of_ellis_gammatone_frames():
    weights, _ = fft_weights(1_200, 24_000, 128, 1, 1, 11_025, 601)
    weights[:, :2] = 0
    frames = librosa.util.frame(NOISE[:12_000], frame_length=1_200, hop_length=600, axis=0)
    magnitudes = np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 1_200))) / 300
    expected = scipy.fft.dct(np.log(magnitudes @ weights.T), norm="ortho").mean(axis=0)
    assert len(frames) == 19
    np.testing.assert_allclose(streamed(NOISE, CEPSTRA)[0], expected, atol=0.01)


def test_phonetic_measures_agree_with_librosa():
    frame = NOISE[:480] - NOISE[:480].mean()
    power = np.abs(np.fft.rfft(frame * np.hamming(480)) / 480)[:, None] ** 2
    mel = librosa.filters.mel(sr=16_000, n_fft=480, n_mels=18, fmin=100, htk=True, norm=None)
    logs = np.log(mel @ power)[:, 0]
    centroid = librosa.feature.spectral_centroid(S=power, sr=16_000).item() / 1000
    bandwidth = librosa.feature.spectral_bandwidth(S=power, sr=16_000).item() / 1000
    crossings = librosa.zero_crossings(frame, pad=False).sum() / 479
    values = measured(frame)
    np.testing.assert_allclose(values[:16], logs[2:] - logs[:-2], atol=1e-3)
    assert values[20:] == pytest.approx([np.log(power.sum()), crossings, centroid, bandwidth], 1e-3)


def test_a_tone_fills_its_own_sub_band_and_has_no_flux():
    assert measured(TONE[:480])[16:20].argmax() == 1
    flux = slice(56, 60)
    assert streamed(TONE, PHONETIC)[:, flux].max() < 1e-4 < streamed(NOISE, PHONETIC)[:, flux].min()


@pytest.mark.parametrize("view", [CEPSTRA, PHONETIC])
def test_block_sizes_change_nothing(view):
    np.testing.assert_array_equal(streamed(NOISE, view, 777), streamed(NOISE, view))


@pytest.mark.parametrize("view", [CEPSTRA, PHONETIC])
def test_a_triplet_is_described_as_the_stream_describes_the_same_audio(view):
    (row,) = describe_spans(NOISE, [Interval(0.25, 0.75, "a b c")], view)
    np.testing.assert_allclose(row, streamed(NOISE, view)[1], atol=2e-3)


@pytest.mark.parametrize("view", [CEPSTRA, PHONETIC])
def test_silent_and_tiny_spans_are_finite(view):
    spans = [Interval(0, 0.3, "a b c"), Interval(0.5, 0.5, "a b c")]
    assert np.isfinite(describe_spans(np.zeros(12_000, np.float32), spans, view)).all()
