"""Several inputs in one daemon."""

import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
import soundfile
from daemon.rigs import SUN_HEADER, of, seconds_of, tone
from support import program, refusal, run

from edgeasc.daemon.beat import Beat


def table(name, **keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in {"name": name, **keys}.items())
    return "[[input]]\n" + "".join(lines)


def flood(listener):
    with suppress(OSError), listener.accept()[0] as client:
        client.sendall(SUN_HEADER)
        while True:
            client.sendall((tone(16_000) * 2**15).astype(">i2").tobytes())


@pytest.fixture
def two_cards(cards, tmp_path):
    cards.plug(cards.card("USB", tone(48_000)), cards.card("Hat", tone(44_100, 1, -40), 44_100))
    (path := tmp_path / "settings.toml").write_text(
        "history = 'h.db'\n" + table("Hall", device="usb") + table("Küche", device="hat")
    )
    return path


def test_each_room_has_its_own_events_and_history_and_a_reload_reaches_all(cards, two_cards, watch):
    listen = watch("listen", "--config", two_cards, env=cards.environment)
    listen.until("decision", source="Hall", level_dbfs=-20.0)
    listen.until("decision", source="Küche", level_dbfs=-40.0)
    listen.process.send_signal(signal.SIGHUP)
    assert {listen.until("status", "reloaded")["source"] for _ in range(2)} == {"Hall", "Küche"}
    listen.stop()
    assert {event["source"] for event in listen.events} == {"Hall", "Küche"}
    assert "Küche: 'hat' is heard at 44100 Hz" in listen.log
    for name in ("h-hall.db", "h-küche.db"):
        assert json.loads(run("history", two_cards.with_name(name), "--format", "json").stdout)


def test_inputs_that_hang_flood_or_are_absent_delay_no_other(cards, two_cards, watch):
    program("ffmpeg")
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        socket.create_server(("127.0.0.1", 0)) as loud,
    ):
        threading.Thread(target=flood, args=(loud,), daemon=True).start()
        two_cards.write_text(
            table("hangs", url=f"tcp://127.0.0.1:{mute.getsockname()[1]}", timeout=1)
            + table("floods", url=f"tcp://127.0.0.1:{loud.getsockname()[1]}")
            + table("absent", device="nothing")
            + table("fine", device="usb", timeout=30)
        )
        listen = watch("listen", "--config", two_cards, env=cards.environment)
        listen.until("status", "no audio came", source="hangs")
        listen.until("decision", source="floods")
        t = listen.until("decision", source="fine")["t"]
        listen.until("decision", source="fine", t=t + 8)
        listen.stop()
    assert not [gap for gap in of(listen.events, "gap") if gap["source"] == "fine"]
    flooded = [event for event in of(listen.events, "decision") if event["source"] == "floods"]
    assert np.diff([seconds_of(event) for event in flooded]).min() > 0.24
    assert seconds_of(flooded[-1]) < seconds_of(of(listen.events, "decision")[-1]) + 1


def test_record_takes_the_room_that_it_is_told_from_the_settings(cards, two_cards, tmp_path):
    command = ("record", "a", "--into", tmp_path, "--seconds", 1, "--config", two_cards)
    assert "Hall, Küche" in refusal(run(*command, env=cards.environment))
    assert run(*command, "--input", "küche", env=cards.environment).returncode == 0
    assert [soundfile.info(path).samplerate for path in tmp_path.glob("a/*.wav")] == [44_100]


def test_a_failure_on_the_beat_reaches_only_the_input_that_caused_it():
    beat = Beat()
    with ThreadPoolExecutor(2) as inputs:
        bad, good = (inputs.submit(beat.call, partial(divmod, 7, by)) for by in (0, 2))
    assert isinstance(bad.exception(), ZeroDivisionError) and good.result() == (3, 1)
