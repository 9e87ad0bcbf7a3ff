"""Days of random faults through the real daemon, engine and output threads, in virtual time.

    python -m benchmarks daemon soak RECORDING... [--days 7]

The recordings are played in a loop, with a quiet room between. It fails if memory grows by 2 MiB
after the first two hours, if audio is neither decided nor in a gap, or if speech is left open.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from edgeasc_sim.scenario import Fault, Scenario
from edgeasc_sim.simulation import SimulatedInput, run

from edgeasc.arrays import Floats
from edgeasc.daemon.dispatcher import Dispatcher
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.events import Event
from edgeasc.faults import Faults
from edgeasc.sinks.json_lines import JsonLines
from edgeasc.sources.file import read_mono

MOST_GROWTH_MIB = 2
WARM_UP_HOURS = 2
# To finish in minutes: a second to a block, and a room that is mostly quiet.
QUIET_SHARE = 0.6
SCENARIO = Scenario(
    rate=48_000,
    bits=16,
    noise_dbfs=-84,
    read_ms=1000,
    buffer_ms=1500,
    drift_ppm=150,
    jitter_ms=5,
    faults=(
        Fault("unplug", per_hour=3, seconds=40),
        Fault("hang", per_hour=3, seconds=10),
        Fault("stall", per_hour=6, seconds=3),
        Fault("busy", per_hour=6, seconds=3),
        Fault("overrun", per_hour=6, seconds=0.2),
        Fault("dropout", per_hour=3, seconds=2),
        Fault("mute", per_hour=2, seconds=20),
        Fault("clock_step", per_hour=1, seconds=3600),
        Fault("clock_step", per_hour=1, seconds=-3600),
        Fault("reload", per_hour=2),
    ),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--days", type=float, default=7)
    arguments = parser.parse_args()
    sound = np.concatenate([read_mono(path, SCENARIO.rate) for path in arguments.recordings])
    period = round(len(sound) / (1 - QUIET_SHARE))
    loop = np.pad(sound, (0, period - len(sound)))
    loop = np.concatenate((loop, loop[: SCENARIO.rate]))

    def room(first: int, count: int) -> Floats:
        return loop[first % period :][:count]

    outlets, process = Dispatcher(Faults(), queued=True), psutil.Process()
    faults: Counter[str] = Counter()
    hourly_mib: list[float] = []
    batch: list[Event] = []

    def observe(event: Event, moment: float) -> None:
        batch.append(event)
        if len(batch) == 64:
            outlets.publish(batch)
            batch.clear()
        if moment >= 3600 * len(hourly_mib):
            hourly_mib.append(process.memory_info().rss / 2**20)

    with Path(os.devnull).open("w") as nowhere:
        outlets.add(JsonLines(lambda text: nowhere.writelines([text])))
        simulated = SimulatedInput(
            SCENARIO,
            EngineFactory.load(EngineSettings()),
            room,
            86_400 * arguments.days,
            observe=observe,
            on_fault=lambda fault: faults.update([fault.kind]),
        )
        run([simulated])
        outlets.close()
    audit = simulated.audit

    settled = [*hourly_mib[WARM_UP_HOURS:], process.memory_info().rss / 2**20]
    growth = max(settled) - settled[0]
    print(f"{arguments.days:g} days in {time.process_time():.0f} s of CPU")
    print(f"Faults: {faults.total()}, {dict(faults)}")
    print(f"Events: {dict(audit.counts)}")
    print(f"Seconds in gaps: {dict(audit.lost)}")
    print(f"Memory: {settled[0]:.1f} MiB after the warm-up, and at most {growth:.2f} MiB more")
    print(f"Memory by day: {[round(mib, 1) for mib in hourly_mib[24::24]]}")
    print(f"Violations: {dict(audit.violations) or 'none'}")
    sys.exit(bool(audit.violations) or growth >= MOST_GROWTH_MIB)


if __name__ == "__main__":
    main()
