"""How soon `listen` decides again after its sound server returns, and how soon it exits.

python -m benchmarks daemon recovery [--rounds 3]
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import defaultdict
from datetime import datetime

import psutil

from benchmarks.daemon.sound_server import SoundServer
from benchmarks.processes import EDGEASC
from edgeasc.cli.costs import processor

# Long enough for retries to reach their slowest pace, and varied to meet them in any phase.
OUTAGE_SECONDS = (6, 9)


def one_round(server: SoundServer, chance: random.Random) -> dict[str, float]:
    command = [*EDGEASC, "listen", "--device", "pulse"]

    def freeze() -> None:
        os.kill(server.pid, signal.SIGSTOP)

    def restart() -> None:
        server.stop()
        server.start()

    outages = {
        "Absent, then started": (server.stop, server.start),
        "Killed, then restarted": (server.stop, server.start),
        "Frozen, then thawed": (freeze, lambda: os.kill(server.pid, signal.SIGCONT)),
        "Frozen, then restarted": (freeze, restart),
    }
    seconds, held = {}, set()
    server.stop()
    with subprocess.Popen(
        command, env=server.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as listen:
        assert listen.stdout
        events, daemon = map(json.loads, listen.stdout), psutil.Process(listen.pid)
        for name, (fail, mend) in outages.items():
            fail()
            time.sleep(chance.uniform(*OUTAGE_SECONDS))
            mend()
            back = time.time()
            decisions = (event for event in events if event["type"] == "decision")
            next(d for d in decisions if datetime.fromisoformat(d["time"]).timestamp() > back)
            seconds[name] = time.time() - back
            held.add((len(daemon.children(recursive=True)), daemon.num_fds()))
        asked = time.time()
        listen.terminate()
    if len(held) > 1:
        sys.exit(f"processes or descriptors leaked: {held}")
    return seconds | {"From SIGTERM to exit": time.time() - asked}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, chance, results = parser.parse_args().rounds, random.Random(0), defaultdict(list)
    with SoundServer() as server:
        for _ in range(rounds):
            for name, seconds in one_round(server, chance).items():
                results[name].append(seconds)
    print(processor())
    for name, times in results.items():
        print(f"{name:24}{min(times):5.1f} to {max(times):.1f} s")


if __name__ == "__main__":
    main()
