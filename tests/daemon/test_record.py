import os
import pty
import signal
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from daemon.rigs import tone
from sinks.rigs import eventually, running
from support import program, refusal, run

from edgeasc.sources.file import read_mono

SOUND = np.random.default_rng(0).uniform(-0.2, 0.2, 96_000).astype(np.float32)


@pytest.fixture
def plugged(cards):
    cards.plug(cards.card("USB", SOUND))
    return cards.environment


def test_it_keeps_what_the_card_gave_and_never_overwrites(plugged, tmp_path):
    for label in ("Küche", " kÜche"):
        result = run("record", label, "--into", tmp_path / "data", "--seconds", 1.1, env=plugged)
        assert (result.returncode, result.stderr) == (0, "")
    paths = list(tmp_path.glob("data/Küche/*.wav"))
    assert len(paths) == 2
    for path in paths:
        np.testing.assert_allclose(soundfile.read(path)[0], SOUND[:52_800], atol=1e-6)


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL, "unplug"])
def test_an_interrupted_recording_keeps_what_it_has(cards, plugged, tmp_path, end):
    with running("record", "hall", "--into", tmp_path, "--timeout", 1, env=plugged) as process:
        (path,) = eventually(lambda: list(tmp_path.glob("hall/*.wav")))
        eventually(lambda: path.stat().st_size > 4 * 48_000)
        cards.plug() if end == "unplug" else process.send_signal(end)
        assert (process.wait(30) == 0) == (end in (signal.SIGINT, signal.SIGHUP))
    assert end == signal.SIGKILL or soundfile.info(path).duration >= 1
    assert not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077
    np.testing.assert_allclose(read_mono(path, 48_000)[:48_000], SOUND[:48_000], atol=1e-6)


def test_a_terminal_gets_a_countdown_and_a_meter_through_the_real_portaudio(server, tmp_path):
    soundfile.write(tmp_path / "tone.wav", tone(48_000, 40), 48_000)
    server.start()
    server.play(tmp_path / "tone.wav")
    screen, terminal = pty.openpty()
    options = ("--into", tmp_path, "--device", "pulse", "--seconds", 1, "--countdown", 1)
    with running("record", "hall", *options, env=server.environment, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while text := reader.read(4096):
                shown += text
        assert "Saved 1.0 s" in process.stdout.read()
    assert all(part in shown for part in (b"Starting in 1", b"0:01 left  [####", b"-20 dBFS"))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only UTF-8 names")
def test_it_records_into_a_folder_whose_name_is_not_utf8(plugged, tmp_path):
    into = tmp_path / os.fsdecode(b"donn\xe9es")
    assert "Saved 1.0 s" in run("record", "a", "--into", into, "--seconds", 1, env=plugged).stdout
    assert [len(read_mono(path, 48_000)) for path in into.glob("a/*.wav")] == [48_000]


def test_a_url_in_the_environment_is_recorded_and_not_the_microphone(plugged, tmp_path):
    program("ffmpeg")
    soundfile.write(source := tmp_path / "stream.wav", tone(22_050, 3), 22_050)
    environment = plugged | {"EDGEASC_URL": f"file:{source}"}
    assert run("record", "a", "--into", tmp_path, "--seconds", 2, env=environment).returncode == 0
    (path,) = tmp_path.glob("a/*.wav")
    np.testing.assert_allclose(soundfile.read(path)[0], tone(22_050, 2), atol=1e-4)


def test_a_dead_microphone_is_warned_of(cards, tmp_path):
    cards.plug(cards.card("USB", 0 * SOUND))
    result = run("record", "hall", "--into", tmp_path, "--seconds", 3, env=cards.environment)
    assert "constant signal" in result.stderr


@pytest.mark.parametrize(
    ("label", "cause"),
    [("hall", "no microphone"), ("../up", "cannot name"), ("Silence", "another label")],
)
def test_a_refusal_leaves_nothing_behind(cards, tmp_path, label, cause):
    into = tmp_path / "new" / "data"
    assert cause in refusal(run("record", label, "--into", into, env=cards.environment))
    assert not into.parent.exists()
