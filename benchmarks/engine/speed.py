"""edgeasc beside its peers on real audio, alternating, one thread each.

    python -m benchmarks engine speed SHARED

SHARED holds `corpus` and `peers`. `make peers` installs what the peers need.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks import peers
from edgeasc import Engine
from edgeasc.arrays import Floats
from edgeasc.cli.costs import cpu_per_second, processor, split
from edgeasc.sources.file import find_audio, read_mono
from edgeasc.text import table
from edgeasc.timing import HOP, HOPS_PER_SECOND, RATE

OURS, PAIR, LEAN_PAIR = "edgeasc", "The pair", "The lean pair"
# Short, since a paced cost follows what else uses the processor's caches.
TURN_BLOCKS = 16
# A process with nothing else in it, which takes a pickled maker and then samples.
MEMORY_PROBE = """
import pickle, sys, numpy
make, size = pickle.load(sys.stdin.buffer)
consume = getattr(made := make(), "push", made)
while len(block := sys.stdin.buffer.read(4 * size)) == 4 * size:
    consume(numpy.frombuffer(block, "float32"))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
type Contender = tuple[Callable[[], Any], int]
"""What makes an engine or a peer, and its block size."""


def contenders(shared: Path, models: tuple[Path, ...]) -> dict[str, Contender]:
    folder = shared / "peers"
    return {
        OURS: (Engine, HOP),
        "edgeasc, no sounds": (partial(Engine, sounds=[]), HOP),
        **{f"edgeasc, {path.name}": (partial(Engine, path), HOP) for path in models},
        PAIR: (partial(peers.Pair, folder), peers.BLOCK),
        LEAN_PAIR: (partial(peers.LeanPair, folder), peers.BLOCK),
        "Silero": (peers.Silero, peers.BLOCK),
    }


def real_audio(corpus: Path) -> Floats:
    """Five seconds of each scene, then a meeting: one minute."""
    scenes = sorted(path for path in (corpus / "places").iterdir() if path.is_dir())
    parts = [read_mono(find_audio(scene)[0], RATE)[: 5 * RATE] for scene in scenes]
    parts.append(read_mono(find_audio(corpus / "meetings")[-1], RATE)[: 15 * RATE])
    return np.concatenate(parts)


def peak_mib(contender: Contender, audio: Floats) -> float:
    feed = pickle.dumps(contender) + audio.tobytes()
    return int(subprocess.check_output([sys.executable, "-c", MEMORY_PROBE], input=feed)) / 2**10


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, type=Path, help="Also time this scene model.")
@click.option("--rounds", default=15, help="Tight loops of each, in turn.")
@click.option("--paced-seconds", default=60, help="Real time for each, in turns.")
def main(shared: Path, models: tuple[Path, ...], rounds: int, paced_seconds: int) -> None:
    audio = real_audio(shared / "corpus")
    makers = contenders(shared, models)
    running: dict[str, tuple[Any, list[Floats]]] = {
        name: (getattr(made := make(), "push", made), split(audio, size))
        for name, (make, size) in makers.items()
    }
    tight: dict[str, list[float]] = {name: [] for name in running}
    paced: dict[str, list[float]] = {name: [] for name in running}
    for _ in range(rounds):
        for name, (consume, blocks) in running.items():
            tight[name].append(cpu_per_second(consume, blocks, RATE))
    for turn in range(max(paced_seconds * HOPS_PER_SECOND // TURN_BLOCKS, 1)):
        for name, (consume, blocks) in running.items():
            first = turn * TURN_BLOCKS % (len(blocks) - TURN_BLOCKS)
            part = blocks[first : first + TURN_BLOCKS]
            paced[name].append(cpu_per_second(consume, part, RATE, paced=True))

    figures = {
        name: {
            "tight": median(tight[name]),
            "paced": median(paced[name]),
            "mib": peak_mib(contender, audio),
        }
        for name, contender in makers.items()
    }
    heads = [head for way in ("tight", "paced") for head in (way, "of pair", "of lean")]
    rows = [["CPU in ms a second", *heads, "peak MiB"]]
    for name, own in figures.items():
        costs = [
            f"{own[way] / unit:.2f}"
            for way in ("tight", "paced")
            for unit in (1, figures[PAIR][way], figures[LEAN_PAIR][way])
        ]
        rows.append([name, *costs, f"{own['mib']:.0f}"])
    print(processor(), table(rows), sep="\n")


if __name__ == "__main__":
    main()
