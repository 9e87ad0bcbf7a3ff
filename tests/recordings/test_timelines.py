import itertools
import os
import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas
import pytest
import soundfile
from edgeasc_export.datasets import load_dataset
from hypothesis import given
from hypothesis import strategies as st
from noises import BANDS, RATE, noise
from support import EDGEASC

import edgeasc
from edgeasc.files import Output
from edgeasc.recordings.analysis import analyse
from edgeasc.recordings.days import DaysPlot
from edgeasc.recordings.segmentation import best_path
from edgeasc.recordings.spans import ScoredSpan


def played(*parts):
    return np.concatenate(
        [
            noise(label, seconds, 0) if label in BANDS else np.zeros(int(seconds * RATE))
            for label, seconds in parts
        ]
    )


def write(name, *parts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, played(*parts), RATE)
    return name


def times(spans, kind):
    return [(span.label, span.start, span.end) for span in spans if span.kind == kind]


def near(parts, within=0.5):
    edges = itertools.pairwise(np.cumsum([0, *(seconds for _, seconds in parts)]))
    return [
        (label, pytest.approx(start, abs=within), pytest.approx(end, abs=within))
        for (label, _), (start, end) in zip(parts, edges, strict=True)
    ]


def test_scenes_start_at_the_cuts_and_cover_a_long_file(toys, tmp_path):
    parts = [("low", 41.3), ("high", 17), ("silence", 6), ("high", 240), ("mid", 55), ("low", 40)]
    spans = edgeasc.timeline(write(tmp_path / "a.wav", *parts), **toys)
    scenes = times(spans, "scene")
    assert scenes == near(parts)
    assert [start for _, start, _ in scenes] == [0, *(end for _, _, end in scenes[:-1])]
    assert scenes[-1][2] == pytest.approx(399.3, abs=0.002)


def test_a_brief_sound_is_no_scene_and_its_span_leaves_out_the_hold(toys, tmp_path):
    spans = edgeasc.timeline(
        write(tmp_path / "a.wav", ("low", 20), ("mid", 2), ("low", 20)), **toys
    )
    assert times(spans, "scene") == [("low", 0, 42)]
    assert times(spans, "speech") == [("speech", 20, 22)]
    assert times(spans, "sound")[1] == near([("low", 20), ("mid", 2)])[1]


def test_no_span_crosses_a_gap(toys):
    audio = noise("mid", 5, 0)
    found = analyse(edgeasc.Engine(**toys), [(0, audio), (15 * RATE, audio)])
    assert times(found.spans, "scene") == [("mid", 0, 5), ("mid", 15, 20)]
    assert all(span.end <= 5 or span.start >= 15 for span in found.spans)
    assert (found.seconds, len(found.speech)) == (20, 2)


@given(st.integers(0, 2**32 - 1), st.sampled_from([None, 0, 2]))
def test_the_best_path_is_the_best_of_all_paths(seed, first):
    random = np.random.default_rng(seed)
    evidence, costs = random.normal(size=(5, 3)), random.uniform(0, 2, 5)

    def total(path):
        before = (path[0] if first is None else first, *path[:-1])
        return evidence[range(5), path].sum() - costs[np.not_equal(path, before)].sum()

    best = max(map(total, itertools.product(range(3), repeat=5)))
    assert total(best_path(evidence, costs, first)) == pytest.approx(best)


def test_pandas_reads_the_timeline_and_it_holds_what_python_gives(invoke, toys):
    dated = write('card/a, "b"/20240501_053000.wav', ("low", 20), ("mid", 20))
    write("card/undated.wav", ("high", 3))
    Path("card/broken.wav").write_bytes(b"")
    Path("card/bat.w4v").touch()
    result = invoke("classify", "card", "--timeline", "spans.csv")
    assert result.exit_code == 1
    assert "broken.wav" in result.stderr and "bat.w4v" in result.stderr
    table = pandas.read_csv("spans.csv", parse_dates=["time"])
    assert list(table) == ["path", "kind", "label", "start", "end", "score", "time"]
    assert table[table.path == "card/undated.wav"].time.isna().all()
    own = table[table.path == dated].drop(columns="path")
    expected = pandas.DataFrame(edgeasc.timeline(dated, **toys))
    pandas.testing.assert_frame_equal(
        own.reset_index(drop=True), expected, check_dtype=False, atol=1e-3
    )
    speech = own[own.kind == "speech"]
    assert list(speech.time) == [datetime(2024, 5, 1, 5, 30, 20, tzinfo=UTC)]
    write("card/broken.wav", ("low", 1))
    assert invoke("classify", "card", "--timeline", "spans.csv").exit_code == 0


@pytest.mark.parametrize(
    ("option", "target"), [("--timeline", "out/t.csv"), ("--audacity", "card"), ("--raven", "card")]
)
def test_each_form_of_a_timeline_is_a_dataset(invoke, option, target):
    parts = [("low", 20), ("high", 20)]
    write("card/site/a.wav", *parts)
    Path("out").mkdir()
    assert invoke("classify", "card", option, target).exit_code == 0
    ranges = [(each.label, each.start, each.end) for each in load_dataset(Path(target))]
    assert sorted(ranges, key=lambda each: each[1]) == near(parts)


def test_corrected_labels_and_another_cards_are_kept_and_the_rest_goes_on(invoke):
    for card, label in ("card1", "low"), ("card2", "high"):
        write(f"{card}/ZOOM0001.flac", (label, 3))
    for _ in range(2):
        assert invoke("classify", "card1", "--audacity", "lab").exit_code == 0
    result = invoke("classify", "card2", "--audacity", "lab")
    assert (result.exit_code, "other input" in result.stderr) == (1, True)
    labels = Path("lab/ZOOM0001.labels.txt")
    assert "scene: low" in labels.read_text()
    labels.write_text("corrected")
    write("card1/ZOOM0002.flac", ("mid", 3))
    assert "has changed" in invoke("classify", "card1", "--audacity", "lab").stderr
    assert labels.read_text() == "corrected"
    assert Path("lab/ZOOM0002.speech.txt").read_text() == "0.250000\t3.000000\tspeech\n"


def test_rttm_keeps_reference_turns_and_gives_each_file_its_own_id(invoke):
    Path("ref.rttm").write_text("reference")
    assert (
        "--overwrite" in invoke("classify", write("a b.wav", ("mid", 1)), "--rttm=ref.rttm").stderr
    )
    assert Path("ref.rttm").read_text() == "reference"
    result = invoke("classify", "a b.wav", write("a_b.wav", ("mid", 1)), "--rttm=new.rttm")
    assert "share an ID" in result.stderr
    assert invoke("classify", "typo", "--rttm=ref.rttm", "--overwrite").exit_code == 1
    assert Path("ref.rttm").read_text() == "reference"


def test_a_killed_run_goes_on_from_where_it_stopped(invoke, toys):
    first = Path(write("a.wav", ("low", 3)))
    os.mkfifo("b.wav")
    models = [f"--{name.replace('_', '-')}={path}" for name, path in toys.items()]
    arguments = ["a.wav", "b.wav", "--timeline=t.csv"]
    command = [*EDGEASC, "classify", *models, "--jobs=1", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run, Path("b.wav").open("wb"):
        run.send_signal(signal.SIGKILL)
    assert not Path("t.csv").exists()
    Path("b.wav").unlink()
    write("b.wav", ("high", 3))
    # Only a result that was kept can still say "low".
    status = first.stat()
    write(first, ("mid", 3))
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    for expected in ["low", "high"], ["mid", "high"]:
        assert ("Resuming" in invoke("classify", *arguments).stderr) == ("low" in expected)
        assert list(pandas.read_csv("t.csv").query("kind == 'scene'").label) == expected
    assert not list(Path().glob(".*partial*"))


def test_the_plot_puts_a_night_on_two_days_of_the_local_clock(tmp_path):
    plot = DaysPlot(Output(tmp_path / "days.png", []))
    start = datetime.fromisoformat("2024-05-01T23:00+10:00")
    plot.add([ScoredSpan("scene", "night", 0, 7200, 1, start.astimezone(UTC))], start.tzinfo)
    axes = plot.figure().axes[0]
    drawn = (axes.images[0].get_array() < 1).any(axis=2).reshape(2, 24, -1).all(axis=2)
    assert np.argwhere(drawn).tolist() == [[0, 23], [1, 0]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["2024-05-01", "2024-05-02"]


def test_a_plot_needs_a_file_that_says_when_it_began(invoke):
    write("card/undated.wav", ("low", 1))
    assert "no file says when" in invoke("classify", "card", "--plot=days.svg").stderr
    write("card/20240501_053000.wav", ("low", 1))
    assert "leaves out card/undated.wav" in invoke("classify", "card", "--plot=days.svg").stderr
    assert "2024-05-01" in Path("days.svg").read_text()
