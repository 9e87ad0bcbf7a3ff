"""CPU and memory of `listen` and its capture process, on a 48 kHz stereo microphone.

python -m benchmarks daemon cost RECORDING [--seconds 60] [-- LISTEN OPTIONS]
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.daemon.sound_server import SoundServer
from benchmarks.processes import EDGEASC
from edgeasc.cli.costs import processor
from edgeasc.sources.file import read_mono

RATE = 48_000
WARM_UP_SECONDS = 5


def cpu_seconds(process: psutil.Process) -> float:
    """From the scheduler, since psutil counts in steps of 10 ms."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def alone_mib(processes: list[psutil.Process]) -> float:
    """Their summed PSS if no other program shared their libraries."""
    private, files = 0, Counter[str]()
    for process in processes:
        maps = process.memory_maps()
        private += sum(each.anonymous for each in maps)
        files |= Counter({each.path: each.rss - each.anonymous for each in maps})
    return (private + files.total()) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_intermixed_args()
    command = [*EDGEASC, "listen", "--device", "pulse", *arguments.options]

    with SoundServer() as server:
        clip = server.folder / "clip.wav"
        length = (arguments.seconds + 3 * WARM_UP_SECONDS) * RATE
        sound = np.resize(read_mono(arguments.recording, RATE), length)
        soundfile.write(clip, np.stack((sound, np.roll(sound, 20)), axis=1), RATE)
        server.start()
        server.play(clip)
        with subprocess.Popen(command, env=server.environment, stdout=subprocess.PIPE) as listen:
            assert listen.stdout
            times = (event["t"] for event in map(json.loads, listen.stdout))
            next(t for t in times if t >= WARM_UP_SECONDS)
            daemon = psutil.Process(listen.pid)
            processes = [daemon, *daemon.children(recursive=True)]
            began, before = time.monotonic(), [cpu_seconds(each) for each in processes]
            next(t for t in times if t >= WARM_UP_SECONDS + arguments.seconds)
            used = np.subtract([cpu_seconds(each) for each in processes], before)
            percent = 100 * used / (time.monotonic() - began)
            memory = [each.memory_full_info() for each in processes]
            alone = alone_mib(processes)
            listen.terminate()

    print(processor())
    print(f"{'':8}{'CPU, % of a core':>18}{'PSS, MiB':>10}{'RSS, MiB':>10}")
    rows = np.column_stack((percent, [(each.pss / 2**20, each.rss / 2**20) for each in memory]))
    for name, row in zip(("daemon", "capture", "sum"), (*rows, rows.sum(axis=0)), strict=True):
        print(f"{name:8}{row[0]:18.2f}{row[1]:10.1f}{row[2]:10.1f}")
    print(f"With no library shared with other programs, the summed PSS is {alone:.1f} MiB")


if __name__ == "__main__":
    main()
