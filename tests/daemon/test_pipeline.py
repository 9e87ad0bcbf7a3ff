"""The pipeline in virtual time, on inputs that follow a script."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest
from daemon.rigs import assert_whole, of, talk, tone
from edgeasc_sim.device import VirtualClock
from noises import noise
from toy_models import toy_encoder, toy_sounds

from edgeasc import Engine
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.daemon.pipeline import Pipeline
from edgeasc.sources import microphone, url
from edgeasc.sources.source import AudioBlock, InputLost

RATE = 16_000


class Rig:
    """Both the source and the sink. `script` yields timed blocks, errors and actions."""

    name = "it"

    def __init__(self, script, timing=microphone.TIMING, **settings):
        self.clock, self.timing = VirtualClock(), timing
        self.events, self.starts, self.beats = [], [], []
        self._script = list(script)
        self.pipeline = Pipeline(
            self, EngineFactory.load(EngineSettings(**settings)), clock=self.clock
        )
        self.pipeline.sinks.add(self)
        self.pipeline.run()
        assert_whole(self.events)

    def start(self):
        self.starts.append(self.clock.now)

    def opening(self):
        return False

    def stop(self):
        pass

    def read(self, wait, due):
        if not self._script:
            return self.pipeline.stop()
        if self._script[0][0] > self.clock.now + wait:
            return self.clock.sleep(wait)
        moment, item = self._script.pop(0)
        self.clock.now = max(self.clock.now, moment)
        if callable(item):
            return item(self.pipeline)
        if isinstance(item, Exception):
            raise item
        # A stream's blocks wait in a pipe, and are dated when they are read.
        return item._replace(captured=self.clock.now) if self.timing.bursts else item

    def send(self, events):
        self.beats.append(self.clock.now)
        self.events += [event.to_dict() for event in events]

    def close(self):
        pass

    def states(self):
        return [event["input"] for event in of(self.events, "status")]

    def dated(self, event):
        return datetime.fromisoformat(event["time"]).timestamp() - self.clock.wall_offset


def heard(sound, begin=0.0, rate=RATE, held_until=0.0):
    for index, block in enumerate(np.split(sound, 4 * len(sound) // rate), start=1):
        moment = max(begin + index / 4, held_until)
        yield moment, AudioBlock(block.reshape(len(block), -1), rate, moment)


def test_live_decisions_equal_the_engines_on_the_whole_sound():
    sound = np.tile(talk(RATE), 4)
    live, whole = of(Rig(heard(sound)).events, "decision"), Engine().push(sound)
    for event, decision in zip(live, whole, strict=True):
        assert (event["t"], event["scene"]) == (decision.t, decision.scene)
        assert event["speech_prob"] == pytest.approx(decision.speech_prob, abs=1e-3)


@pytest.mark.parametrize("value", [0.0, 0.3, -1.0])
def test_zeros_or_dc_are_a_dead_input_and_not_a_scene(value):
    rig = Rig(heard(np.concatenate((np.full(4 * RATE, value, np.float32), tone(RATE)))))
    assert rig.states() == ["ok", "dead", "ok"]
    assert {each["scene"] for each in of(rig.events, "decision") if each["t"] <= 4} == {"silence"}


def test_clipping_is_reported_once_but_one_bang_is_not():
    loud, fine = np.clip(tone(RATE, 3, 6), -1, 1), tone(RATE, 7)
    assert Rig(heard(np.concatenate((fine, loud, fine)))).states() == ["ok", "clipping", "ok"]
    assert Rig(heard(np.concatenate((fine, loud[: RATE // 4], fine)))).states() == ["ok"]


def test_a_dead_channel_at_full_scale_is_neither_dead_nor_clipping():
    sound = tone(RATE, 4)
    assert Rig(heard(np.stack((np.ones_like(sound), sound), axis=1))).states() == ["ok"]


def test_speech_ends_at_a_gap_and_no_segment_spans_it():
    script = [*heard(talk(RATE)), (2, InputLost("gone")), *heard(0 * tone(RATE), begin=3)]
    rig = Rig(script, hangover=3600)
    (gap,) = of(rig.events, "gap")
    assert (gap["t"], gap["duration"], gap["reason"], rig.dated(gap)) == (2, 1, "disconnect", 2)
    assert len(of(rig.events, "speech_end")) == 1
    after = [each for each in of(rig.events, "decision") if each["t"] > 2]
    assert [each["t"] for each in after] == [3.5, 3.75, 4]
    assert not any(each["speech"] for each in after)


def test_a_device_may_return_with_another_rate():
    rig = Rig([*heard(tone(RATE)), (1, InputLost("gone")), *heard(tone(44_100, 2), 2, 44_100)])
    last = of(rig.events, "decision")[-1]
    assert last["level_dbfs"] == pytest.approx(-20, abs=0.2)
    assert rig.dated(last) == pytest.approx(last["t"], abs=0.125)


def test_retries_back_off_to_a_cap_and_say_why_once():
    rig = Rig([(0, InputLost("it is busy"))] * 12)
    pauses = [round(later - earlier, 6) for earlier, later in pairwise(rig.starts)]
    assert pauses[:5] == [0.25, 0.5, 1, 2, 2] and max(pauses) == 2
    assert [each["message"] for each in of(rig.events, "status")] == ["waiting for it: it is busy"]
    assert max(np.diff(rig.beats)) < 0.5


def test_a_stream_that_is_held_up_and_catches_up_has_no_gap():
    rig = Rig([*heard(tone(RATE, 2)), *heard(tone(RATE, 30), 2, held_until=8)], url.TIMING)
    assert not of(rig.events, "gap")
    assert rig.dated(of(rig.events, "decision")[-1]) == pytest.approx(32, abs=0.01)


@pytest.mark.parametrize(("timing", "lost"), [(url.TIMING, 4), (microphone.TIMING, 0.4)])
def test_a_loss_that_nobody_flags_is_a_gap_once_the_delay_stays(timing, lost):
    rig = Rig([*heard(tone(RATE, 2)), *heard(tone(RATE, 15), 2 + lost)], timing)
    (gap,) = of(rig.events, "gap")
    assert gap["duration"] == pytest.approx(lost, abs=0.25)
    assert rig.dated(of(rig.events, "decision")[-1]) == pytest.approx(17 + lost, abs=0.01)


def test_a_backlog_loses_its_oldest_audio():
    late = [(max(moment, 8), block) for moment, block in heard(tone(RATE, 8), 2)]
    patient = microphone.Microphone(timeout=60).timing
    (gap,) = of(Rig([*heard(tone(RATE, 2)), *late], patient).events, "gap")
    assert (gap["t"], gap["duration"], gap["reason"]) == (2, 5.25, "backlog")


def test_a_stream_that_comes_in_bursts_keeps_all_its_audio_at_rising_times():
    # Six seconds are there at once, and then two come every two seconds.
    bursts = [(2 * (max(at - 4.01, 0) // 2), block) for at, block in heard(tone(RATE, 30))]
    rig = Rig(bursts, url.TIMING)
    decisions = of(rig.events, "decision")
    assert len(decisions) == 119 and not of(rig.events, "gap")
    np.testing.assert_allclose(np.diff([rig.dated(each) for each in decisions]), 0.25, atol=0.003)


def test_a_swap_loses_no_decision_and_outlasts_a_reload_and_a_new_rate():
    taught = toy_sounds(toy_encoder(), hold_seconds=600)
    low = noise("low", 2, seed=0).astype(np.float32)
    rig = Rig(
        [
            *heard(low),
            (2, lambda pipeline: pipeline.swap(sound_model=taught)),
            *heard(low, 2),
            (4, lambda pipeline: pipeline.reload(pipeline.configured)),
            *heard(low.repeat(3), 4, 3 * RATE),
        ]
    )
    assert [gap["reason"] for gap in of(rig.events, "gap")] == ["reload"]
    labels = {each["t"]: tuple(each["sound_scores"]) for each in of(rig.events, "decision")}
    assert labels[2] != labels[2.25] == labels[5.5] == taught.labels == rig.pipeline.sounds
    ends = [each["t"] for each in of(rig.events, "sound_end") if each["sound"] == "low"]
    assert ends == [4, max(labels)]


def test_a_sinks_fault_is_one_status_when_it_starts_and_one_when_it_ends():
    full = (1, lambda pipeline: pipeline.faults.report("history", "the disk is full"))
    mended = (1, lambda pipeline: pipeline.faults.clear("history", "there is room"))
    rig = Rig([*heard(tone(RATE)), full, full, mended, *heard(tone(RATE), 1)])
    news = [(each["input"], each["message"]) for each in of(rig.events, "status")]
    assert news[1:] == [("ok", "the disk is full"), ("ok", "there is room")]
