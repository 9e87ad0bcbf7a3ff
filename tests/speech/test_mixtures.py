"""Training audio has the properties that its labels claim."""

import librosa
import numpy as np
import pytest
from edgeasc_export.speech.mixtures import LENGTH, mixture
from edgeasc_export.speech.utterances import RATE, STEP, frame_power, marked_by_level

from export.recipes.encoder import voices


def vowels(hz=140, seconds=2.0):
    """Half a second on, half a second off."""
    time = np.arange(int(seconds * RATE)) / RATE
    buzz = sum(np.sin(2 * np.pi * order * hz * time) / order for order in range(1, 20))
    return (buzz * (time % 1 < 0.5) / 10).astype(np.float32)


def rng(seed=0):
    return np.random.default_rng(seed)


def test_pauses_are_marked_by_level():
    hiss = rng().standard_normal(2 * RATE, np.float32) / 1000
    active = marked_by_level(vowels() + hiss).active
    assert np.mean(active == (np.arange(80) % 40 < 20)) > 0.95


def test_song_holds_vowels_at_other_pitches():
    utterance = marked_by_level(vowels())
    assert np.median(voices.track_pitch(utterance.samples)[0]) == pytest.approx(140, rel=0.02)
    sung = voices.sing(utterance, rng(3))
    loud = frame_power(sung) > frame_power(sung).max() / 10
    heard = librosa.yin(sung, fmin=70, fmax=800, sr=RATE, frame_length=800, hop_length=STEP)
    assert loud.sum() > utterance.active.sum()
    assert np.ptp(12 * np.log2(np.quantile(heard[: len(loud)][loud], (0.1, 0.9)))) > 1


def test_a_whisper_has_no_pitch():
    whispered = voices.whisper(marked_by_level(vowels()), rng())
    assert voices.track_pitch(whispered.samples)[1].mean() < 0.1


@pytest.mark.parametrize("seconds", [0.25, 3])
def test_mixtures_are_seeded_finite_and_labelled_even_from_scraps(seconds):
    scraps = [rng().standard_normal(int(seconds * RATE), np.float32), np.zeros(RATE, np.float32)]
    speech = [marked_by_level(vowels(seconds=seconds))]
    made = [mixture(speech, scraps, rng(seed)) for seed in range(20)]
    assert all(len(samples) == LENGTH and np.isfinite(samples).all() for samples, _ in made)
    assert 0.3 < np.mean([words.any() for _, words in made]) < 0.9
    np.testing.assert_array_equal(mixture(speech, scraps, rng()).samples, made[0].samples)


def test_a_transposed_voice_is_higher_and_keeps_its_pace():
    utterance = marked_by_level(vowels())
    higher = voices.transpose(utterance, 1.5).samples
    loud = frame_power(higher) > frame_power(higher).max() / 10
    heard = librosa.yin(higher, fmin=70, fmax=800, sr=RATE, frame_length=800, hop_length=STEP)
    assert np.median(heard[: len(loud)][loud]) == pytest.approx(210, rel=0.03)
    assert np.mean(loud == utterance.active[: len(loud)]) > 0.9
