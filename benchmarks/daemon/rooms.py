"""CPU and memory of `listen` on one network stream and on eight.

    python -m benchmarks daemon rooms RECORDING [--seconds 60] [--rate 16000]

Each stream is PCM in packets of 20 ms from this process, and starts at a random moment.
"""

import argparse
import itertools
import json
import random
import socket
import struct
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.daemon.cost import WARM_UP_SECONDS, cpu_seconds
from benchmarks.processes import EDGEASC
from edgeasc.cli.costs import processor
from edgeasc.sources.file import read_mono
from edgeasc.text import table

PACKETS_PER_SECOND = 50


def stream(client: socket.socket, packets: np.ndarray, rate: int) -> None:
    with suppress(OSError), client:
        client.sendall(b".snd" + struct.pack(">5I", 24, 2**32 - 1, 3, rate, 1))
        start = time.monotonic() + random.random()
        for count, packet in enumerate(itertools.cycle(packets)):
            time.sleep(max(start + count / PACKETS_PER_SECOND - time.monotonic(), 0))
            client.sendall(packet.tobytes())


def serve(listener: socket.socket, packets: np.ndarray, rate: int) -> None:
    while True:
        arguments = listener.accept()[0], packets, rate
        threading.Thread(target=stream, args=arguments, daemon=True).start()


def measure(port: int, count: int, seconds: int, folder: Path) -> tuple[float, float, float, int]:
    """The daemon's and the decoders' percent of a core, the daemon's MiB, and the gaps."""
    tables = (f"[[input]]\nname = '{n}'\nurl = 'tcp://127.0.0.1:{port}'\n" for n in range(count))
    (settings := folder / "settings.toml").write_text("".join(tables))
    command = [*EDGEASC, "listen", "--config", str(settings)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as listen:
        assert listen.stdout
        events, warm = map(json.loads, listen.stdout), set[str]()
        while len(warm) < count:
            if (event := next(events))["t"] >= WARM_UP_SECONDS:
                warm.add(event["source"])
        daemon = psutil.Process(listen.pid)
        processes = [daemon, *daemon.children()]
        began, before = time.monotonic(), [cpu_seconds(each) for each in processes]
        measured = itertools.takewhile(lambda _: time.monotonic() < began + seconds, events)
        gaps = sum(event["type"] == "gap" for event in measured)
        used = np.subtract([cpu_seconds(each) for each in processes], before)
        percent, memory = 100 * used / (time.monotonic() - began), daemon.memory_info().rss
        listen.terminate()
    return percent[0], percent[1:].sum(), memory / 2**20, gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--rate", type=int, default=16_000)
    arguments = parser.parse_args()
    pcm = (read_mono(arguments.recording, arguments.rate).clip(-1, 1) * 32_767).astype(">i2")
    size = arguments.rate // PACKETS_PER_SECOND
    packets = pcm[: len(pcm) // size * size].reshape(-1, size)
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as name:
        threading.Thread(
            target=serve, args=(listener, packets, arguments.rate), daemon=True
        ).start()
        port = listener.getsockname()[1]
        one, eight = (measure(port, count, arguments.seconds, Path(name)) for count in (1, 8))
    rows = [["streams", "daemon, % of a core", "decoders, %", "daemon's RSS, MiB", "gaps"]]
    for count, (daemon, decoders, mib, gaps) in (("1", one), ("8", eight)):
        rows.append([count, f"{daemon:.2f}", f"{decoders:.2f}", f"{mib:.1f}", str(gaps)])
    print(processor(), table(rows), sep="\n")
    print(f"{eight[0] / one[0]:.1f} times the CPU; {(eight[2] - one[2]) / 7:.1f} MiB for each more")


if __name__ == "__main__":
    main()
