"""Sinks that stall or fail, and the log."""

import errno
import logging
import threading
from types import SimpleNamespace

from daemon.rigs import assert_whole, of
from hypothesis import given
from hypothesis import strategies as st
from sinks.rigs import Script, eventually

from edgeasc.daemon import log
from edgeasc.daemon.dispatcher import MOST_EVENTS, Dispatcher
from edgeasc.faults import Faults


class Kept:
    def __init__(self):
        self.events, self.closed, self.free = [], False, threading.Event()

    def send(self, events):
        self.free.wait()
        self.events += [event.to_dict() for event in events]

    def close(self):
        self.closed = True


@given(st.lists(st.sampled_from(["talk", "dog", "cafe", "park", "gap"]), min_size=20, max_size=40))
def test_a_stalled_sink_has_a_bounded_queue_and_is_told_what_it_missed(steps):
    script, stalled, news = Script(origin=2e9), Kept(), []
    sinks = Dispatcher(Faults(news.append), queued=True)
    sinks.add(stalled)
    sinks.publish(script.hear("rain", 100))
    eventually(lambda: not sinks.depth)
    for step in steps:
        heard = {"talk": {"speech": True}, "dog": {"sounds": ["dog"]}}.get(step, {})
        scene = "rain" if heard else step
        sinks.publish(script.lose(3) if step == "gap" else script.hear(scene, 20, **heard))
        assert sinks.depth <= MOST_EVENTS
    for _ in range(4):
        sinks.publish(script.hear("park", 50))
    assert "too slow" in news[0]
    stalled.free.set()
    sinks.close()
    eventually(lambda: stalled.closed)
    assert_whole(stalled.events)
    assert "slow output" in {gap["reason"] for gap in of(stalled.events, "gap")}
    assert of(stalled.events, "scene_change")[-1]["scene"] == "park"
    assert stalled.events[-1]["t"] == script.t


def test_a_sink_on_a_full_disk_is_named_once_and_the_others_lose_nothing():
    class Full(Kept):
        def send(self, events):
            raise OSError(errno.ENOSPC, "No space left on device")

    full, fine, news = Full(), Kept(), []
    sinks = Dispatcher(Faults(news.append), queued=True)
    fine.free.set()
    sinks.add(full)
    sinks.add(fine)
    script = Script(origin=2e9)
    sinks.publish(sent := script.hear("cafe", 5))
    eventually(lambda: news)
    sinks.publish(more := script.hear("cafe", 5))
    sinks.close()
    eventually(lambda: full.closed and fine.closed)
    assert news == ["the Full output failed: No space left on device"]
    assert fine.events == [event.to_dict() for event in sent + more]


def test_a_flapping_input_cannot_flood_the_log_and_its_last_state_is_logged(caplog, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(log, "time", clock)
    caplog.set_level(logging.INFO)
    sink = log.Log()
    for clock.now in range(3600):
        sink.send(Script().status("waiting", f"flap {clock.now}"))
    clock.now += 60
    sink.send([])
    assert len(caplog.messages) <= log.BURST + 61
    assert caplog.messages[-1].startswith("flap 3599 [")
