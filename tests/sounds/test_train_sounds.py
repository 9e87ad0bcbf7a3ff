import numpy as np
import pytest
import soundfile
from edgeasc_export.datasets import load_dataset
from edgeasc_export.sounds.training import train_sounds
from household import gong, is_one_run, pump, room, smoke_alarm, times_on
from noises import RATE
from support import refusal, run

from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED, read_model
from edgeasc.sources.file import read_mono


def write(folder, **sounds):
    for label, clips in sounds.items():
        (folder / label).mkdir(parents=True)
        for number, samples in enumerate(clips):
            soundfile.write(folder / label / f"{number}.wav", samples, RATE)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    data = write(
        folder / "data",
        pump=[pump(60)],
        gong=[gong(3, seed) for seed in range(10)],
        Background=[room(20, seed) for seed in range(3)],
    )
    result = run("train-sounds", data, "-o", folder / "mine.easc")
    assert result.returncode == 0, result.stderr
    return read_model(folder / "mine.easc"), result.stdout


def test_new_sounds_join_the_shipped_ones_whose_scores_stay_as_they_were(trained, shipped):
    model, _ = trained
    assert model.sounds[:12] == shipped.sounds
    assert model.labels[12:] == ("gong", "pump")
    audio = np.concatenate([read_mono(SHIPPED / "demo.ogg", RATE), smoke_alarm(4), pump(3)])
    before, after = (
        [list(each.sound_scores.values())[:12] for each in Engine(sound_model=x).push(audio)]
        for x in (shipped, model)
    )
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_a_machine_is_one_run_that_ends_within_fifteen_seconds_of_it(trained):
    times = times_on(trained[0], "pump", room(10, 7), pump(30, 7), room(30, 8))
    assert is_one_run(times)
    assert 10 < times[0] < 14
    assert 40 < times[-1] < 55


def test_a_brief_sound_shows_at_once_and_is_not_held_for_long(trained):
    times = times_on(trained[0], "gong", room(10, 7), gong(3, 77), room(10, 8), pump(10, 7))
    assert is_one_run(times)
    assert 10.5 < times[0] <= 11.5
    assert times[-1] < 16


def test_neither_comes_on_for_talk_or_for_places(trained):
    decisions = Engine(sound_model=trained[0]).push(read_mono(SHIPPED / "demo.ogg", RATE))
    assert not {"pump", "gong"} & {label for each in decisions for label in each.sounds}


def test_the_report_says_which_figure_rests_on_one_recording(trained):
    _, report = trained
    rows = {line.split()[0]: line.split() for line in report.splitlines()[1:3]}
    assert all(int(row[4].removesuffix("%")) >= 80 for row in rows.values())
    assert "pump was tested on other parts of the same recording" in report
    assert "gong was tested" not in report


def test_ranges_in_a_csv_train_and_a_shipped_name_is_not_added_twice(tmp_path, shipped):
    parts = [gong(3, seed) for seed in range(4)] + [room(8)]
    soundfile.write(tmp_path / "day.flac", np.concatenate(parts), RATE)
    rows = [f"day.flac;Glass break;{3 * n};{3 * n + 2},5" for n in range(4)]
    rows += ["day.flac;background;12;20", "lost.wav;Glass break;0;1"]
    (tmp_path / "day.csv").write_text("\n".join(["path;label;start;end", *rows]), "utf-16")
    result = run("train-sounds", tmp_path / "day.csv", "-o", tmp_path / "mine.easc")
    assert result.returncode == 1
    assert "lost.wav" in result.stderr
    model = read_model(tmp_path / "mine.easc")
    assert model.sounds == shipped.sounds
    assert times_on(model, "glass_break", room(3), gong(3, 77))


@pytest.mark.parametrize(
    ("sounds", "cause"),
    [
        ({"background": [room(5)]}, "there is only background"),
        ({"pump": [pump(5)], "mute": [np.zeros(RATE * 5)]}, "0.wav is silent"),
    ],
)
def test_data_without_a_sound_to_learn_is_refused(tmp_path, sounds, cause):
    data = write(tmp_path / "data", **sounds)
    assert cause in refusal(run("train-sounds", data, "-o", tmp_path / "mine.easc"))
    assert not (tmp_path / "mine.easc").exists()


def test_ten_examples_that_are_trimmed_to_a_fifth_of_a_second_are_enough(tmp_path, shipped, bank):
    def click(seed):
        return gong(0.7, seed)[RATE // 2 :]

    write(tmp_path, click=[click(seed) for seed in range(10)])
    model, outcomes, problems = train_sounds(shipped, load_dataset(tmp_path, "sound"), bank)
    assert not problems
    assert outcomes["click"].recall >= 0.8
    assert times_on(model, "click", room(5.1), click(77), room(5, 1))[0] < 6.1
