"""`listen` with every sink on, at 48 kHz in stereo: first with one browser, then with 50 clients.

python -m benchmarks web page RECORDING [--seconds 600] [--crowd-seconds 90]

RECORDING is looped. Give one of a steady place for the count of MQTT messages.
"""

import argparse
import json
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import pairwise, takewhile
from typing import Any
from urllib.request import urlopen

import numpy as np
import psutil
import soundfile
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.daemon.cost import RATE, cpu_seconds
from benchmarks.daemon.sound_server import SoundServer
from benchmarks.processes import EDGEASC
from benchmarks.sinks.rigs import (
    LOOPBACK,
    Mosquitto,
    Subscriber,
    chromium,
    event_client,
    free_port,
)
from edgeasc.cli.costs import processor
from edgeasc.sources.file import read_mono
from edgeasc.timing import HOP_SECONDS

WARM_UP_SECONDS = 10
READING, STALLED = 30, 20


def watch(events: Iterator[dict[str, Any]], processes: list[psutil.Process], seconds: int) -> str:
    began, before = time.monotonic(), sum(map(cpu_seconds, processes))
    seen = list(takewhile(lambda _: time.monotonic() < began + seconds, events))
    percent = 100 * (sum(map(cpu_seconds, processes)) - before) / (time.monotonic() - began)
    memory = [process.memory_full_info() for process in processes]
    pss = sum(each.pss for each in memory) / 2**20
    rss = " + ".join(f"{each.rss / 2**20:.1f}" for each in memory)
    times = [event["t"] for event in seen if event["type"] == "decision"]
    missing = sum(round((later - earlier) / HOP_SECONDS) - 1 for earlier, later in pairwise(times))
    return (
        f"{percent:.2f}% of a core, {pss:.1f} MiB PSS (RSS {rss}), "
        f"{len(times)} decisions in {seconds} s, {missing} missing"
    )


def drain(client: socket.socket) -> None:
    with suppress(OSError):
        while client.recv(65_536):
            pass


def open_streams(url: str) -> int:
    with urlopen(f"{url}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return next(int(f.samples[0].value) for f in families if f.name == "edgeasc_web_clients")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--crowd-seconds", type=int, default=90)
    arguments = parser.parse_args()

    with ExitStack() as stack:
        room = stack.enter_context(SoundServer())
        length = (arguments.seconds + arguments.crowd_seconds + 6 * WARM_UP_SECONDS) * RATE
        sound = np.resize(read_mono(arguments.recording, RATE), length)
        soundfile.write(room.folder / "clip.wav", np.stack((sound, np.roll(sound, 20)), 1), RATE)
        broker = stack.enter_context(Mosquitto(room.folder))
        broker.start()
        subscriber = stack.enter_context(closing(Subscriber(broker.port)))
        # Sliding pictures would load the machine, and ask nothing more of the daemon.
        page = stack.enter_context(chromium()).new_page(reduced_motion="reduce")
        room.start()
        room.play(room.folder / "clip.wav")

        port = free_port()
        url = f"http://{LOOPBACK}:{port}"
        command = [*EDGEASC, "listen", "--device", "pulse"]
        command += ["--web", str(port), "--mqtt", broker.url, "--history", f"{room.folder}/h.db"]
        command += ["--teach", f"{room.folder}/taught"]
        listen = stack.enter_context(
            subprocess.Popen(command, env=room.environment, stdout=subprocess.PIPE)
        )
        stack.callback(listen.terminate)
        assert listen.stdout
        events = map(json.loads, listen.stdout)
        next(events)
        page.goto(url)
        page.get_by_text("Listening").wait_for()
        next(event for event in events if event["t"] >= WARM_UP_SECONDS)
        daemon = psutil.Process(listen.pid)
        processes = [daemon, *daemon.children(recursive=True)]

        print(processor())
        print("one browser:", watch(events, processes, arguments.seconds))
        print(f"MQTT: {len(subscriber.messages)} messages since the launch", flush=True)

        clients = [stack.enter_context(event_client(port)) for _ in range(READING + STALLED)]
        for client in clients[:READING]:
            threading.Thread(target=drain, args=(client,), daemon=True).start()
        report = watch(events, processes, arguments.crowd_seconds)
        print(f"plus {READING} reading and {STALLED} stalled clients: {report}")
        print(f"streams still open, the browser's included: {open_streams(url)}")


if __name__ == "__main__":
    main()
