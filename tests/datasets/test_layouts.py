import contextlib

import pytest
from edgeasc_export.datasets import leaks, load_dataset, make_folds
from hypothesis import given
from hypothesis import strategies as st
from support import shared

from edgeasc.errors import EdgeascError


def names(dataset, positions):
    return sorted(dataset[index].path.name for index in positions)


def test_a_messy_folder_gives_its_labels_and_names_the_rest(tmp_path, clip):
    for name in ["Café/A.WAV", "Café/day 1/b.wav", "rain/c.wav", "rain /d.wav", "loose.wav"]:
        clip(tmp_path / name)
    for name in [".DS_Store", "rain/._c.wav", "rain/notes.txt", "rain/broken.wav"]:
        (tmp_path / name).write_text("not audio")
    dataset = load_dataset(tmp_path)
    assert [each.label for each in dataset] == ["Café", "Café", "rain", "rain"]
    assert len({each.group for each in dataset}) == 4
    assert ["broken.wav" in line for line in dataset.problems] == [True]
    assert "loose.wav" in dataset.notes[0]


def test_subfolders_are_groups_across_labels_unless_all_files_share_one(tmp_path, clip):
    for name in ["a/wav/pond/1", "a/wav/pond/may/2", "a/wav/hill/3", "b/wav/pond/4", "b/wav/5"]:
        clip(tmp_path / f"{name}.wav")
    groups = {each.path.stem: each.group for each in load_dataset(tmp_path)}
    assert groups == {"1": "pond", "2": "pond", "3": "hill", "4": "pond", "5": "b/wav/5.wav"}


def test_a_file_of_no_known_kind_is_named(tmp_path, clip):
    clip(tmp_path / "rain/a.wav")
    (tmp_path / "rain/b.xyz").write_bytes(b"?")
    assert load_dataset(tmp_path).notes == ["passed over, as no known kind of audio: rain/b.xyz"]


def test_empty_labels_and_garbled_names_are_explained(tmp_path, clip):
    clip(tmp_path / "rain" / "a.wav")
    (tmp_path / "hall").mkdir()
    assert load_dataset(tmp_path).notes == ["the folder hall is left out: it holds no audio files"]
    (tmp_path / "rain").rename(tmp_path / "caf\udce9")
    with pytest.raises(EdgeascError, match="not UTF-8"):
        load_dataset(tmp_path)


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(EdgeascError, match="no audio files"):
        load_dataset(tmp_path)
    with pytest.raises(EdgeascError, match="does not exist"):
        load_dataset(tmp_path / "gone")


def test_a_file_or_folder_named_by_mistake_is_explained(tmp_path, clip):
    (tmp_path / "t.csv").touch()
    with pytest.raises(EdgeascError, match="name it in place of the folder"):
        load_dataset(tmp_path)
    with pytest.raises(EdgeascError, match="one audio file"):
        load_dataset(clip(tmp_path / "a.wav"))


@pytest.mark.parametrize("given_path", ["", "meta/esc50.csv"])
def test_esc50_keeps_its_folds_and_groups_by_source(tmp_path, clip, given_path):
    rows = ["1-7-A-0.wav,1,0,dog,True,7,A", "1-7-B-0.wav,1,0,dog,True,7,B"]
    rows += ["2-9-A-10.wav,2,10,rain,True,9,A"]
    for row in rows:
        clip(tmp_path / "audio" / row.split(",")[0])
    (tmp_path / "meta").mkdir()
    header = "filename,fold,target,category,esc10,src_file,take"
    (tmp_path / "meta/esc50.csv").write_text("\n".join([header, *rows]))
    found = [(e.label, e.group, e.fold) for e in load_dataset(tmp_path / given_path)]
    assert found == [("dog", "7", "1"), ("dog", "7", "1"), ("rain", "9", "2")]


def test_tut_2016_takes_groups_from_file_names_and_folds_from_its_setup(tmp_path, clip):
    rows = {"a001_0_30": "cafe/restaurant", "a001_30_60": "cafe/restaurant", "b002_0_30": "bus"}
    lines = [f"audio/{name}.wav\t{label}\n" for name, label in rows.items()]
    for name in rows:
        clip(tmp_path / "audio" / f"{name}.wav")
    (tmp_path / "meta.txt").write_text("".join(lines))
    (setup := tmp_path / "evaluation_setup").mkdir()
    for fold, (train, test) in enumerate([(lines[:2], lines[2:]), (lines[2:], lines[:2])], 1):
        (setup / f"fold{fold}_train.txt").write_text("".join(train))
        (setup / f"fold{fold}_evaluate.txt").write_text("".join(test))
    dataset = load_dataset(tmp_path)
    assert [each.group for each in dataset] == ["a001", "a001", "b002"]
    assert dataset.labels == ["bus", "cafe/restaurant"]
    assert [list(fold.test) for fold in make_folds(dataset)] == [[2], [0, 1]]


TAU_FILES = [f"audio/park-lyon-{place}-4{place}-a.wav" for place in range(3)]


@pytest.fixture
def tau(tmp_path, clip):
    rows = [f"{file}\tpark\tlyon-{place}\ta\n" for place, file in enumerate(TAU_FILES)]
    for file in TAU_FILES:
        clip(tmp_path / file)
    header = "filename\tscene_label\tidentifier\tsource_label\n"
    (tmp_path / "meta.csv").write_text(header + "".join(rows))
    (setup := tmp_path / "evaluation_setup").mkdir()
    (setup / "fold1_test.csv").write_text(f"filename\n{TAU_FILES[2]}\n")

    def load(training):
        (setup / "fold1_train.csv").write_text(training)
        return load_dataset(tmp_path / "meta.csv")

    return load


@pytest.mark.parametrize(
    "training",
    [
        f"filename\tscene_label\n{TAU_FILES[0]}\tpark\n",
        f'"scene_label";"filename"\n"park";"{TAU_FILES[0]}"\n',
        TAU_FILES[0].replace("/", "\\").upper(),
    ],
)
def test_tau_has_one_split_that_leaves_some_files_out(tau, training):
    dataset = tau(training)
    assert [each.group for each in dataset] == ["lyon-0", "lyon-1", "lyon-2"]
    assert [(list(f.train), list(f.test)) for f in make_folds(dataset)] == [([0], [2])]
    assert dataset.notes == []


@pytest.mark.parametrize("audio_archive", ["TAU-dev", "TAU-dev.audio.1/TAU-dev"])
def test_tau_loads_from_the_folder_that_it_was_unpacked_into(tau, tmp_path, audio_archive):
    tau(TAU_FILES[0])
    for name in ("meta.csv", "evaluation_setup", "audio"):
        folder = tmp_path / "downloads" / (audio_archive if name == "audio" else "TAU-dev")
        folder.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).rename(folder / name)
    dataset = load_dataset(tmp_path / "downloads")
    assert (dataset.layout, len(dataset), dataset.problems) == ("TUT/TAU", 3, [])
    assert [(list(f.train), list(f.test)) for f in make_folds(dataset)] == [([0], [2])]


@pytest.mark.parametrize("named", ["", "UrbanSound8K", "UrbanSound8K/metadata/UrbanSound8K.csv"])
def test_urbansound_takes_whole_clips_from_the_folders_of_its_folds(tmp_path, clip, named):
    rows = ["slice_file_name,fsID,start,end,salience,fold,classID,class"]
    rows += ["7-3-0-0.wav,7,58.5,62.5,1,5,3,dog_bark", "9-8-0-1.wav,9,0.5,4.5,2,10,8,siren"]
    clip(tmp_path / "UrbanSound8K/audio/fold5/7-3-0-0.wav")
    clip(tmp_path / "UrbanSound8K/audio/fold10/9-8-0-1.wav")
    (tmp_path / "UrbanSound8K/metadata").mkdir()
    (tmp_path / "UrbanSound8K/metadata/UrbanSound8K.csv").write_text("\n".join(rows))
    found = [(e.label, e.group, e.fold, e.is_range) for e in load_dataset(tmp_path / named)]
    assert found == [("dog_bark", "7", "5", False), ("siren", "9", "10", False)]


def test_a_public_dataset_among_a_user_s_labels_is_just_audio(tmp_path, clip):
    clip(tmp_path / "kitchen/a.wav")
    clip(tmp_path / "other/ESC-50/audio/1-7-A-0.wav")
    (tmp_path / "other/ESC-50/meta").mkdir()
    (tmp_path / "other/ESC-50/meta/esc50.csv").write_text("filename,category\n1-7-A-0.wav,dog")
    assert load_dataset(tmp_path).labels == ["kitchen", "other"]


def test_fold_files_that_disagree_are_not_passed_over(tau):
    with pytest.raises(EdgeascError, match="no files to train on in fold 1"):
        tau("filename\tscene_label\n")
    with pytest.raises(EdgeascError, match="trains and tests on park-lyon-2"):
        tau(TAU_FILES[2])
    assert "such as gone.wav" in tau(f"{TAU_FILES[0]}\naudio/gone.wav").notes[0]


def test_dcase_2013_tests_the_private_set_and_always_trains_on_the_public_one(tmp_path, clip):
    for label in ("tube", "tubestation"):
        clip(tmp_path / "scenes_stereo" / f"{label}01.wav")
        for number in range(1, 6):
            clip(tmp_path / "scenes_stereo_testset/scenes_stereo_testset" / f"{label}0{number}.wav")
    dataset = load_dataset(tmp_path)
    folds = make_folds(dataset)
    assert dataset.labels == ["tube", "tubestation"]
    assert [(len(fold.train), len(fold.test)) for fold in folds] == [(10, 2)] * 5
    assert all("testset" in str(dataset[index].path) for fold in folds for index in fold.test)
    assert leaks(dataset, folds) == {}
    assert load_dataset(tmp_path / "scenes_stereo").labels == dataset.labels


@pytest.fixture
def litis(tmp_path, clip):
    files = ["metro-paris2.wav", "avion10.wav", "avion1.wav", "metro-paris1.wav"]
    for file in files:
        clip(tmp_path / "data_rouen" / file)
    index = "".join(f"{file}\t {number}\n" for number, file in enumerate(files, 1))
    (tmp_path / "relation_wav_examples.txt").write_text(index)
    (tmp_path / "fold3026-matrices_Learn.txt").write_text("  1.0e+00  2.0e+00\n3 4\n" * 10)
    (tmp_path / "fold3026-matrices_Test.txt").write_text("  3.0e+00  4.0e+00\n1 2\n" * 10)
    return tmp_path


@pytest.mark.parametrize("given_path", ["", "data_rouen"])
def test_litis_has_twenty_splits(litis, given_path):
    dataset = load_dataset(litis / given_path)
    folds = make_folds(dataset)
    assert dataset.labels == ["avion", "metro-paris"]
    assert [fold.name for fold in folds] == [str(number) for number in range(1, 21)]
    assert names(dataset, folds[0].train) == ["avion10.wav", "metro-paris2.wav"]
    assert names(dataset, folds[0].test) == ["avion1.wav", "metro-paris1.wav"]


def test_litis_without_its_split_files_says_so(litis):
    (litis / "fold3026-matrices_Test.txt").unlink()
    assert "fold3026-matrices_Test.txt" in load_dataset(litis).notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("3 4\n", "no files to test on in fold 10"), ("3 9\n", "the number 9, which relation")],
)
def test_a_damaged_litis_split_file_is_refused(litis, content, cause):
    (litis / "fold3026-matrices_Test.txt").write_text(content)
    with pytest.raises(EdgeascError, match=cause):
        load_dataset(litis)


@given(st.text("0123456789 .e\nnaif-", max_size=20))
def test_any_litis_split_file_is_read_or_refused(litis, content):
    (litis / "fold3026-matrices_Test.txt").write_text(content)
    with contextlib.suppress(EdgeascError):
        assert all(len(fold.test) for fold in make_folds(load_dataset(litis)))


def test_real_recordings_of_like_scenes_are_not_taken_for_copies():
    dataset = load_dataset(shared("corpus/esc50/esc10.csv"))
    assert (len(dataset), len(dataset.labels), dataset.notes) == (320, 10, [])
