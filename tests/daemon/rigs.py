"""A running `listen` to watch, sounds for it, and sound cards to plug in."""

import json
import os
import signal
import struct
import subprocess
import threading
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import soundfile
from sinks.rigs import DEMO, eventually
from support import EDGEASC

from edgeasc import Engine
from edgeasc.sources.file import read_mono

SUN_HEADER = b".snd" + struct.pack(">5I", 24, 2**32 - 1, 3, 16_000, 1)
"""Of an endless stream of big-endian 16-bit samples."""


@cache
def talk(rate):
    """Two seconds of the demo clip in which the shipped model hears speech."""
    heard = [each.speech_prob for each in Engine().push(read_mono(DEMO, 16_000))]
    first = np.convolve(heard, np.ones(8), "valid").argmax() + 1
    return read_mono(DEMO, rate)[first * rate // 4 :][: 2 * rate]


def tone(rate, seconds=1, dbfs=-20):
    return (
        np.sqrt(2) * 10 ** (dbfs / 20) * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)
    ).astype(np.float32)


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def seconds_of(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def of(events, kind):
    return [event for event in events if event["type"] == kind]


def assert_whole(events):
    """Decisions and gaps cover `t` exactly, and what starts ends before each gap and the end."""
    covered, step, going_on = 0.0, 0.5, set()
    for event in events:
        match event["type"]:
            case "decision":
                assert event["t"] == covered + step
                covered, step = event["t"], 0.25
            case "gap":
                assert event["t"] == covered
                assert not going_on or event["reason"] == "slow output"
                covered, step = covered + event["duration"], 0.5
            case "speech_start" | "speech_end" | "sound_start" | "sound_end" as kind:
                assert (event.get("sound") in going_on) == kind.endswith("end")
                going_on ^= {event.get("sound")}
    assert not going_on


class Cards:
    """With `environment`, the capture process meets the mock PortAudio and these cards."""

    def __init__(self, folder):
        self._path = folder / "cards.json"
        mock = str(Path(__file__).parent / "mock")
        self.environment = {**os.environ, "PYTHONPATH": mock, "MOCK_CARDS": str(self._path)}
        self.plug()

    def card(self, name, sound, rate=48_000):
        path = self._path.with_name(f"{name}.wav")
        soundfile.write(path, sound, rate, "FLOAT")
        return {"name": name, "rate": rate, "channels": sound[0].size, "sound": str(path)}

    def plug(self, *cards, **faults):
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps({"cards": cards, **faults}))
        partial.replace(self._path)


class Watched:
    """A command whose events are collected as they come."""

    def __init__(self, *arguments, **options):
        self.process = subprocess.Popen(
            [*EDGEASC, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )
        self.events, self.log = [], ""
        self._seen = 0
        self._reader = threading.Thread(target=self._collect)
        self._reader.start()

    def _collect(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def until(self, kind, saying="", **fields):
        """The next event of this kind, with these fields and these words in its message."""

        def found():
            for event in self.events[self._seen :]:
                self._seen += 1
                wanted = fields | {"type": kind}
                if wanted.items() <= event.items() and saying in event.get("message", ""):
                    return event
            assert self._reader.is_alive() or self.events[self._seen :], self.process.stderr.read()

        return eventually(found)

    def held(self):
        """The processes and descriptors that it holds."""
        process = psutil.Process(self.process.pid)
        return len(process.children(recursive=True)), process.num_fds()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        assert self.process.wait(30) == 0
        self._reader.join()
        self.log = self.process.stderr.read().decode()
        assert "Traceback" not in self.log
        for source in {event.get("source") for event in self.events}:
            assert_whole([event for event in self.events if event.get("source") == source])

    def close(self):
        with self.process:
            self.process.kill()
            self._reader.join()
