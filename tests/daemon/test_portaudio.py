"""Through the real PortAudio, on a private sound server and on plain ALSA."""

import os
import signal
import time
from datetime import datetime

import numpy as np
import psutil
import pytest
import soundfile
from daemon.rigs import gone, of, talk, tone
from sinks.rigs import eventually
from support import run


def test_decisions_resume_after_the_server_is_absent_killed_and_frozen(server, watch):
    listen = watch("listen", "--device", "pulse", env=server.environment)

    def resumed():
        listen.until("status", input="dead")  # Nothing plays.
        return listen.held()

    listen.until("status", input="waiting")
    server.start()
    held = resumed()

    server.stop()
    listen.until("status", input="waiting")
    server.start()
    assert resumed() == held

    os.kill(server.pid, signal.SIGSTOP)
    listen.until("status", input="waiting")
    os.kill(server.pid, signal.SIGCONT)
    assert resumed() == held

    os.kill(server.pid, signal.SIGSTOP)
    listen.until("status", input="waiting")
    server.stop()
    server.start()
    assert resumed() == held

    (child,) = psutil.Process(listen.process.pid).children()
    listen.stop()
    assert not child.is_running()
    assert len(of(listen.events, "gap")) >= 3


def test_it_hears_speech_and_dates_it_by_the_wall_clock(server, watch, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.tile(talk(48_000), 15), 48_000)
    server.start()
    listen = watch("listen", "--device", "pulse", env=server.environment)
    listen.until("decision")
    began = time.time()
    server.play(tmp_path / "talk.wav")
    start = listen.until("speech_start")
    assert began - 1 < datetime.fromisoformat(start["time"]).timestamp() < time.time()
    listen.stop()
    assert "48000 Hz, in 2 channels" in listen.log


def test_devices_and_a_wrong_name_show_the_names_that_exist(server, watch):
    server.start()
    assert "\npulse " in run("devices", env=server.environment).stdout
    listen = watch("listen", "--device", "no such card", env=server.environment)
    assert "'pulse'" in listen.until("status", "no such card", input="waiting")["message"]
    listen.stop()
    assert "'pulse'" in listen.log


def test_a_killed_daemon_frees_the_microphone_even_while_portaudio_hangs(server, watch):
    server.start()
    listen = watch("listen", "--device", "pulse", "--timeout", 60, env=server.environment)
    listen.until("decision")
    (child,) = psutil.Process(listen.process.pid).children()
    os.kill(server.pid, signal.SIGSTOP)
    listen.process.kill()
    eventually(lambda: gone(child))


def test_an_i2s_microphone_is_heard_on_plain_alsa_with_no_sound_server(server, watch):
    """32-bit stereo, with the left slot dead and an offset in the right."""
    right, bus = tone(48_000, 10, dbfs=-40) - 0.05, server.folder / "bus"
    (np.stack((0 * right, right), axis=1) * 2**31).astype("<i4").tofile(bus)
    (server.folder / ".asoundrc").write_text(f"""
        pcm.bus {{ type file; slave.pcm null; file /dev/null; infile "{bus}" }}
        pcm.i2s {{ type linear; slave {{ pcm bus; format S32_LE }} }}
    """)
    listen = watch("listen", "--device", "i2s", env=server.environment)
    listen.until("status", input="ok")
    assert listen.until("decision")["level_dbfs"] == pytest.approx(-40, abs=0.2)
    listen.stop()
    left = watch("listen", "--device", "i2s", "--channel", 1, env=server.environment)
    assert left.until("decision")["scene"] == "silence"
    left.until("status", input="dead")


@pytest.mark.parametrize("device", ["pipewire", "small"])
def test_pipewire_is_heard_also_through_a_buffer_smaller_than_a_hop(pipewire, watch, device):
    soundfile.write(path := pipewire.folder / "tone.wav", tone(48_000, 120), 48_000)
    listen = watch("listen", "--device", device, "--timeout", 10, env=pipewire.environment)
    listen.until("status", input="waiting")
    pipewire.start()
    listen.until("status", "48000 Hz", input="ok")
    pipewire.play(path)
    heard = listen.until("decision", level_dbfs=-20.0)["t"]
    (child,) = psutil.Process(listen.process.pid).children()
    child.suspend()
    time.sleep(1.2)
    child.resume()
    assert listen.until("gap")["t"] >= heard
    listen.until("decision", level_dbfs=-20.0)
    listen.stop()
    assert "disconnect" not in {gap["reason"] for gap in of(listen.events, "gap")}
