"""A history stays whole and true, whatever happens to its file or to the clock."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import DEMO, HISTORY_V1, Script, heard, record, running, stored
from support import events, refusal, run

from edgeasc.errors import EdgeascError
from edgeasc.faults import Faults
from edgeasc.sinks.history import queries, recorder
from edgeasc.sinks.history.recorder import Recorder

DAY = 86_400


@pytest.fixture
def path(tmp_path):
    return tmp_path / "h.db"


@pytest.fixture
def clock(monkeypatch):
    """A list that holds the wall clock's reading, at first today's noon."""
    reading = [time.time() // DAY * DAY + DAY / 2]
    monkeypatch.setattr(time, "time", lambda: reading[0])
    return reading


def labels(path):
    return [label for _, label, _, _ in stored(path)]


@pytest.mark.parametrize(("pattern", "seconds"), [("h.db*", 20), ("h.db", 20), ("h.db-*", 30)])
def test_a_deleted_history_is_made_anew_and_says_so(path, pattern, seconds):
    script, news = Script(origin=time.time()), []
    with closing(Recorder(path, faults := Faults(news.append))) as history:
        history.send(script.hear("cafe", 10))
        for each in path.parent.glob(pattern):
            each.unlink()
        history.send(script.hear("cafe", 10))
        history.send(script.hear("park", 10))
        assert heard(path) == seconds
    assert "deleted" in news[0] and faults.active == {"history": None}
    assert sum(end - start for _, _, start, end in stored(path)) == pytest.approx(seconds)
    assert list(path.parent.iterdir()) == [path]


def test_a_renamed_history_keeps_its_part_and_a_new_one_takes_the_rest(path):
    script = Script(origin=time.time())
    with closing(Recorder(path)) as history:
        history.send(script.hear("cafe", 10))
        old = path.rename(path.with_name("old.db"))
        history.send(script.hear("cafe", 15))
    assert (heard(old), heard(path)) == (10, 15)


def test_spans_wait_while_the_folder_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0)
    (folder := tmp_path / "card").mkdir()
    script = Script(origin=time.time())
    with closing(Recorder(folder / "h.db", faults := Faults())) as history:
        shutil.rmtree(folder)
        history.send(script.hear("cafe", 10))
        assert "folder exists" in faults.active["history"]
        assert [span.label for span in history.spans(0, queries.END_OF_TIME)] == ["cafe"]
        folder.mkdir()
    assert heard(folder / "h.db") == 10


@pytest.mark.parametrize("crashed", [False, True])
def test_zeros_anywhere_in_a_history_are_refused_and_left_as_they_are(path, crashed):
    script = Script(origin=time.time())
    record(path, *(script.hear(("cafe", "park")[index % 2], 1) for index in range(600)))
    with closing(Recorder(path)) as history:
        history.send(script.hear("rain", 1))
        names = ["h.db", "h.db-wal"] if crashed else ["h.db"]
        files = {name: path.with_name(name).read_bytes() for name in names}
    whole = files["h.db"]
    for start in range(0, len(whole) - 4096, 3000):
        (folder := path.parent / str(start)).mkdir()
        files["h.db"] = whole[:start] + bytes(4096) + whole[start + 4096 :]
        for name, content in files.items():
            (folder / name).write_bytes(content)
        with pytest.raises(EdgeascError, match="damaged"):
            Recorder(folder / "h.db")
        assert {name: (folder / name).read_bytes() for name in files} == files


def test_a_second_writer_is_refused_by_any_name_until_the_first_is_killed(path):
    (link := path.with_name("link.db")).symlink_to(path)
    with running("replay", DEMO, "--realtime", "--history", path) as first:
        first.stdout.readline()
        assert "another edgeasc" in refusal(run("replay", DEMO, "--history", link))
    record(link, Script().hear("rain", 1))
    assert labels(path)[-1] == "rain"


def test_a_repeated_replay_is_counted_once_and_says_so(path):
    arguments = ("replay", DEMO, "--history", path, "--history-start", "yesterday")
    events(run(*arguments))
    before, again = stored(path), run(*arguments)
    assert events(again) and "already" in again.stderr and stored(path) == before


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 30)), min_size=2, max_size=5))
def test_overlapping_recordings_fill_each_second_once(tmp_path_factory, recordings):
    path, base = tmp_path_factory.mktemp("overlap") / "h.db", int(time.time()) - DAY
    owners = {}
    for index, (start, seconds) in enumerate(recordings):
        script = Script()
        batches = [script.hear(str(index), 1, sounds=["dog"]) for _ in range(seconds)]
        record(path, *batches, origin=base + start)
        owners = dict.fromkeys(range(start, start + seconds), str(index)) | owners
    spans = [(kind, label, a - base, b - base) for kind, label, a, b in stored(path)]
    found = [(t, x) for kind, x, a, b in spans if kind == "scene" for t in range(int(a), int(b))]
    assert sorted(found) == sorted(owners.items()) and heard(path) == len(owners)
    assert sum(b - a for kind, _, a, b in spans if kind == "sound") <= len(owners)


def test_recordings_without_a_date_are_filed_one_after_another(path, clock):
    for scene in ("cafe", "park"):
        record(path, Script().hear(scene, 60))
    assert [(a - clock[0], b - clock[0]) for _, _, a, b in stored(path)] == [(0, 60), (60, 120)]


@pytest.mark.parametrize("pace", [0, 0.01, 0.5, -0.5])
def test_audio_that_arrives_in_a_burst_is_all_kept(path, pace):
    sent = Script().hear("cafe", 8, sounds=["dog"])
    now = time.time()
    for event in sent:
        event.time = now + pace * event.t
    record(path, sent)
    assert heard(path) == 8


def test_old_days_are_deleted_and_the_file_remembers_its_limit(path):
    for age, scene in ((500, "cafe"), (10, "park")):
        record(path, Script().hear(scene, 1), origin=time.time() - age * DAY, keep_days=1000)
    record(path, Script().hear("rain", 1))
    assert labels(path) == ["cafe", "park", "rain"]
    record(path, Script().hear("rain", 1), keep_days=30)
    assert labels(path) == ["park", "rain", "rain"] and heard(path) == 3
    with pytest.raises(EdgeascError, match="--history-days"):
        Recorder(path, keep_days=30, origin=time.time() - 40 * DAY)


@pytest.mark.parametrize("keep_days", [3, None])
@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("leap", [20, 730, -20_000])
def test_a_wrong_clock_deletes_nothing_of_a_full_history(path, clock, leap, restarted, keep_days):
    def hear(history, label):
        script.origin = clock[0] - script.t
        history.send(script.hear(label, 10))

    script = Script()
    with closing(Recorder(path, keep_days=3)) as history:
        for day in "abcdef":
            clock[0] += DAY
            hear(history, day)
    assert labels(path) == [*"cdef"]
    history = Recorder(path, keep_days=keep_days)
    for step, label in ((leap, "wrong"), (0, "still wrong"), (-leap, "right")):
        clock[0] += step * DAY
        if restarted:
            history.close()
            history = Recorder(path, keep_days=keep_days)
        hear(history, label)
        assert labels(path)[:4] == [*"cdef"]
    history.close()


def test_the_limit_still_holds_after_a_long_time_switched_off(path, clock):
    for step, label in zip([0, 1, 100, 1, 1, 1, 1], "abcdefg", strict=True):
        clock[0] += step * DAY
        record(path, Script(origin=clock[0]).hear(label, 1), keep_days=2)
    assert labels(path) == [*"defg"]


@pytest.mark.parametrize("make", [lambda _: None, lambda path: shutil.copyfile(HISTORY_V1, path)])
def test_a_history_and_its_side_files_are_the_owners_alone(path, stack, make):
    stack.callback(os.umask, os.umask(0o022))
    make(path)
    with closing(Recorder(path)) as history:
        history.send(Script().hear("cafe", 1))
        modes = {each.name: each.stat().st_mode & 0o777 for each in path.parent.iterdir()}
    assert modes == dict.fromkeys(["h.db", "h.db-wal", "h.db-shm", "h.db-lock"], 0o600)
    path.chmod(0o640)
    record(path, Script().hear("cafe", 1))
    assert path.stat().st_mode & 0o777 == 0o640


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")


def newer(path):
    with closing(sqlite3.connect(shutil.copy(HISTORY_V1, path))) as db:
        db.execute("PRAGMA user_version = 3")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign, "another program"),
        (newer, "upgrade"),
        (lambda path: shutil.copy(DEMO, path), "not a history"),
        (lambda path: path.write_bytes(HISTORY_V1.read_bytes()[:1500]), "damaged"),
    ],
)
def test_a_file_that_is_not_our_history_is_refused_and_left_as_it_was(path, make, cause):
    make(path)
    before = path.read_bytes(), path.stat().st_mode
    assert cause in refusal(run("history", path))
    with pytest.raises(EdgeascError, match=cause):
        Recorder(path)
    assert (path.read_bytes(), path.stat().st_mode) == before
