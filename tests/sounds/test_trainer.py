"""The child process that `listen --teach` runs."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from edgeasc_export.bank import SHIPPED_BANK
from edgeasc_export.teaching import job as jobs
from edgeasc_export.teaching.examples import ARRAYS, NamedStretch
from edgeasc_export.teaching.sounds import teach_sounds
from household import gong, is_one_run, pump, room, smoke_alarm, times_on

from edgeasc import EdgeascError, Engine
from edgeasc.inference.model_file import SHIPPED, read_model
from edgeasc.teaching.trainer import COMMAND


def stretch(label, audio, *, wrong=None, hour=None):
    arrays = []
    for samples in (audio, room(30, 3) if hour is None else hour):
        engine = Engine(detail=True)
        decisions = engine.push(np.concatenate([room(2), samples]))[7:]
        vectors = [each.detail.vectors[engine.sound_model.encoder.digest] for each in decisions]
        arrays += [np.array(vectors), np.array([each.level_dbfs for each in decisions])]
    return NamedStretch(label, wrong, *arrays)


def write_job(folder, kind, *stretches, off=()):
    examples = []
    for number, each in enumerate(stretches):
        np.savez(file := folder / f"{number}.npz", **{x: getattr(each, x) for x in ARRAYS})
        examples.append({"label": each.label, "wrong": each.wrong, "file": str(file)})
    paths = {"base": SHIPPED / f"{kind}s.easc", "keep": folder, "output": folder / "taught.easc"}
    return {"kind": kind, "examples": examples, "off": off} | {k: str(v) for k, v in paths.items()}


def converse(job, command=COMMAND):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        print(json.dumps(job), file=child.stdin, flush=True)
        return [json.loads(line) for line in child.stdout], child.wait()


# As on a device, where only the `teach` extra is installed.
WITHOUT_TRAIN = """
import runpy, sys
sys.modules.update(dict.fromkeys(["ftfy", "jinja2", "librosa", "matplotlib", "praatio"]))
runpy.run_module("edgeasc_export.teaching", run_name="__main__")
"""


@pytest.mark.parametrize("kind", ["sound", "scene"])
def test_the_child_reports_progress_and_accuracy_with_the_teach_extra_alone(tmp_path, kind):
    examples = [stretch("pump", pump(15, seed)) for seed in range(2)]
    job = write_job(tmp_path, kind, *examples, off=["rain"] if kind == "scene" else [])
    (*progress, last), status = converse(job, [sys.executable, "-c", WITHOUT_TRAIN])
    assert status == 0, last
    shares = [each["progress"] for each in progress]
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert last["report"]["pump"]["accuracy"] > 0.8
    base = read_model(job["base"]).labels
    assert set(read_model(job["output"]).labels) == {*base, "pump"} - {"rain"}


def test_a_damaged_example_is_named_and_no_model_is_written(tmp_path):
    job = write_job(tmp_path, "sound", stretch("pump", pump(5)))
    (tmp_path / "0.npz").write_bytes((tmp_path / "0.npz").read_bytes()[:999])
    messages, status = converse(job)
    assert status == 1
    assert "0.npz, an example of pump, is missing or damaged" in messages[-1]["error"]
    assert not (tmp_path / "taught.easc").exists()


def test_the_child_leaves_when_the_daemon_does(tmp_path):
    job = write_job(tmp_path, "sound", stretch("pump", pump(5)))
    result = subprocess.run(COMMAND, input=json.dumps(job) + "\n", capture_output=True, text=True)
    assert result.returncode == 1
    assert not (tmp_path / "taught.easc").exists()


def test_examples_still_train_after_an_upgrade_brings_another_encoders_bank(
    tmp_path, monkeypatch, bank
):
    job = write_job(tmp_path, "sound", stretch("pump", pump(15)))
    jobs.train(job, lambda share, stage: None)
    before = (tmp_path / "taught.easc").read_bytes()
    (tmp_path / "release").mkdir()
    upgraded = tmp_path / "release" / SHIPPED_BANK.name
    upgraded.write_bytes(replace(bank.only(bank.kinds == "hiss"), digest="another").to_bytes())
    monkeypatch.setattr(jobs, "SHIPPED_BANK", upgraded)
    (tmp_path / "taught.easc").unlink()
    jobs.train(job, lambda share, stage: None)
    assert (tmp_path / "taught.easc").read_bytes() == before
    (tmp_path / SHIPPED_BANK.name).unlink()
    with pytest.raises(EdgeascError, match="from another release"):
        jobs.train(job, lambda share, stage: None)


@pytest.mark.parametrize("hour", [room(30), np.concatenate([room(15), pump(15, 5)]), pump(30, 5)])
def test_a_machine_is_learnt_even_if_it_ran_unnamed_earlier_in_the_hour(shipped, bank, hour):
    model, *_ = teach_sounds(shipped, [stretch("pump", pump(30), hour=hour)], bank)
    times = times_on(model, "pump", room(10, 7), pump(20, 7), room(20, 8))
    assert is_one_run(times)
    assert 10 < times[0] < 14
    assert 30 < times[-1] < 45


def test_a_minute_with_a_few_strokes_teaches_the_strokes_and_not_the_room(shipped, bank):
    minute = np.concatenate([gong(12, seed) for seed in range(5)])
    model, *_ = teach_sounds(shipped, [stretch("gong", minute)], bank)
    times = times_on(model, "gong", room(10, 7), gong(3, 77), room(20, 8))
    assert 10.5 < times[0] <= 11.5
    assert times[-1] < 22


def test_that_was_wrong_silences_one_sound_there_and_leaves_the_others_alone(shipped, bank):
    assert times_on(shipped, "alarm", smoke_alarm(8, 1))
    mistake = stretch("background", smoke_alarm(8), wrong="alarm")
    model, *_ = teach_sounds(shipped, [mistake], bank)
    assert not times_on(model, "alarm", room(3), smoke_alarm(8, 1))
    before, after = (each.graph.run(bank.vectors)[0] for each in (shipped, model))
    np.testing.assert_allclose(after[:, 1:], before[:, 1:], atol=1e-6)


def test_a_correction_of_a_taught_sound_outweighs_its_likeness(shipped, bank):
    def other(seconds, seed):
        return pump(seconds, seed) + 0.25 * smoke_alarm(seconds, seed).clip(-0.02, 0.02)

    examples = [stretch("pump", pump(30))]
    assert times_on(teach_sounds(shipped, examples, bank)[0], "pump", other(12, 1))
    examples.append(stretch("background", other(12, 2), wrong="pump"))
    model, *_ = teach_sounds(shipped, examples, bank)
    assert not times_on(model, "pump", other(12, 1))
    assert times_on(model, "pump", pump(12, 1))


def test_half_a_second_with_no_other_audio_is_learnt_but_given_no_accuracy(shipped, bank):
    stroke = stretch("gong", gong(1)[8_000:])
    alone = stroke._replace(room_embedding=stroke.embedding[:0], room_level_dbfs=np.zeros(0))
    _, report, _ = teach_sounds(shipped, [alone], bank)
    assert report["gong"]["accuracy"] is None
