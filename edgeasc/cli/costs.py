"""Measuring processor time and memory, for `edgeasc bench` and the benchmarks."""

import platform
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from edgeasc.arrays import Floats

type Consumer = Callable[[Floats], object]


def split(samples: Floats, size: int) -> list[Floats]:
    """Whole blocks of `size` samples."""
    return [samples[start : start + size] for start in range(0, len(samples) - size + 1, size)]


def cpu_per_second(
    consume: Consumer, blocks: Sequence[Floats], rate: int, *, paced: bool = False
) -> float:
    """Milliseconds of CPU for each second of audio.

    `paced` sleeps for each block's length, as a live stream does, which lets the caches go cold.
    """
    seconds = len(blocks[0]) / rate
    start = time.process_time()
    for block in blocks:
        if paced:
            time.sleep(seconds)
        consume(block)
    return 1000 * (time.process_time() - start) / (seconds * len(blocks))


def peak_mib() -> float:
    """This process's largest resident size so far."""
    if sys.platform == "linux":  # There, getrusage also counts the parent's size at the fork.
        status = Path("/proc/self/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def seconds_to_first_line(*arguments: str, repeats: int = 5) -> float:
    """The median time from launching `edgeasc` to its first line of output."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "edgeasc", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            assert child.stdout
            if not child.stdout.readline():
                raise subprocess.CalledProcessError(child.wait(), command)
            times.append(time.perf_counter() - start)
            child.kill()
    return float(np.median(times))


def processor() -> str:
    """The board's name on a Raspberry Pi, or else the processor's."""
    info = Path("/proc/cpuinfo")
    names = re.findall(
        r"^(?:Model|model name)\s*: (.+)", info.read_text() if info.exists() else "", re.M
    )
    return f"{names[-1] if names else platform.processor()} ({platform.machine()})"
