"""What a command costs, launch and child processes included."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

EDGEASC = [sys.executable, "-P", "-m", "edgeasc"]


class Cost(NamedTuple):
    cpu_seconds: float
    mib: float
    """Of its largest process."""


def cost_of(command: Sequence[object], folder: Path | None = None) -> Cost:
    """It needs GNU time, since a child of ours would start with our own peak of memory."""
    timed = ["time", "--format=%U %S %M", *map(str, command)]
    result = subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if result.returncode:
        raise RuntimeError(f"{timed[2:]} failed: {result.stderr.decode()[-2000:]}")
    user, system, kib = map(float, result.stderr.split()[-3:])
    return Cost(user + system, kib / 2**10)


def cpu_seconds_of(*arguments: object) -> float:
    """The least of two runs of `edgeasc`."""
    return min(cost_of([*EDGEASC, *arguments]).cpu_seconds for _ in range(2))
