"""MQTT messages in ten minutes of one place: each recording is looped to that length.

python -m benchmarks sinks mqtt RECORDING...
"""

import argparse
from collections import Counter
from itertools import pairwise

import numpy as np

from edgeasc import Engine
from edgeasc.events import EventDetector
from edgeasc.sinks.mqtt.publisher import HEARTBEAT_SECONDS
from edgeasc.sinks.mqtt.readings import Readings
from edgeasc.sources.file import read_mono
from edgeasc.text import table

RATE = 16_000
SECONDS = 600
AT_CONNECTION = 3


def count_messages(engine: Engine, path: str) -> tuple[int, Counter[str]]:
    """What a live run would send, and how often each value changed."""
    engine.reset()
    tracker, readings = EventDetector(), Readings()
    times, changed = [0.0], Counter[str]()
    for block in np.split(np.resize(read_mono(path, RATE), SECONDS * RATE), 60):
        for event in tracker.push(engine.push(block)):
            before = readings.state
            if readings.push(event):
                times.append(event.t)
                changed.update(
                    key for key, new in vars(readings.state).items() if new != getattr(before, key)
                )
    heartbeats = sum(int((b - a) // HEARTBEAT_SECONDS) for a, b in pairwise([*times, SECONDS]))
    return AT_CONNECTION + len(times[1:]) + heartbeats, changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+")
    engine, keys = Engine(sample_rate=RATE), ("scene", "speech", "sounds", "level", "confidence")
    rows, totals = [["recording", "messages", *keys]], []
    for path in parser.parse_args().recordings:
        total, changed = count_messages(engine, path)
        totals.append(total)
        rows.append([path, str(total), *(str(changed[key]) for key in keys)])
    print(table(rows))
    print(f"{len(totals)} recordings: median {np.median(totals):g}, most {max(totals)}")


if __name__ == "__main__":
    main()
