"""edgeasc beside its peers on real audio, alternating, one thread each.

    python -m benchmarks engine speed SHARED [--json FILE]

SHARED holds `corpus` and `peers`. `make peers` installs what the peers need.
"""

import json
import multiprocessing
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks import peers
from edgeasc.arrays import Floats
from edgeasc.cli.costs import Consumer, cpu_per_second, peak_mib, processor, split
from edgeasc.text import table
from edgeasc.timing import HOP, RATE

OURS, PAIR, LEAN_PAIR = "edgeasc", "The pair", "The lean pair"


def engine(**settings: Any) -> Consumer:
    from edgeasc import Engine

    return Engine(**settings).push


def contenders(
    shared: Path, models: tuple[Path, ...]
) -> dict[str, tuple[Callable[[], Consumer], int]]:
    """Each one's maker and block size."""
    folder = shared / "peers"
    return {
        OURS: (engine, HOP),
        "edgeasc, no sounds": (partial(engine, sounds=[]), HOP),
        **{f"edgeasc, {path.name}": (partial(engine, model=path), HOP) for path in models},
        PAIR: (partial(peers.Pair, folder), peers.BLOCK),
        LEAN_PAIR: (partial(peers.LeanPair, folder), peers.BLOCK),
        "Silero": (peers.Silero, peers.BLOCK),
    }


def real_audio(corpus: Path) -> Floats:
    """Five seconds of each scene, then a meeting: one minute."""
    from edgeasc.sources.file import find_audio, read_mono

    scenes = sorted(path for path in (corpus / "places").iterdir() if path.is_dir())
    parts = [read_mono(find_audio(scene)[0], RATE)[: 5 * RATE] for scene in scenes]
    parts.append(read_mono(find_audio(corpus / "meetings")[-1], RATE)[: 15 * RATE])
    return np.concatenate(parts)


def peak_memory(make: Callable[[], Consumer], size: int, samples: Path) -> float:
    consume = make()
    with samples.open("rb") as file:
        while len(block := np.fromfile(file, np.float32, size)) == size:
            consume(block)
    return peak_mib()


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, type=Path, help="Also time this scene model.")
@click.option("--rounds", default=5, help="Tight loops of each, in turn.")
@click.option("--paced-seconds", default=15, help="Real time for each, in three turns.")
@click.option("--json", "json_file", type=Path, help="Also write the figures here.")
def main(
    shared: Path, models: tuple[Path, ...], rounds: int, paced_seconds: int, json_file: Path | None
) -> None:
    audio = real_audio(shared / "corpus")
    makers = contenders(shared, models)
    running = {name: (make(), split(audio, size)) for name, (make, size) in makers.items()}
    tight: dict[str, list[float]] = {name: [] for name in running}
    paced: dict[str, list[float]] = {name: [] for name in running}
    for _ in range(rounds):
        for name, (consume, blocks) in running.items():
            tight[name].append(cpu_per_second(consume, blocks, RATE))
    for turn in range(3):
        for name, (consume, blocks) in running.items():
            part = blocks[turn * len(blocks) // 3 :][: paced_seconds * RATE // len(blocks[0]) // 3]
            paced[name].append(cpu_per_second(consume, part, RATE, paced=True))

    fresh = multiprocessing.get_context("spawn")
    with tempfile.NamedTemporaryFile() as file, fresh.Pool(1, maxtasksperchild=1) as pool:
        audio.tofile(file.name)
        figures = {
            name: {
                "tight": median(tight[name]),
                "paced": median(paced[name]),
                "mib": pool.apply(peak_memory, (*maker, Path(file.name))),
            }
            for name, maker in makers.items()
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
    if json_file:
        json_file.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
