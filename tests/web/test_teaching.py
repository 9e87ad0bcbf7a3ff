"""The daemon's side of teaching, with a stand-in for the trainer."""

import json
import resource
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import eventually
from web.rigs import release

from edgeasc.errors import EdgeascError
from edgeasc.teaching import sink, store
from edgeasc.teaching.memory import VectorMemory
from edgeasc.teaching.steps import Step, TaughtExample, replay, without_expired
from edgeasc.teaching.summary import summary


@contextmanager
def files_limited_to(size):
    """As on a full disk, writes begin and then fail."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_named_stretch_is_stored_as_its_vectors_and_learnt(open_room):
    room = open_room()
    room.hear("low", 10)
    stretch = room.hear("high", 5)
    room.hear("low", 10)
    example = room.teaching.teach("scene", "kettle", *stretch).example
    assert room.learnt() == [("kettle", None, 20)] and room.learnt("sound") == []
    stored = room.teaching.store.read(example)
    assert stored.embedding[1:, 2].min() > 0.8 and np.median(stored.room_embedding[:, 0]) > 0.8
    (label,) = summary(room.teaching)["labels"]
    assert (label["label"], label["seconds"], label["accuracy"]) == ("kettle", 5, 0.9)


def test_all_that_is_kept_is_the_owners_alone(open_room, tmp_path):
    room = open_room()
    room.teaching.teach("sound", "hiss", *room.hear("high", 5))
    assert room.learnt("sound")
    paths = [tmp_path / "taught", *(tmp_path / "taught").rglob("*")]
    assert len(paths) > 6 and not [path for path in paths if path.stat().st_mode & 0o077]


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (0, 1, "too short"),
        (11, 19, "silent"),
        (-100, -50, "no longer held"),
        (-7200, -7100, "no longer held"),
        (19, 40, "was heard"),
        (5, 1, "earlier than"),
        (0, 700, "future"),
    ],
)
def test_a_stretch_that_cannot_be_used_is_refused_with_the_cause(open_room, start, end, cause):
    room = open_room()
    origin, _ = room.hear("low", 10)
    room.hear("low", 10, gain=0)
    with pytest.raises(EdgeascError, match=cause):
        room.teaching.teach("scene", "hum", origin + start, origin + end)
    assert room.teaching.store.steps == []


def test_the_memory_holds_just_the_last_hour_in_order():
    memory = VectorMemory(1)
    for hop in range(4 * 4000):
        memory.push([hop % 2000], -30, hop / 4)
    held = memory.stretch(0, 4000, shortest=1, silence_dbfs=-90)
    assert held.time.tolist() == [hop / 4 for hop in range(4 * 400, 4 * 4000)]
    assert (held.embedding[:, 0] == 4 * held.time % 2000).all()
    with pytest.raises(EdgeascError, match="no longer held"):
        memory.stretch(300, 390, shortest=1, silence_dbfs=-90)


def test_labels_as_phones_type_them_join_the_known_ones(open_room):
    room = open_room()
    stretch = room.hear("low", 5)
    typed = ["Low ", "tap_water", " Tap  water", "café", "CAFE\u0301", "Unknown"]
    labels = [room.teaching.teach("scene", text, *stretch).label for text in typed]
    assert labels == ["low", "tap_water", "tap_water", "café", "café", "unknown"]
    for text in ("", " ", "x" * 65, "Silence", "a\x00b", "\ud800"):
        with pytest.raises(EdgeascError, match="label"):
            room.teaching.teach("scene", text, *stretch)


def test_examples_are_renamed_and_deleted_and_any_step_is_undone(open_room):
    room = open_room()
    teach = room.teaching
    tap = teach.teach("scene", "tap", *room.hear("high", 5))
    fan = teach.teach("scene", "fan", *room.hear("low", 5))
    renamed = teach.rename([tap.id], "Tap")
    teach.delete([fan.id])
    assert [each[0] for each in room.learnt()] == ["Tap"]
    teach.undo(renamed.id)
    teach.undo(None)
    assert [each[0] for each in room.learnt()] == ["tap", "fan"]
    teach.undo(tap.id)
    teach.undo(fan.id)
    assert room.learnt() == [] and room.model is room.configured.model
    teach.undo(None, undone=False)
    assert [each[0] for each in room.learnt()] == ["fan"]


def test_scenes_are_switched_off_until_two_remain(open_room):
    room = open_room()
    room.teaching.switch("Low", False)
    room.learnt()
    assert room.model.provenance["off"] == ["low"]
    with pytest.raises(EdgeascError, match="two scenes"):
        room.teaching.switch("mid", False)
    fan = room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.teaching.switch("mid", False)
    with pytest.raises(EdgeascError, match="two scenes"):
        room.teaching.undo(fan.id)
    with pytest.raises(EdgeascError, match="no scene called"):
        room.teaching.switch("moon", False)


def test_where_examples_overlap_and_disagree_the_later_one_counts(open_room):
    room = open_room()
    room.hear("low", 1)
    start, end = room.hear("low", 20)
    room.hear("low", 1)
    for kind in ("scene", "sound"):
        room.teaching.teach(kind, "fan", start, end)
        room.teaching.teach(kind, "fridge", start + 15, end)
    assert room.learnt() == [("fan", None, 60), ("fridge", None, 20)]
    assert room.learnt("sound") == [("fan", None, 80), ("fridge", None, 20)]
    room.teaching.teach("sound", "background", start + 10, end, wrong="fan")
    assert room.learnt("sound") == [
        ("fan", None, 40),
        ("fridge", None, 20),
        ("background", "fan", 40),
    ]


def test_limits_are_checked_before_anything_is_stored(open_room, monkeypatch, tmp_path):
    monkeypatch.setattr(sink, "MOST_LABELS", 1)
    room = open_room()
    room.teaching.teach("scene", "fan", *(stretch := room.hear("low", 5)))
    with pytest.raises(EdgeascError, match="over 1 labels of scenes"):
        room.teaching.teach("scene", "fridge", *stretch)
    assert len(list(tmp_path.glob("taught/examples/*"))) == 1


@pytest.mark.parametrize(("mode", "cause"), [("fail", "no luck"), ("garble", "damaged")])
def test_a_failed_training_leaves_the_old_model_running(open_room, trainer_mode, mode, cause):
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    before = room.learnt()
    trainer_mode.write_text(mode)
    room.teaching.teach("scene", "tap", *room.hear("high", 5))
    assert room.learnt() == before and cause in room.faults.active["teaching"]
    room.close()
    room = open_room()
    assert room.learnt() == before
    trainer_mode.write_text("")
    room.teaching.retraining.request()
    assert len(room.learnt()) == 2 and room.faults.active["teaching"] is None


def test_taught_models_are_back_before_the_first_decision(open_room, trainer_mode):
    room = open_room()
    room.teaching.teach("sound", "hiss", *room.hear("high", 5))
    before = room.learnt("sound")
    room.close()
    trainer_mode.write_text("fail")
    room = open_room()
    assert room.sound_model.provenance["examples"]
    assert room.learnt("sound") == before and not room.teaching.retraining.problems


def test_only_a_step_that_overtakes_a_training_restarts_it(open_room, trainer_mode):
    def trainer():
        eventually(lambda: room.teaching.retraining.progress["stage"] == "fitting")
        return next(
            one for one in psutil.Process().children() if str(trainer_mode) in one.cmdline()
        )

    trainer_mode.write_text("wait")
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    first = trainer()
    room.teaching.teach("sound", "hiss", *room.hear("high", 5))
    assert trainer() == first
    room.teaching.teach("scene", "tap", *room.hear("high", 5))
    eventually(lambda: not first.is_running())
    trainer_mode.write_text("")
    assert (len(room.learnt()), len(room.learnt("sound"))) == (2, 1)


def test_a_training_that_was_cut_short_is_done_at_the_next_start(open_room, trainer_mode):
    trainer_mode.write_text("wait")
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    eventually(lambda: room.teaching.retraining.progress == {"progress": 0.5, "stage": "fitting"})
    room.close()
    trainer_mode.write_text("")
    assert [each[0] for each in open_room().learnt()] == ["fan"]


@pytest.mark.parametrize("size", [100, 2000])
def test_a_full_disk_changes_nothing(open_room, tmp_path, size):
    room = open_room()
    start, end = room.hear("low", 10)
    for index in range(6):
        room.teaching.teach("sound", "fan", start + index, start + index + 1)
    room.learnt()
    before = contents(tmp_path), room.teaching.store.taught
    with files_limited_to(size), pytest.raises(OSError):
        room.teaching.teach("sound", "tap", end - 1, end)
    assert (contents(tmp_path), room.teaching.store.taught) == before


def test_examples_still_train_after_an_upgrade_that_changes_the_encoder(open_room):
    room = open_room()
    fan = room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.learnt()
    room.close()
    room = open_room(configured=release(floor=1e-13), ago=300)
    tap = room.teaching.teach("scene", "tap", *room.hear("high", 5))
    assert [each[0] for each in room.learnt()] == ["fan", "tap"]
    assert room.model.encoder == release().model.encoder != room.speech_model.encoder
    assert "earlier release" in summary(room.teaching)["notes"][0]
    room.teaching.delete([fan.id, tap.id])
    room.learnt()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    assert len(room.learnt()) == 1 and room.model.encoder == room.speech_model.encoder


def test_a_users_own_model_with_another_encoder_is_not_displaced(open_room):
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.learnt()
    room.close()
    own = release(floor=1e-13)
    room = open_room(configured=replace(own, settings=replace(own.settings, model="mine.easc")))
    assert room.learnt() == [] and room.model is own.model
    assert [each["usable"] for each in summary(room.teaching)["examples"]] == [False]


def test_a_reloaded_model_is_taught_again(open_room):
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.learnt()
    renamed = replace(release().model, labels=("a", "b", "c"), tree=["a", ["b", "c"]])
    room.reload(replace(release(), model=renamed))
    assert len(room.learnt()) == 1 and room.model.labels == ("a", "b", "c")


def test_a_folder_that_is_in_use_damaged_or_newer_is_refused_untouched(open_room, tmp_path):
    room = open_room()
    room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.learnt()
    with pytest.raises(EdgeascError, match="another edgeasc"):
        open_room()
    room.close()
    index = tmp_path / "taught" / "steps.json"
    newer = json.dumps(json.loads(index.read_text()) | {"format_version": 2})
    for text, cause in ((newer, "upgrade edgeasc"), (newer[:50], "damaged"), ("[]", "damaged")):
        index.write_text(text)
        before = contents(tmp_path)
        with pytest.raises(EdgeascError, match=cause):
            open_room()
        assert contents(tmp_path) == before


def test_a_users_own_model_file_is_never_replaced(open_room, tmp_path):
    (tmp_path / "scene.easc").write_bytes(b"mine")
    with pytest.raises(EdgeascError, match="would replace"):
        open_room(".")
    assert contents(tmp_path) == {tmp_path / "scene.easc": b"mine"}
    settings = replace(release().settings, model=str(tmp_path / "taught" / "scene.easc"))
    with pytest.raises(EdgeascError, match="copy it elsewhere"):
        open_room(configured=replace(release(), settings=settings))


def test_a_damaged_example_is_named_and_can_be_deleted(open_room):
    room = open_room()
    fan = room.teaching.teach("scene", "fan", *room.hear("low", 5))
    room.learnt()
    room.teaching.store.path(fan.example).write_bytes(b"PK")
    room.teaching.teach("scene", "tap", *room.hear("high", 5))
    room.learnt()
    assert "delete the example of fan" in room.faults.active["teaching"]
    room.teaching.delete([fan.id])
    assert [each[0] for each in room.learnt()] == ["tap"]


def test_a_deleted_example_is_erased_after_a_week(open_room, monkeypatch, tmp_path):
    room = open_room()
    fan = room.teaching.teach("scene", "fan", *room.hear("low", 5))
    tap = room.teaching.teach("scene", "tap", *room.hear("high", 5))
    room.teaching.delete([fan.id])
    room.learnt()
    room.teaching.store.expire()
    assert room.teaching.store.path(fan.example).exists()
    monkeypatch.setattr(store, "UNDELETE_SECONDS", -1)
    room.teaching.store.expire()
    assert list(tmp_path.glob("taught/examples/*")) == [room.teaching.store.path(tap.example)]
    assert "fan" not in (tmp_path / "taught" / "steps.json").read_text()


ACTIONS = st.sampled_from(["teach", "rename", "delete", "switch_off", "switch_on"])
TARGETS = st.lists(st.integers(0, 5), unique=True)


@given(st.lists(st.tuples(ACTIONS, st.sampled_from("ab"), TARGETS, st.booleans(), st.booleans())))
def test_erasing_old_steps_never_changes_what_is_taught(rows):
    steps = []
    for number, (action, label, targets, undone, old) in enumerate(rows):
        fields = {"id": number, "label": label}
        example = TaughtExample(
            **fields, kind="scene", wrong=None, start=0, end=1, seconds=1, encoder=""
        )
        if action == "teach":
            fields["example"] = example
        elif not action.startswith("switch"):
            fields["examples"] = targets
        steps.append(Step(**fields, action=action, undone=undone, time=0 if old else time.time()))
    assert replay(without_expired(steps, 1)) == replay(steps)


TEACH_FOR_EVER = """
import pathlib, sys, time, numpy
from edgeasc.teaching.memory import Stretch
from edgeasc.teaching.steps import TaughtExample, Step
from edgeasc.teaching.store import Store
store, stretch = Store(pathlib.Path(sys.argv[1])), Stretch(*[numpy.ones((4000, 20))] * 5)
while True:
    named = {"id": store.next_id, "label": "fan"}
    rest = dict(kind="scene", wrong=None, start=0, end=1, seconds=1, encoder="")
    example = TaughtExample(**named, **rest)
    store.append(Step(**named, time=time.time(), action="teach", example=example), stretch)
    print(example.id, flush=True)
"""


def test_every_step_that_was_answered_is_whole_after_a_kill(tmp_path):
    for delay in (0.001, 0.004, 0.009):
        command = [sys.executable, "-c", TEACH_FOR_EVER, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            answered = [process.stdout.readline()]
            time.sleep(delay)
            process.kill()
            answered += process.stdout
        with closing(store.Store(tmp_path)) as kept:
            assert set(map(int, answered)) <= kept.taught.examples.keys()
            assert all(kept.read(one).time.all() for one in kept.taught.examples.values())
        assert not list(tmp_path.rglob("*.partial"))
