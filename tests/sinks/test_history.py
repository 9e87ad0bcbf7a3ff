import csv
import io
import json
import os
import resource
import shutil
import sqlite3
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import AWKWARD, DEMO, HISTORY_V1, Script, heard, record, running, stored
from support import events, refusal, run

from edgeasc.errors import EdgeascError
from edgeasc.faults import Faults
from edgeasc.sinks.history import queries, recorder
from edgeasc.sinks.history.recorder import IN_MEMORY, Recorder

FOR_EVER = 36_500
DAY = 86_400


def unix(text):
    return datetime.fromisoformat(text).timestamp()


def report(path, *options, zone="UTC", form="json"):
    result = run("history", path, "--format", form, *options, env={**os.environ, "TZ": zone})
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if form == "json" else result.stdout


def test_a_replay_is_stored_as_its_printed_events_say(tmp_path):
    printed = events(run("replay", DEMO, "--history", tmp_path / "h.db"))
    scenes = [event["scene"] for event in printed if event["type"] == "decision"]
    expected = {scene: hops / 4 for scene, hops in Counter([scenes[0], *scenes]).items()}
    speech = sum(event["duration"] for event in printed if event["type"] == "speech_end")
    periods = report(tmp_path / "h.db")
    assert sum((Counter(p["scene_seconds"]) for p in periods), Counter()) == pytest.approx(expected)
    assert sum(p["speech_seconds"] for p in periods) == pytest.approx(speech) and speech > 0
    assert [path.name for path in tmp_path.iterdir()] == ["h.db"]


def test_a_recording_is_filed_under_the_time_at_which_it_began(tmp_path):
    arguments = ["replay", DEMO, "--history", tmp_path / "h.db"]
    arguments += ["--history-start", "2020-05-01T06:30Z"]
    assert "--history-days" in refusal(run(*arguments, "--history-days", 30))
    events(run(*arguments))
    assert [period["start"] for period in report(tmp_path / "h.db")] == ["2020-05-01"]


steps = st.tuples(
    st.sampled_from(["cafe", "park", None]),
    st.sampled_from([0.5, 1, 7, 950]),
    st.booleans(),
    st.sets(st.sampled_from(["dog", "siren"])),
)


@given(st.lists(steps, min_size=1, max_size=6), st.integers(0, 899_999), st.integers(40, 5000))
def test_spans_and_totals_equal_the_audio_however_writes_fall(monkeypatch, plan, phase, size):
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0)
    script, sent, scenes = Script(origin=int(time.time()) + phase / 1000), [], Counter()
    for scene, seconds, speech, on in plan:
        sent += (
            script.hear(scene, seconds, speech=speech, sounds=on) if scene else script.lose(seconds)
        )
        scenes[scene] += seconds * 1000
    sent += script.lose(1)
    del scenes[None]
    spoken = 1000 * sum(event.duration for event in sent if event.type == "speech_end")
    sounds = sum(
        (Counter({e.sound: 1000 * e.duration}) for e in sent if e.type == "sound_end"), Counter()
    )

    with closing(Recorder(IN_MEMORY)) as history:
        for start in range(0, len(sent), size):
            history.send(sent[start : start + size])
        quarters, spans = history.totals("quarter", 0, queries.END_OF_TIME), Counter()
        for span in history.spans(0, queries.END_OF_TIME):
            spans[span.label] += round(1000 * (span.end - span.start))
    assert sum((Counter(quarter.scene_ms) for quarter in quarters), Counter()) == scenes
    assert sum((Counter(quarter.sound_ms) for quarter in quarters), Counter()) == sounds
    assert sum(quarter.speech_ms for quarter in quarters) == spoken
    assert all(sum(quarter.scene_ms.values()) <= 900_000 for quarter in quarters)
    assert spans == scenes + sounds + Counter({"": spoken})


def test_sounds_are_reported_apart_from_a_scene_of_the_same_name(tmp_path):
    script = Script(("dog", "home"))
    sent = script.hear("dog", 2) + script.hear("home", 5, sounds=["dog", "=tap"])
    path = record(tmp_path / "h.db", sent + script.hear("home", 3, sounds=["=tap"]), origin=0.0)
    [day] = report(path)
    assert day["scene_seconds"] == {"dog": 2, "home": 8} and day["heard_seconds"] == 10
    assert day["sound_seconds"] == {"=tap": 8, "dog": 5} and day["speech_seconds"] == 0
    assert "1970-01-01,sound,'=tap,8.0" in report(path, form="csv").splitlines()
    sounds = report(path, form="table").split("Sounds")[1].split()
    assert sounds[:3] == ["start", "=tap", "dog"] and sounds[-2:] == ["0:00:08", "0:00:05"]


def test_the_daemons_totals_are_up_to_date_and_equal_the_commands(tmp_path):
    script = Script(origin=time.time() - DAY - 5)
    with closing(Recorder(tmp_path / "h.db")) as history:
        history.send(script.hear("park", 30) + script.lose(DAY - 60) + script.hear("cafe", 1))
        history.send(script.hear("rain", 2, speech=True, sounds=["dog"]))
        periods = [each.to_json() for each in history.totals("day", 0, queries.END_OF_TIME)]
        assert periods == json.loads(run("history", tmp_path / "h.db", "--format", "json").stdout)
    assert sum(period["heard_seconds"] for period in periods) == 33


@pytest.mark.parametrize("step", [-3600, 3 * DAY])
def test_a_stepped_clock_starts_new_spans_and_invents_no_time(tmp_path, step):
    script = Script(origin=(start := int(time.time())))
    before = script.hear("cafe", 10, speech=True)
    script.origin += step
    path = record(tmp_path / "h.db", before, script.hear("cafe", 5, speech=True))
    assert [(kind, a - start, b - start) for kind, _, a, b in stored(path)] == [
        ("scene", 0, 10),
        ("speech", 0.25, 10),
        ("scene", step + 10, step + 15),
        ("speech", step + 10, step + 15),
    ]


def test_hours_and_days_are_local_across_the_end_of_summer_time(tmp_path):
    script = Script(origin=unix("2026-10-24T21:00Z"))
    path = record(tmp_path / "h.db", script.hear("rain", 5 * 3600), keep_days=FOR_EVER)
    hours = report(path, "--by", "hour", "--since", "2026-10-25 01:00", zone="Europe/Berlin")
    assert [(hour["start"][11:], hour["heard_seconds"]) for hour in hours] == [
        ("01:00+02:00", 3600),
        ("02:00+02:00", 3600),
        ("02:00+01:00", 3600),
    ]
    days = report(path, zone="Europe/Berlin")
    assert [day["heard_seconds"] / 3600 for day in days] == [1, 4]
    hours = report(path, "--by", "hour", "--until", "2026-10-25T04:00", zone="Asia/Kathmandu")
    assert [(hour["start"][11:], hour["heard_seconds"]) for hour in hours] == [
        ("02:00+05:45", 900),
        ("03:00+05:45", 3600),
    ]


def test_labels_stay_text_in_sql_json_csv_and_the_table(tmp_path):
    script = Script(AWKWARD)
    batches = [script.hear(label, 2) for label in AWKWARD]
    path = record(tmp_path / "h?x #%.db", *batches, origin=time.time() // DAY * DAY)
    assert report(path)[0]["scene_seconds"] == dict.fromkeys(AWKWARD, 2)
    rows = list(csv.DictReader(io.StringIO(report(path, form="csv"))))
    labels = {row["label"] for row in rows if row["kind"] == "scene"}
    assert labels == {*AWKWARD, "'=1+1"} - {"=1+1"}
    lines = report(path, form="table").split("\n")
    assert len(lines) == 4 and all(map(str.isprintable, lines))
    assert lines[2].split() == ["total", "0:00:18", "-", *["0:00:02"] * 9]


@pytest.mark.parametrize("pace", [1, 1000])
def test_writes_are_batched_and_never_ten_seconds_of_audio_apart(tmp_path, monkeypatch, pace):
    script, ends = Script(origin=int(time.time())), []
    monkeypatch.setattr(recorder.time, "monotonic", lambda: script.t / pace)
    with closing(Recorder(tmp_path / "h.db")) as history:
        for _ in range(120):
            history.send(script.hear("cafe", 0.5))
            ends.append(stored(tmp_path / "h.db")[0][3] - script.origin)
            assert script.t - ends[-1] < 9
    assert len(set(ends)) <= 8


def test_what_was_heard_is_written_while_the_input_is_away(tmp_path, monkeypatch):
    script, clock = Script(origin=int(time.time())), [0]
    monkeypatch.setattr(recorder.time, "monotonic", lambda: clock[0])
    with closing(Recorder(tmp_path / "h.db")) as history:
        history.send(script.hear("cafe", 1))
        history.send(script.hear("park", 1))
        assert len(stored(tmp_path / "h.db")) == 1
        clock[0] = 9
        history.send([])
        assert len(stored(tmp_path / "h.db")) == 2


def test_the_file_opens_after_kill_9_with_under_ten_seconds_missing(tmp_path):
    with running("replay", DEMO, "--realtime", "--history", tmp_path / "h.db") as process:
        next(line for line in process.stdout if json.loads(line)["t"] >= 12)
        process.kill()
        last = max([12, *(json.loads(line)["t"] for line in process.stdout)])
    assert last - 10 <= sum(period["heard_seconds"] for period in report(tmp_path / "h.db")) <= last


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("freed", [True, False])
def test_a_full_disk_is_reported_once_while_decisions_go_on(tmp_path, freed):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    arguments = ("replay", DEMO, "--realtime", "--history", tmp_path / "h.db")
    with running(*arguments, preexec_fn=fill_disk) as process:
        assert "check for a full disk" in process.stderr.readline()
        next(line for line in process.stdout if json.loads(line)["t"] >= 1.5)
        if freed:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        process.terminate()
        later = process.stderr.read()
        assert process.wait() == (not freed)
    assert len(later.splitlines()) == 1
    assert ("written again" if freed else "lacks the end") in later
    if freed:
        assert sum(period["heard_seconds"] for period in report(tmp_path / "h.db")) >= 1.5


def test_a_failed_write_is_repeated_whole_and_what_waits_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0)
    monkeypatch.setattr(recorder, "MAX_UNWRITTEN_SPANS", 300)
    script, history = (
        Script(origin=int(time.time())),
        Recorder(tmp_path / "h.db", faults := Faults()),
    )
    history.send(script.hear("cafe", 1))
    history._file.db.execute("PRAGMA max_page_count = 1")
    for index in range(400):
        history.send(script.hear(("park", "rain")[index % 2], 1))
    assert "disk is full" in faults.active["history"]
    kept = len(history.spans(0, queries.END_OF_TIME))
    assert 250 < kept - len(stored(tmp_path / "h.db")) <= 300
    history._file.db.execute("PRAGMA max_page_count = 100000")
    history.close()
    assert faults.active["history"] is None and heard(tmp_path / "h.db") == kept


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_reader_holds_up_no_write_and_sees_each_second_once(
    tmp_path, stack, monkeypatch, on_disk
):
    script = Script(origin=int(time.time()))
    history = stack.enter_context(closing(Recorder(tmp_path / "h.db" if on_disk else IN_MEMORY)))
    history.send(script.hear("cafe", 2))
    history.send(script.hear("cafe", 3))
    read = queries.spans

    def read_slowly(*arguments):
        with ThreadPoolExecutor() as writer:
            writer.submit(history.send, script.hear("cafe", 60)).result(30)
        return read(*arguments)

    for reader, seconds in ((read_slowly, 5), (read, 65)):
        monkeypatch.setattr(queries, "spans", reader)
        assert (
            sum(each.end - each.start for each in history.spans(0, queries.END_OF_TIME)) == seconds
        )


def test_mistakes_in_the_command_get_one_line(tmp_path):
    path = shutil.copy(HISTORY_V1, tmp_path / "h.db")
    assert "does not exist" in refusal(run("history", tmp_path / "absent.db"))
    shutil.copy(path, tmp_path / "rooms-hall.db")
    assert "rooms-hall.db" in refusal(run("history", tmp_path / "rooms.db"))
    assert "2026-03-01" in refusal(run("history", path, "--since", "01/02/2026"))
    assert "earlier" in refusal(run("history", path, "--since", "1h", "--until", "2d"))
    assert "folder" in refusal(run("replay", DEMO, "--history", tmp_path / "absent" / "h.db"))


def test_times_are_read_as_people_type_them():
    assert time.time() - queries.parse_time(" 1.5 H") == pytest.approx(5400, abs=60)
    yesterday, today = map(datetime.fromtimestamp, map(queries.parse_time, ("Yesterday", "today")))
    assert (today - yesterday).days == 1 and today.date() == datetime.now().date()
    assert today.hour == today.minute == 0
    with pytest.raises(EdgeascError, match="minutes"):
        queries.parse_time("3M")


def test_format_version_1_is_read_as_it_is_and_migrated_with_the_same_totals(tmp_path):
    path = shutil.copy(HISTORY_V1, tmp_path / "h.db")
    days = [
        {
            "start": "2026-03-01",
            "heard_seconds": 1800,
            "speech_seconds": 300,
            "scene_seconds": {"park": 600, "salle à manger": 1200},
        },
        {
            "start": "2026-03-02",
            "heard_seconds": 900,
            "speech_seconds": 0,
            "scene_seconds": {"park": 600, "silence": 300},
        },
    ]
    assert report(path) == days and path.read_bytes() == HISTORY_V1.read_bytes()
    spans = stored(path)
    record(path, Script().hear("rain", 1, sounds=["dog"]))
    assert report(path)[:2] == days and stored(path)[:-2] == spans
    assert report(path)[-1]["sound_seconds"].keys() == {"dog"}
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
