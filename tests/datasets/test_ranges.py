import os

import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.datasets.ranges import without_overlaps
from hypothesis import given
from hypothesis import strategies as st

from edgeasc.errors import EdgeascError

SCENES = [("park", 0, 62.5), ("light rain", 62.5, 90)]
SOUNDS = [("dog", 3, 4.25), ("cat", 4, 6)]
TIMELINE = """path,kind,label,start,end,score,time
a.wav,scene,park,0.00,62.50,0.9,2025-05-01T04:00:00Z
a.wav,sound,dog,3.00,4.25,0.9,
a.wav,sound,cat,4.00,6.00,0.9,
a.wav,speech,,5.00,7.00,0.9,
a.wav,scene,light rain,62.50,90.00,0.9,
a.wav,scene,unknown,90.00,95.00,,
a.wav,scene,silence,95.00,100.00,,
"""
TRACK = """0.000000\t62.500000\tscene: park
3.000000\t4.250000\tsound: dog
\\\t200.000000\t3000.000000
4.000000\t6.000000\tSound:cat
5.000000\t7.000000\tspeech
62.500000\t90.000000\tscene: light rain
90.000000\t100.000000\tscene: unknown
"""
RAVEN = """Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tKind\tAnnotation
1\tWaveform 1\t1\t0.0\t62.5\tscene\tpark
1\tSpectrogram 1\t1\t0.0\t62.5\tscene\tpark
2\tSpectrogram 1\t1\t3.0\t4.25\tsound\tdog
3\tSpectrogram 1\t1\t4.0\t6.0\tsound\tcat
4\tSpectrogram 1\t1\t5.0\t7.0\tspeech\tspeech
5\tSpectrogram 1\t1\t62.5\t90.0\tscene\tlight rain
"""
FORMS = {"t.csv": TIMELINE, "a.labels.txt": TRACK, "a.Table.1.selections.txt": RAVEN}


@pytest.fixture
def load(tmp_path, clip):
    clip(tmp_path / "a.wav", 100)

    def load(name, text, kind="scene", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load_dataset(tmp_path / name if name.endswith(".csv") else tmp_path, kind)

    return load


def ranges(dataset):
    return [(each.label, each.start, each.end) for each in dataset]


@pytest.mark.parametrize("name", FORMS)
def test_a_timeline_gives_each_trainer_its_own_rows(load, name):
    scenes, sounds = (load(name, FORMS[name], kind) for kind in ("scene", "sound"))
    assert (ranges(scenes), ranges(sounds)) == (SCENES, SOUNDS)
    assert scenes.problems == sounds.problems == []


@pytest.mark.parametrize("name", FORMS)
def test_a_timeline_saved_on_windows_in_europe_reads_the_same(load, name):
    text = FORMS[name].replace(",", ";").replace(".", ",").replace("a,wav", "a.wav")
    assert ranges(load(name, text.replace("\n", "\r\n"), encoding="utf-16")) == SCENES


@pytest.mark.parametrize("name", FORMS)
def test_a_range_outside_its_file_is_named_with_its_row(load, name):
    lines = FORMS[name].splitlines()
    number = next(n for n, line in enumerate(lines) if "light rain" in line)
    lines[number] = lines[number].replace("90", "190")
    dataset = load(name, "\n".join(lines))
    assert ranges(dataset) == SCENES[:1]
    (problem,) = dataset.problems
    assert f"{name}, line {number + 1}: a.wav from 62.5 s to 190 s is outside" in problem


def test_a_range_is_exactly_those_samples(load, tmp_path):
    (only,) = load("t.csv", "path,label,start,end\na.wav,x,1:02.5,64\n")
    whole, _ = soundfile.read(tmp_path / "a.wav", dtype="float32")
    assert np.array_equal(only.read(8_000), whole[500_000:512_000])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Start (s),End (s)\na.wav,x,0:01:10,1.0E+02", (70, 100)),
        ("onset,offset\na.wav,x,5 s,100.4", (5, 100)),
        ("start,duration\na.wav,x,5,2.5", (5, 7.5)),
        ("start,end\na.wav,x,5,", (5, 100)),
        ("start,end\na.wav,x,NA,NA", (None, None)),
    ],
)
def test_times_are_read_as_people_write_them(load, table, expected):
    assert ranges(load("t.csv", f"path,label,{table}")) == [("x", *expected)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('start,end\na.wav,x,"1,250",2000', "line 2 has the time 1,250, which has two readings"),
        ("start,end\na.wav,x,2025-05-01,9", "line 2 has '2025-05-01' for a time"),
        ("start,end\na.wav,x,,9", "line 2 has an end but no start"),
        ("end\na.wav,x,9", "no start column"),
        ("start,end\na.wav,x,9,3", "line 2: a.wav from 9 s to 3 s does not end after it starts"),
        ("start,end\na.wav,x,1,3\na.wav,y,1,3", "line 3: .* labelled both x and y"),
        ("kind,start,end\na.wav,dog,sound,1,3", "none of its rows names a scene"),
    ],
)
def test_doubtful_times_are_refused_with_their_row(load, table, cause):
    with pytest.raises(EdgeascError, match=cause):
        load("t.csv", f"path,label,{table}")


def test_ranges_of_one_file_share_a_group_whatever_the_table_says(load, clip, tmp_path):
    clip(tmp_path / "b.wav")
    rows = "path,label,group,start,end\na.wav,x,1,0,5\n./a.wav,y,2,5,9\nb.wav,x,3,0,1"
    one, two, three = (each.group for each in load("t.csv", rows))
    assert one == two != three


def test_a_label_that_a_user_adds_corrects_the_scene_under_it(load):
    added = TRACK + "10\t20\tcafe\n30\t31\tdog\n"
    scenes = load("a.labels.txt", added)
    assert ranges(scenes) == [("park", 0, 10), ("cafe", 10, 20), ("park", 20, 62.5), SCENES[1]]
    assert ("dog", 30, 31) in ranges(load("a.labels.txt", added, "sound"))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 15)), max_size=12))
def test_each_second_keeps_the_shortest_scene_that_covers_it(spans):
    rows = [Recording("a", str(n), "a", start=s, end=s + d) for n, (s, d) in enumerate(spans)]
    kept = without_overlaps(rows, [])
    for second in range(45):
        covering = [row for row in rows if row.start <= second < row.end]
        shortest = sorted(covering, key=lambda row: row.end - row.start)[:1]
        found = [each.label for each in kept if each.start <= second < each.end]
        assert found == [row.label for row in shortest]


@pytest.mark.parametrize("first", ["a.labels.txt", "a.Table.1.selections.txt"])
def test_of_two_copies_of_a_timeline_the_one_saved_last_is_read(load, tmp_path, first):
    load(first, FORMS[first])
    os.utime(tmp_path / first, (0, 0))
    dataset = load("a.txt", TRACK.replace("park", "garden"))
    assert dataset.labels == ["garden", "light rain"]
    assert "a.txt is read" in dataset.notes[0]


def test_a_raven_table_of_several_files_counts_from_each_file_s_start(load, clip, tmp_path):
    clip(tmp_path / "b.wav", 20)
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
    rows = "1\t5\t8\ta.wav\t5\towl\n2\t104\t106\tb.wav\t4\twren\n"
    dataset = load("night.selections.txt", header + rows, "sound")
    assert [(e.path.name, e.start, e.end) for e in dataset] == [("a.wav", 5, 8), ("b.wav", 4, 6)]


def test_annotations_may_have_a_folder_of_their_own(load, tmp_path):
    (tmp_path / "labels").mkdir()
    assert ranges(load("labels/a.labels.txt", TRACK)) == SCENES


def test_unlabelled_marks_strays_and_unannotated_recordings_are_named(load, clip, tmp_path):
    clip(tmp_path / "b.wav")
    (tmp_path / "gone.labels.txt").write_text("0\t1\tpark\n")
    dataset = load("a.txt", "0\t5\tpark\n6\t7\t\n8\t8\tpark\n")
    assert ranges(dataset) == [("park", 0, 5)]
    assert "b.wav" in dataset.notes[0]
    for cause in ("line 2 has no label", "line 3: a.wav from 8 s to 8 s", "gone.labels.txt has no"):
        assert cause in " ".join(dataset.problems)


def test_a_track_s_row_with_a_spoilt_time_is_named(load):
    dataset = load("a.labels.txt", "0.0E+00\t5.0E+00\tpark\nn/a\t7\tpark\n")
    assert ranges(dataset) == [("park", 0, 5)]
    assert "line 2 has 'n/a' for a time" in dataset.problems[0]


@pytest.mark.parametrize("text", ["0 46797 She had your dark suit\n", "1.0\t2.0\tspeech\n", ""])
def test_transcripts_and_speech_tracks_leave_a_folder_of_labels_as_it_is(tmp_path, clip, text):
    clip(tmp_path / "kitchen/a.wav").with_suffix(".txt").write_text(text)
    dataset = load_dataset(tmp_path)
    assert (ranges(dataset), dataset.problems) == ([("kitchen", None, None)], [])


@pytest.mark.parametrize("named", ["a.wav", "a.labels.txt"])
def test_one_annotated_recording_can_be_named_by_either_file(load, tmp_path, named):
    load("a.labels.txt", TRACK)
    assert ranges(load_dataset(tmp_path / named)) == SCENES


PIECES = ["1", "5.5", "-", "1e999", "\t", "\n", "scene:", "x", '"', ":", "Begin Time (s)", "end"]


@given(st.sampled_from(list(FORMS)), st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_edit_of_a_timeline_is_read_within_its_file_or_refused(load, tmp_path, name, tail):
    for other in FORMS:
        (tmp_path / other).unlink(missing_ok=True)
    try:
        dataset = load(name, FORMS[name] + tail)
    except EdgeascError as error:
        assert name in str(error)
    else:
        assert all(0 <= each.start < each.end <= 100 for each in dataset)
