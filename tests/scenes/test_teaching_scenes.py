from dataclasses import replace

import numpy as np
import pytest
from edgeasc_export.features import View, extract
from edgeasc_export.scenes.teaching import extend_model
from noises import RATE, noise

from edgeasc import EdgeascError, Engine


def vectors(model, samples):
    view = View(features=model.encoder)
    return extract([samples], RATE, [view])[view][4:].astype(np.float16)


def answer(model, samples):
    return Engine(model).push(samples)[-1].scene


def whine(seconds, seed):
    return noise("low", seconds, seed) / 5 + 0.1 * np.sin(
        np.arange(seconds * RATE, dtype="f") * 0.8
    )


def test_a_new_scene_joins_the_old_ones_and_one_can_be_switched_off(noise_model):
    base = replace(noise_model, unknown_threshold=0.4)
    model, report = extend_model(base, [("workshop", vectors(base, whine(20, 0)))], off=["high"])
    assert model.labels == ("low", "mid", "workshop")
    assert model.unknown_threshold == 0.4
    assert report == {"workshop": {"accuracy": 1, "confused_with": {}}}
    assert answer(model, whine(6, 1)) == "workshop"
    assert [answer(model, noise(label, 6, 99)) for label in ("low", "mid")] == ["low", "mid"]


def test_the_users_word_outweighs_the_bases(noise_model):
    taught = [("kitchen", vectors(noise_model, noise("low", 20, 50)))]
    none = [vectors(noise_model, noise("high", 20, 50))]
    model, _ = extend_model(noise_model, taught, counterexamples=none)
    answers = [answer(model, noise(label, 6, 99)) for label in ("low", "mid", "high")]
    assert answers == ["kitchen", "mid", "unknown"]


@pytest.mark.parametrize(
    ("changes", "off", "cause"),
    [({"examples": None}, [], "cannot be taught"), ({}, ["low", "mid"], "needs two scenes")],
)
def test_what_cannot_be_taught_is_refused_with_the_cause(noise_model, changes, off, cause):
    with pytest.raises(EdgeascError, match=cause):
        extend_model(replace(noise_model, **changes), [], off=off)
