"""From the capture of a hop's last sample to its printed line, at 48 kHz through PortAudio.

    python -m benchmarks daemon latency [--seconds 120]

We are the sound card: we feed PulseAudio in real time, so we know when each sample was captured.
The sound is a tone that swells again and again, so the printed levels tell which samples each
decision covers. The daemon's own idea of the time is checked, and not used.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.daemon.sound_server import SoundServer
from benchmarks.processes import EDGEASC
from edgeasc.arrays import Floats
from edgeasc.cli.costs import processor

RATE = 48_000
PERIOD_MS = 1903
PIECE_MS = 2
# The pipe holds stale audio at first.
SETTLING_SECONDS = 1
PER_MS = RATE // 1000


def swelling_tone() -> Floats:
    """One period, from -63 to -9 dBFS."""
    index = np.arange(PERIOD_MS * PER_MS)
    gain = 10 ** (np.linspace(-60, -6, len(index)) / 20)
    return (gain * np.sin(2 * np.pi * index / PER_MS)).astype(np.float32)


def feed(path: Path, start: float) -> None:
    """Write each piece once its last sample is due, until the server stops."""
    stereo = np.tile(swelling_tone(), 2).repeat(2).reshape(2 * PERIOD_MS, -1)
    with suppress(BrokenPipeError), path.open("wb", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)  # Like a card, drop what nobody records.
        for sent in itertools.count(0, PIECE_MS):
            time.sleep(max(start + (sent + PIECE_MS) / 1000 - time.time(), 0))
            pipe.write(stereo[sent % PERIOD_MS :][:PIECE_MS].tobytes())


def phase_ms(t_ms: np.ndarray, levels: np.ndarray) -> int:
    """How far into a period the tone was at t = 0."""
    power = (np.tile(swelling_tone(), 2).astype(float) ** 2).reshape(-1, PER_MS).mean(axis=1)
    total = np.cumsum(power)[PERIOD_MS - 251 : -1]
    ending_at = 10 * np.log10((total[250:] - total[:-250]) / 250)
    errors = [np.abs(ending_at[(t_ms + ms) % PERIOD_MS] - levels).mean() for ms in range(PERIOD_MS)]
    if min(errors) > 0.1:
        sys.exit("the levels do not match the tone: audio was lost, so use a quieter machine")
    return int(np.argmin(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    seconds = parser.parse_args().seconds
    command = [*EDGEASC, "listen", "--device", "pulse"]
    rows = []
    with SoundServer() as server:
        pipe = server.folder / "microphone"
        server.start(f"module-pipe-source file={pipe} format=float32le rate={RATE} channels=2")
        start = time.time()
        threading.Thread(target=feed, args=(pipe, start), daemon=True).start()
        with subprocess.Popen(command, env=server.environment, stdout=subprocess.PIPE) as listen:
            for line in listen.stdout or ():
                printed, event = time.time() - start, json.loads(line)
                if event["type"] == "decision" and event["t"] > SETTLING_SECONDS:
                    claimed = datetime.fromisoformat(event["time"]).timestamp() - start
                    rows.append((event["t"], event["level_dbfs"], printed, claimed))
                if event["t"] >= SETTLING_SECONDS + seconds:
                    break
            listen.terminate()

    t, levels, printed_at, claimed_at = np.array(rows).T
    t_ms = np.rint(1000 * t).astype(int)
    captured_ms = t_ms + phase_ms(t_ms, levels)
    captured_ms += PERIOD_MS * int(np.median(1000 * printed_at - captured_ms) // PERIOD_MS)
    median, p99, worst = np.percentile(1000 * printed_at - captured_ms, (50, 99, 100))
    error = np.median(1000 * claimed_at - captured_ms)
    print(processor())
    print(f"{len(t)} decisions: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")
    print(f"The events' own `time` is off by {error:+.0f} ms (median)")


if __name__ == "__main__":
    main()
