import json

import numpy as np
import pytest
from edgeasc_export.datasets import load_dataset
from edgeasc_export.features import extract
from edgeasc_export.label_tree.flat_forest import FlatForest
from edgeasc_export.label_tree.profile import CEPSTRA, paper, scene_channel, with_trees
from edgeasc_export.label_tree.speech_lte import closeness, closest, with_speech
from edgeasc_export.label_tree.triplets import load_triplets
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.segments import make_segments
from edgeasc_export.scenes.training import fit_scenes, hear_for
from noises import BANDS, RATE, noise, write_noises
from support import refusal, run

from edgeasc import Engine
from edgeasc.inference.model_file import read_model

SMALL = with_trees(paper(), 10).with_svm(C=1, n_folds=3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_noises(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def phones(tmp_path_factory):
    """A "language" with two triplets in each scene's band."""
    folder = write_noises(tmp_path_factory.mktemp("phones"), files=6, seconds=1.2, seed=50)
    for audio in folder.glob("*/*.wav"):
        marks = [audio.parent.name, "a", "b", "c"]
        lines = (f"{4_800 * n} {4_800 * (n + 1)} {mark}\n" for n, mark in enumerate(marks))
        audio.with_suffix(".phn").write_text("".join(lines).replace(" a", f" {marks[0]}-a"))
    return folder


@pytest.fixture(scope="module")
def triplets(phones):
    return load_triplets(phones)[0]


@pytest.fixture(scope="module")
def examples(data, triplets):
    return hear_for(load_dataset(data), with_speech(SMALL, triplets, top=2))


def test_each_scene_chooses_the_triplets_that_sound_like_it(examples, triplets):
    segments = make_segments(examples, [CEPSTRA])
    forest = FlatForest(scene_channel(SMALL).embedding).fit(segments, 0)
    kappa = closeness(forest, triplets)
    first = forest.transform(triplets.cepstra[triplets.categories == 0])
    np.testing.assert_allclose(kappa[0], first.mean(axis=0), atol=1e-6)
    for column, label in enumerate(segments.names):
        chosen = [triplets.names[index] for index in closest(kappa[:, [column]], 2)]
        assert chosen == [f"{label} {label}-a b", f"{label}-a b c"]


def test_scenes_that_all_choose_one_triplet_still_get_a_tree():
    assert list(closest(np.array([[0.1, 0.2], [0.9, 0.8], [0.2, 0.3]]), 1)) == [1, 2]


@pytest.mark.parametrize(
    ("system", "kernel"),
    [
        *(("scene", kernel) for kernel in ("linear", "chi2", "intersection", "rbf")),
        ("speech", "intersection"),
        ("fusion", "fusion"),
    ],
)
def test_the_engine_gives_scikit_learns_scores(examples, triplets, system, kernel):
    profile = SMALL.with_svm(kernel=kernel)
    if system != "scene":
        profile = with_speech(profile, triplets, top=2, alone=system == "speech")
    fitted = fit_scenes(examples, profile)
    assert len(fitted.svm.blocks) == 1 + (system == "fusion")
    engine = Engine(export_model(fitted))
    for label in BANDS:
        samples = noise(label, 3, 99)
        features = extract([samples], RATE, profile.views)
        (expected,) = fitted.svm.predict_proba([fitted.summary(features)])
        engine.reset()
        decisions = [d for block in np.split(samples, 30) for d in engine.push(block)]
        scores = (decisions + engine.flush())[-1].scene_scores
        assert list(scores.values()) == pytest.approx(expected, abs=2e-3)
        assert max(scores, key=scores.get) == label


def test_train_writes_a_fusion_model(data, phones, tmp_path):
    options = ["--profile", "paper", "--trees", 10, "--phones", phones, "--top", 2, "-j", 1]
    result = run("train", data, "-o", tmp_path / "m.easc", *options)
    assert result.returncode == 0, result.stderr
    model = read_model(tmp_path / "m.easc")
    widths = {each.name: each.width for each in model.channels}
    assert (widths["scene-lte"], widths["speech-lte"]) == (2, 5)
    assert model.channels[0].features.front_end == CEPSTRA.features.front_end
    assert (model.pool_seconds, model.provenance["kernel"]) == (30, "fusion")


def test_a_speech_lte_too_large_for_memory_is_refused_before_training(data, phones, tmp_path):
    options = ["--profile", "paper", "--phones", phones, "--top", 200, "-j", 1]
    assert "lower --top" in refusal(run("train", data, "-o", tmp_path / "m.easc", *options))


def test_one_command_writes_the_three_tables(data, phones, tmp_path):
    options = ["--phones", phones, "--top", 2, "--trees", 10, "--folds", 2, "-j", 1]
    result = run("scene-tables", data, *options, "--json", tmp_path / "t.json")
    assert result.returncode == 0, result.stderr
    assert all(f"Table {number}" in result.stdout for number in (1, 2, 3))
    cells = json.loads((tmp_path / "t.json").read_text())["cells"]
    assert len(cells) == result.stdout.count(" ± ") - 1 == 4 + 5 + 4 + 1
    assert all(fold["accuracy"] > 0.8 for cell in cells for fold in cell["folds"])
