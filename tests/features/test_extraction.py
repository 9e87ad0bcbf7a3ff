import importlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from edgeasc_export import augment, cache
from edgeasc_export.datasets import Recording
from edgeasc_export.features import View, extract, extract_copies, extract_examples, problems_of
from noises import RATE, noise
from toy_models import toy_encoder, toy_scenes, toy_speech

from edgeasc import Engine

ENCODER = toy_encoder()
VIEW = View(features=ENCODER)


def written(folder, samples, name="take.wav", rate=RATE):
    soundfile.write(folder / name, samples, rate, "FLOAT")
    return Recording(folder / name, "hall", name)


@pytest.mark.parametrize("seed", range(3))
def test_blocks_of_any_size_give_the_engines_own_embedding(seed):
    samples = np.concatenate([noise("low", 2, seed), np.zeros(RATE), noise("high", 2, seed)])
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=6))
    features = extract(np.split(samples, cuts), RATE, [VIEW])
    decisions = Engine(toy_scenes(ENCODER), toy_speech(ENCODER), sounds=[], detail=True).push(
        samples
    )
    vectors = [each.detail.vectors[ENCODER.digest] for each in decisions]
    np.testing.assert_allclose(features[VIEW][1:], vectors, atol=1e-6)
    assert np.flatnonzero(~features.sounding).tolist() == [0, 9, 10, 11]


def test_a_view_with_a_period_holds_each_result_until_the_next():
    slow = replace(VIEW, every=3)
    features = extract([noise("mid", 3, 0)], RATE, [VIEW, slow])
    np.testing.assert_array_equal(features[slow][1:], features[VIEW][1::3].repeat(3, axis=0)[:11])


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
def test_an_augmented_copy_has_a_row_for_each_hop_of_the_original(rate):
    rng = np.random.default_rng(rate)
    for length in (rate // 2, 3 * rate // 4 + 1, *rng.integers(100, 2 * rate, 3)):
        samples = rng.normal(0, 0.1, length).astype(np.float32)
        plain, copy = extract_copies([samples], rate, [VIEW], [augment.Installation()])
        assert len(plain) == len(copy) == length * 4 // rate


def test_ranges_of_one_file_are_measured_and_cached_apart(tmp_path):
    whole = written(tmp_path, np.concatenate([noise("low", 4, 0), noise("high", 4, 0)]))
    ranges = [replace(whole, start=0, end=4), replace(whole, start=5, end=8)]
    low, high = extract_examples(ranges, [VIEW], cache=tmp_path / "cache")
    assert low.features[VIEW].argmax(axis=1).tolist() == [0] * 16
    assert high.features[VIEW].argmax(axis=1).tolist() == [2] * 12


def test_a_lead_in_makes_every_hop_of_a_short_clip_usable(tmp_path):
    clip = written(tmp_path, noise("mid", 0.375, 0))
    assert extract_examples([clip], [VIEW])[0].features.sounding.tolist() == [False]
    assert extract_examples([clip], [VIEW], lead_in=6)[0].features.sounding.tolist() == [True]


def test_an_unreadable_file_is_a_problem_and_not_an_error(tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    examples = extract_examples([Recording(tmp_path / "broken.wav", "hall", "1")], [VIEW])
    assert "broken.wav" in problems_of(examples)[0]
    assert len(examples[0].features) == 0


def test_the_cache_notices_new_audio_and_an_edited_augmentation(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = tmp_path / "own_augmentation.py"
    source.write_text("calls = []\ndef alter(x, rate, rng):\n    calls.append(1)\n    return x\n")
    module = importlib.import_module("own_augmentation")

    def measured(label):
        recording = written(tmp_path, noise(label, 1, 0))
        return extract_examples([recording], [VIEW], [module.alter], tmp_path / "cache")[0]

    first = measured("low")
    extract_examples(
        [Recording(tmp_path / "take.wav", "a", "b")], [VIEW], [module.alter], tmp_path / "cache"
    )
    assert module.calls == [1]
    assert measured("high").features[VIEW][-1].argmax() != first.features[VIEW][-1].argmax()
    source.write_text("def alter(x, rate, rng):\n    return 0 * x\n")
    importlib.reload(module)
    (edited,) = extract_examples(
        [Recording(tmp_path / "take.wav", "a", "b")], [VIEW], [module.alter], tmp_path / "cache"
    )
    assert not edited.augmented[0].sounding.any()


def test_an_edit_anywhere_in_the_packages_is_a_new_key(tmp_path, monkeypatch):
    (package := tmp_path / "package" / "augment").mkdir(parents=True)
    monkeypatch.setattr(cache.edgeasc_export, "__path__", [str(package.parent)])
    results = []
    for number, text in enumerate(["gain = 1", "gain = 1", "gain = 2"]):
        (package / "levels.py").write_text(text)
        cache._code_digest.cache_clear()
        results.append(cache.cached(tmp_path / "cache", "key", number.__int__))
    cache._code_digest.cache_clear()
    assert results == [0, 0, 2]
