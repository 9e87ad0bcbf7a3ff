import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import Dataset, Recording, load_dataset
from edgeasc_export.evaluation import runs
from edgeasc_export.evaluation.clips import ClipResults, ScoredClip
from edgeasc_export.evaluation.report import render_report
from edgeasc_export.evaluation.streams import score_stream
from edgeasc_export.label_tree.profile import paper, with_trees
from noises import RATE, noise, write_noises
from playwright.sync_api import sync_playwright
from support import program, refusal, run

from edgeasc import Engine
from edgeasc.errors import EdgeascError
from edgeasc.inference.model_file import read_model

RECIPE = ["--profile", "paper", "--trees", 10, "--folds", 2]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_noises(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.easc"
    assert run("train", data, "-o", path, "-j", 1).returncode == 0
    return path


def test_a_model_is_scored_on_all_that_can_be_read(model, tmp_path):
    write_noises(tmp_path, files=2, seconds=4.5, seed=20)
    (tmp_path / "low").rename(tmp_path / "LOW")
    (tmp_path / "mid/20.wav").rename(tmp_path / "high/misfiled.wav")
    (tmp_path / "high/broken.wav").write_text("not audio")
    soundfile.write(tmp_path / "high/hush.wav", np.zeros(2 * RATE), RATE)
    soundfile.write(tmp_path / "high/tiny.wav", noise("high", 0.3, 1), RATE)
    (tmp_path / "tone").mkdir()
    soundfile.write(tmp_path / "tone/1.wav", np.sin(np.arange(2 * RATE)) / 4, RATE)

    result = run("evaluate", tmp_path, "--model", model, "--clip", 2, "--json", "-", "-j", 1)
    figures = json.loads(result.stdout)
    assert result.returncode == 1
    assert "broken.wav" in result.stderr and "tiny.wav is under 500 ms" in result.stderr
    assert (figures["clips"], figures["silent_clips"]) == (12, 1)
    assert figures["confusion"] == [[4, 0, 2], [0, 4, 0], [0, 0, 2]]
    assert [each["path"] for each in figures["worst_files"]] == ["high/misfiled.wav"]
    assert (figures["untaught"]["labels"], figures["untaught"]["clips"]) == (["tone"], 1)


@pytest.mark.parametrize("command", [["train", "-o", "m.easc"], ["evaluate", *RECIPE]])
def test_a_file_that_is_damaged_halfway_is_named_and_the_rest_are_used(data, tmp_path, command):
    damaged = shutil.copytree(data, tmp_path / "data") / "low/damaged.wav"
    soundfile.write(damaged, noise("low", 20, 9), RATE)
    first = damaged.read_bytes()
    soundfile.write(damaged, noise("low", 20, 9), 2 * RATE)
    damaged.write_bytes(first + damaged.read_bytes())  # Its format changes halfway.
    result = run(*command, "data", "-j", 1, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("damaged.wav")) == (1, 1)
    assert "100.0" in result.stdout


def test_a_label_named_silence_is_scored_like_any_other(model, tmp_path):
    def renamed(tree):
        if isinstance(tree, str):
            return tree.replace("low", "silence")
        return [renamed(side) for side in tree]

    taught = read_model(model)
    taught = replace(taught, labels=tuple(renamed(taught.labels)), tree=renamed(taught.tree))
    (write_noises(tmp_path, files=2, seed=30) / "low").rename(tmp_path / "silence")
    figures = runs.evaluate_model(taught, load_dataset(tmp_path))
    assert (figures["silent_clips"], figures["classes"]["silence"]["recall"]["value"]) == (0, 1)
    assert figures["streaming"]["hours"] * 3600 == pytest.approx(3 * 2 * 4, abs=0.5)


def test_a_folder_around_the_labels_is_explained(tmp_path):
    dataset = load_dataset(write_noises(tmp_path / "inner", files=2, seconds=1).parent)
    assert "inner is the only label" in dataset.notes[0]
    with pytest.raises(EdgeascError, match="would train on inner alone"):
        runs.evaluate_recipe(paper(), dataset)


def test_the_delay_is_the_one_that_an_engine_shows(model, tmp_path):
    sounds = {label: noise(label, 20, 7) for label in ("low", "high")}
    for label, samples in sounds.items():
        (tmp_path / label).mkdir()
        soundfile.write(tmp_path / label / "1.wav", samples, RATE, "FLOAT")
    delays = []
    for first, second in (("low", "high"), ("high", "low")):
        decisions = Engine(model).push(np.concatenate((sounds[first], sounds[second])))
        delays.append([next(each.t - 20 for each in decisions if each.scene == second)])
    results = score_stream(read_model(model), load_dataset(tmp_path), 0)
    assert results.counts["cuts"] == 1 and results.delays in delays
    assert results.counts["hops"] == len(decisions)


def test_a_hush_is_neither_wrong_nor_a_change(model, tmp_path):
    sound = noise("low", 12, 7)
    soundfile.write(tmp_path / "1.wav", np.concatenate((sound, 0 * sound, sound)), RATE, "FLOAT")
    recordings = [Recording(tmp_path / "1.wav", "low", "1")]
    counts = score_stream(read_model(model), recordings, 0).counts
    answers = [each.scene for each in Engine(model).push(soundfile.read(tmp_path / "1.wav")[0])]
    assert counts["right"] == answers.count("low") > 0
    assert counts["hops"] == len(answers) - answers.count("silence") < 4 * 30


def test_the_report_names_leaks_fetches_nothing_and_keeps_labels_as_text(data, tmp_path):
    rows = ["path,label,group,fold"]
    for path in sorted(data.glob("*/*.wav")):
        label = path.parent.name.replace("mid", MARKUP)
        group = "porch" if label == "low" else path
        rows.append(f"{path},{label},{group},{int(path.stem) % 2}")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    result = run("evaluate", tmp_path / "t.csv", *RECIPE, "--report", tmp_path / "r.html", "-j", 1)
    assert result.returncode == 0, result.stderr
    assert "porch" in result.stderr and "2 given folds" in result.stdout

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert requests == [page.url]
        assert (page.locator("svg").count(), page.locator("img").count()) == (2, 0)
        assert page.locator(".diagonal").all_inner_texts() == ["4", "4", "4"]
        assert MARKUP in page.locator(".tree").first.inner_text()
        assert "porch" in page.locator(".notes").inner_text()


def test_a_report_of_fifty_long_labels_cuts_no_column_and_lists_the_confused_pairs(tmp_path):
    labels = [f"living room with the window open, number {n}" for n in range(50)]
    clips = [
        ScoredClip(Recording(tmp_path / "a.wav", label, "a"), {answer: 1}, answer, [True], [True])
        for label in labels
        for answer in [label] * 12 + [labels[0]] * (3 if label == labels[7] else 1)
    ]
    results = runs.ModelResults(labels[:2], ClipResults(clips, 0, []), [])
    figures = runs._figures(Dataset([], "CSV"), {"model": results}, {}, labels, 10)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_content(render_report(figures | {"title": "Many"}))
        hidden = "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)"
        assert set(page.eval_on_selector_all(".scroll", hidden)) == {0}
        assert page.locator(".pairs td").all_inner_texts()[:3] == [labels[7], labels[0], "3"]


def test_a_stopped_run_resumes_and_changed_audio_is_not_taken_from_the_cache(
    data, tmp_path, monkeypatch
):
    folder = shutil.copytree(data, tmp_path / "data")
    fit, fits = runs.fit_scenes, []

    def stop_at_the_second(*arguments, **options):
        fits.append(arguments)
        if len(fits) == 2:
            raise KeyboardInterrupt
        return fit(*arguments, **options)

    def evaluate():
        profile = with_trees(paper(), 10).with_svm(C=1)
        return runs.evaluate_recipe(profile, load_dataset(folder), folds=2, cache=tmp_path / "c")

    monkeypatch.setattr(runs, "fit_scenes", stop_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        evaluate()
    assert evaluate()["accuracy"]["value"] == 1
    assert len(fits) == 3
    soundfile.write(folder / "low/0.wav", noise("high", 4, 77), RATE)
    assert evaluate()["worst_files"][0]["path"] == "low/0.wav"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "scenes"], "the data has none of these labels"),
        (["--model", "scenes", "--profile", "paper"], "--profile is for a recipe"),
        (["--report", "low/0.wav"], "would overwrite"),
        (["--report", "out", "--json", "out"], "both name out"),
    ],
)
def test_a_mistake_gets_one_line(data, options, cause):
    assert cause in refusal(run("evaluate", data, "-j", 1, *options, cwd=data))
