import numpy as np
import pytest
from matplotlib.image import imread
from sinks.rigs import AWKWARD, DEMO, Script
from support import events, refusal, run

from edgeasc.files import Output
from edgeasc.sinks.plot import COLUMNS, Columns, Plot


def test_a_replay_is_drawn_and_its_lines_are_unchanged(tmp_path):
    drawn = events(run("replay", DEMO, "--plot", tmp_path / "day.PNG"))
    assert drawn == events(run("replay", DEMO))
    assert len(np.unique(imread(tmp_path / "day.PNG")[100, :, 0])) > 50


def extents(collection):
    return [tuple(path.get_extents().intervalx) for path in collection.get_paths()]


def test_tracks_lie_where_the_events_put_them_and_a_gap_is_blank(tmp_path):
    plot, script = Plot(Output(tmp_path / "p.png", [])), Script()
    plot.send(script.hear("cafe", 10) + script.hear("park", 5, speech=True) + script.lose(5))
    plot.send(script.hear("cafe", 6) + script.hear("cafe", 4, sounds=["dog"]))
    bands, scenes, sounds, speech, _ = plot.figure().axes
    assert [label.get_text() for label in scenes.get_yticklabels()] == ["cafe", "park"]
    assert list(map(extents, scenes.collections)) == [[(0, 10), (20, 30)], [(10, 15)]]
    assert list(map(extents, sounds.collections)) == [[(26, 30)]]
    assert extents(speech.collections[0]) == [(10, 15)]
    levels = bands.images[0].get_array()
    assert levels[:, 12 * 80].argmax() == 40 and levels.mask[:, 17 * 80].all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_any_label_can_be_drawn(tmp_path, suffix):
    plot, script = Plot(Output(tmp_path / f"p.{suffix}", [])), Script(AWKWARD)
    plot.send([event for label in AWKWARD for event in script.hear(label, 1, sounds=[label])])
    plot.close()
    picture = (tmp_path / f"p.{suffix}").read_bytes()
    assert suffix.encode() in picture[:300].lower() and b"<script" not in picture


def test_a_long_recording_is_averaged_into_a_fixed_number_of_columns():
    frames, columns = np.random.default_rng(0).random((8 * COLUMNS, 3)), Columns(3)
    for numbers in np.array_split(np.arange(len(frames)), 37):
        columns.add(numbers, frames[numbers])
    assert np.allclose(columns.means(), frames.reshape(COLUMNS, 8, 3).mean(axis=1))


def test_a_plot_that_cannot_be_saved_is_refused_before_the_replay(tmp_path):
    for name, cause in (("p.wav", ".png"), ("absent/p.png", "folder")):
        result = run("replay", DEMO, "--plot", tmp_path / name)
        assert cause in refusal(result) and not result.stdout
