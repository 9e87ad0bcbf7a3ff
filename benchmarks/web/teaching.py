"""What corrections achieve and what teaching costs, through the daemon's sink and the trainer.

python -m benchmarks web teaching CORPUS
"""

import argparse
import resource
import time
from contextlib import closing, suppress
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from edgeasc_export.augment import convolve

from benchmarks.web.room import RATE, Room
from edgeasc.arrays import Floats
from edgeasc.cli.costs import processor
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.engine import Engine
from edgeasc.teaching.steps import KINDS, Kind
from export.recipes import corpus

CORRECTED_SECONDS, LATER_SECONDS = 20, 20
SETTLE_HOPS = 20
ROOMS = 5
LABELS, LABEL_SECONDS = 10, 360


def share_right(engine: Engine, label: str, audio: Floats) -> float:
    engine.reset()
    return float(np.mean([each.scene == label for each in engine.push(audio)[SETTLE_HOPS:]]))


def correct(places: list[tuple[str, Floats]], folder: Path) -> list[tuple[bool, float, float]]:
    """Correct the start of each place that is named wrongly, and then score what follows it.

    For each place: whether it was corrected, and the share right without and with corrections.
    """
    cut, shipped = CORRECTED_SECONDS * RATE, Engine()
    wrong = [share_right(shipped, label, audio[:cut]) < 0.5 for label, audio in places]
    with closing(open_room(folder, ago=len(places) * CORRECTED_SECONDS)) as room:
        for label, audio in compress(places, wrong):
            start = room.now
            room.play(audio[:cut])
            room.teaching.teach("scene", label, start, room.now)
        room.await_training()
        assert not room.teaching.retraining.problems, room.teaching.retraining.problems
        taught = Engine(room.model)
    before, after = (
        [share_right(engine, label, audio[cut:]) for label, audio in places]
        for engine in (shipped, taught)
    )
    return list(zip(wrong, before, after, strict=True))


def cost(places: list[tuple[str, Floats]], folder: Path, kind: Kind) -> None:
    """Ten labels and an hour of examples. The audio repeats, so its accuracy would mean nothing."""
    with closing(open_room(folder, ago=LABELS * LABEL_SECONDS)) as room:
        edges = [room.now]
        for index in range(LABELS):
            audio = np.concatenate([audio for _, audio in places[index::LABELS]])
            room.play(np.resize(audio, LABEL_SECONDS * RATE))
            edges.append(room.now)
        for index in range(LABELS):
            began, child = time.thread_time(), child_seconds()
            room.teaching.teach(kind, f"label {index}", edges[index], edges[index + 1])
        step, others, peak = time.thread_time() - began, other_threads_seconds(), 0
        while room.teaching.retraining.progress:
            with suppress(psutil.Error):
                peak = max([peak, *(each.memory_info().rss for each in trainers())])
            time.sleep(0.1)
        assert not room.teaching.retraining.problems, room.teaching.retraining.problems
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    print(
        f"{kind}s: a step {1000 * step:.0f} ms of CPU; training {child_seconds() - child:.1f} s "
        f"and {peak / 2**20:.0f} MiB in the child, {other_threads_seconds() - others:.2f} s in the "
        f"daemon; {size / 2**20:.0f} MiB on disk"
    )


def open_room(folder: Path, ago: float) -> Room:
    return Room(folder, EngineFactory.load(EngineSettings(detail=True)), ago)


def trainers() -> list[psutil.Process]:
    return [each for each in psutil.Process().children() if each.nice() >= 10]


def other_threads_seconds() -> float:
    return time.process_time() - time.thread_time()


def child_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    root = parser.parse_args().corpus
    groups = {each.group: each for each in corpus.unseen(root, "places")}
    length = (CORRECTED_SECONDS + LATER_SECONDS) * RATE
    heard = ((each.label, each.read(RATE)[:length]) for each in groups.values())
    places = [(label, audio) for label, audio in heard if len(audio) == length]
    print(processor())
    with TemporaryDirectory() as folder:
        rows = []
        for number, room in enumerate(corpus.unseen(root, "rooms")[:ROOMS]):
            response = room.read(RATE)
            indoors = [(label, convolve(audio, response)) for label, audio in places]
            rows += correct(indoors, Path(folder, str(number)))
        for name, wanted in (("corrected", True), ("other", False)):
            shares = [row[1:] for row in rows if row[0] == wanted]
            before, after = np.mean(shares, axis=0)
            print(f"{len(shares)} {name} places, later audio: {before:.0%} right, then {after:.0%}")
        for kind in KINDS:
            cost(places, Path(folder, kind), kind)


if __name__ == "__main__":
    main()
