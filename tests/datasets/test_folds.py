import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import Recording, leaks, load_dataset, make_folds
from edgeasc_export.label_tree.profile import paper
from edgeasc_export.scenes.training import hear_for
from hypothesis import given
from hypothesis import strategies as st
from noises import write_noises
from support import program, shared

from edgeasc.errors import EdgeascError


def recordings(rows):
    return [Recording(Path(f"{index}.wav"), *row) for index, row in enumerate(rows)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("0123456789")), max_size=30))
def test_drawn_folds_test_each_recording_once_and_part_no_group(rows):
    dataset = recordings([("a", "x"), ("a", "y"), *rows])
    folds = make_folds(dataset)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(dataset)))
    for fold in folds:
        assert {dataset[i].group for i in fold.train}.isdisjoint(
            dataset[i].group for i in fold.test
        )


def test_drawn_folds_are_stratified_and_follow_the_seed():
    dataset = recordings([(label, f"{label}{group}") for label in "abc" for group in range(5)])
    draws = [[list(fold.test) for fold in make_folds(dataset, seed=seed)] for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]
    assert all([dataset[index].label for index in test] == list("abc") for test in draws[2])


def test_given_folds_win_over_groups_and_their_leak_is_named():
    dataset = recordings([("a", "x", "10"), ("a", "x", "2"), ("b", "y", "2")])
    folds = make_folds(dataset)
    assert [(fold.name, list(fold.test)) for fold in folds] == [("2", [1, 2]), ("10", [0])]
    assert leaks(dataset, folds) == {"x": ["2", "10"]}


def test_one_recording_a_label_cannot_be_split():
    with pytest.raises(EdgeascError, match="each label needs two recordings"):
        make_folds(recordings([("a", "x"), ("b", "y")]))


def test_a_copy_is_not_trained_on_even_where_the_given_folds_say_so(tmp_path, clip):
    shutil.copy(clip(tmp_path / "a.wav"), tmp_path / "b.wav")
    clip(tmp_path / "c.wav")
    clip(tmp_path / "d.wav")
    (tmp_path / "t.csv").write_text("path,label,fold\na.wav,x,1\nb.wav,x,2\nc.wav,x,1\nd.wav,x,2")
    dataset = load_dataset(tmp_path / "t.csv")
    folds = [(list(fold.train), list(fold.test)) for fold in make_folds(dataset)]
    assert folds == [([3], [0, 2]), ([2], [1, 3])]
    assert "b.wav holds the same audio as" in dataset.notes[0]


def test_copies_share_a_fold_inside_training_too(tmp_path):
    shutil.copy(write_noises(tmp_path, files=2) / "low/0.wav", tmp_path / "copy.wav")
    rows = [f"{label}/{fold}.wav,{label},{fold}" for label in ("low", "mid") for fold in (0, 1)]
    (tmp_path / "t.csv").write_text("\n".join(["path,label,fold", *rows, "copy.wav,low,2"]))
    folds = [each.fold for each in hear_for(load_dataset(tmp_path / "t.csv"), paper())]
    assert folds[0] == folds[4] != folds[1]


def test_copies_of_a_click_are_found_but_other_clicks_are_not(tmp_path):
    for name, at in [("a", 100), ("b", 100), ("c", 200)]:
        soundfile.write(tmp_path / f"{name}.wav", np.eye(1, 8_000, at)[0], 8_000)
    a, b, c = (each.group for each in load_dataset(tmp_path))
    assert a == b != c


def test_copies_in_other_codecs_rates_and_gains_share_a_group(tmp_path):
    forms = {"wav": "-ac 2", "flac": "-ar 8000 -af volume=0.2", "mp3": "-ar 44100 -b:a 64k"}
    for scene in ("rain", "cafe", "wind"):
        (tmp_path / scene).mkdir()
        for source in sorted(shared(f"corpus/places/{scene}").iterdir())[:2]:
            command = [program("ffmpeg"), "-v", "error", "-t", "6", "-i", source]
            for suffix, options in forms.items():
                command += [*options.split(), tmp_path / scene / f"{source.stem}.{suffix}"]
            subprocess.run(command, check=True)
    dataset = load_dataset(tmp_path)
    assert len({each.group for each in dataset}) == 6
    assert len({(each.group, each.path.stem) for each in dataset}) == 6
