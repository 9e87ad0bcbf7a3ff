"""`replay` and `demo`."""

import io
import json
import signal
import struct
import subprocess
import time
from datetime import datetime

import numpy as np
import pytest
import soundfile
from daemon.rigs import assert_whole, of, talk
from sinks.rigs import DEMO, running
from support import events, program, refusal, run

from edgeasc import Engine

RATE = 16_000


@pytest.fixture(scope="module")
def pcm():
    return (np.tile(talk(RATE), 10) * 2**15).astype("<i2")


def wav(pcm):
    soundfile.write(file := io.BytesIO(), pcm, RATE, format="WAV")
    return file.getvalue()


@pytest.mark.parametrize("form", ["file", "pipe", "outgrown header", "raw", "raw float stereo"])
def test_every_way_in_gives_the_engines_decisions(pcm, tmp_path, form):
    (path := tmp_path / "clip.wav").write_bytes(data := wav(pcm))
    stereo = (pcm / 2**15).repeat(2).astype("<f4")
    arguments, piped = {
        "file": ([path], None),
        "pipe": (["-"], data),
        "outgrown header": (["-"], data[:40] + struct.pack("<I", 6400) + data[44:]),
        "raw": (["--raw", "-", "--rate", RATE], pcm.tobytes() + b"\1"),
        "raw float stereo": (
            ["-", "--raw", "f32le", "--rate", RATE, "--channels", 2],
            stereo.tobytes(),
        ),
    }[form]
    printed = events(run("replay", *arguments, input=piped))
    assert_whole(printed)
    for event, decision in zip(of(printed, "decision"), Engine().push(pcm), strict=True):
        assert (event["t"], event["scene"]) == (decision.t, decision.scene)
        assert event["speech_prob"] == pytest.approx(decision.speech_prob, abs=1e-3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_pipe_without_end_is_decided_as_it_comes_until_a_signal(pcm, watch, number):
    options = ("--raw", "--rate", RATE, "--hangover", 3600)
    replay = watch("replay", "-", *options, stdin=subprocess.PIPE)
    sent = 0
    for seconds in (0.5, 0.25, 13.25, 0.25):
        replay.process.stdin.write(pcm[round(sent * RATE) :][: round(seconds * RATE)].tobytes())
        replay.process.stdin.flush()
        replay.until("decision", t=(sent := sent + seconds))
    replay.stop(number)
    assert len(of(replay.events, "speech_end")) == 1


def test_ctrl_c_on_a_live_pipe_still_saves_the_plot(pcm, watch, tmp_path):
    replay = watch("replay", "-", "--plot", tmp_path / "plot.png", stdin=subprocess.PIPE)
    replay.process.stdin.write(wav(pcm)[:-1000])
    replay.until("decision", t=15)
    replay.stop(signal.SIGINT)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_slow_reader_loses_nothing_and_one_that_leaves_causes_no_error(pcm, tmp_path):
    (path := tmp_path / "long.wav").write_bytes(wav(np.tile(pcm, 15)))
    with running("replay", path) as slow, running("replay", path) as left:
        assert slow.stdout.readline() and left.stdout.readline()
        left.stdout.close()
        assert (left.stderr.read(), left.wait(30)) == ("", 0)
        time.sleep(1)
        assert slow.stdout.read().count('"decision"') == 300 * 4 - 2


def test_a_history_is_finished_although_the_reader_leaves(pcm, tmp_path):
    (path := tmp_path / "long.wav").write_bytes(wav(np.tile(pcm, 6)))
    with running("replay", path, "--history", tmp_path / "h.db") as replay:
        replay.stdout.close()
        assert replay.wait(60) == 0
    periods = json.loads(run("history", tmp_path / "h.db", "--format", "json").stdout)
    assert sum(period["heard_seconds"] for period in periods) == pytest.approx(120)


def test_a_dropout_in_a_file_is_a_gap_and_later_times_stay_true(pcm, tmp_path):
    encode = ["-v", "error", "-i", "-", "-af", "aselect='not(between(t,5,15))'", "-c:a", "flac"]
    subprocess.run([program("ffmpeg"), *encode, path := tmp_path / "a.mka"], input=wav(pcm))
    printed = events(run("replay", path))
    assert_whole(printed)
    (gap,) = of(printed, "gap")
    assert gap["reason"] == "dropout" and gap["duration"] == pytest.approx(10, abs=0.75)
    assert of(printed, "decision")[-1]["t"] >= 19.75


def test_realtime_keeps_to_the_clock(pcm):
    began = time.time()
    printed = events(run("replay", "-", "--realtime", input=wav(pcm[:RATE])), "decision")
    assert began + 0.99 < datetime.fromisoformat(printed[-1]["time"]).timestamp() < time.time()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-"], "--raw"),
        (["-", "--raw"], "--rate"),
        (["-", "--rate", RATE], "add --raw"),
        (["-", "--raw", "s16be", "--rate", RATE], "s16le"),
        (["-", "--raw", "--rate", RATE], "holds 0.250 s"),
        (["rtsp://cam.invalid/1"], "listen --url"),
    ],
)
def test_a_mistake_gets_one_line_with_its_remedy(arguments, cause):
    assert cause in refusal(run("replay", *arguments, input=bytes(RATE // 2)))


def test_the_demo_says_that_it_is_synthetic_and_has_scenes_and_speech():
    result = run("demo")
    assert "synthetic" in result.stderr
    assert events(result) == events(run("replay", DEMO))
    assert len(of(events(result), "scene_change")) > 1 and of(events(result), "speech_start")
