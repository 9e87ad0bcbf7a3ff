"""What corrections achieve and what teaching costs, through the daemon's sink and the trainer.

python -m benchmarks web teaching CORPUS
"""

import argparse
import resource
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.web.room import RATE, Room
from edgeasc.arrays import Floats
from edgeasc.cli.costs import processor
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.engine import Engine
from edgeasc.teaching.steps import KINDS
from export.recipes import corpus

CORRECTED_SECONDS, LATER_SECONDS = 20, 20
SETTLE_HOPS = 20
LABELS, LABEL_SECONDS = 10, 355


def share_right(engine: Engine, label: str, audio: Floats) -> float:
    engine.reset()
    return float(np.mean([each.scene == label for each in engine.push(audio)[SETTLE_HOPS:]]))


def corrections(places: list[tuple[str, Floats]], folder: Path, configured: EngineFactory) -> None:
    """Correct the start of each place that is named wrongly, and then score what follows it."""
    cut, shipped = CORRECTED_SECONDS * RATE, Engine()
    wrong = [share_right(shipped, label, audio[:cut]) < 0.5 for label, audio in places]
    with closing(Room(folder, configured, ago=3500)) as room:
        for (label, audio), is_wrong in zip(places, wrong, strict=True):
            if is_wrong:
                start = room.now
                room.play(audio[:cut])
                room.teaching.teach("scene", label, start, room.now)
        room.await_training()
        assert not room.teaching.retraining.problems, room.teaching.retraining.problems
        taught = Engine(room.model)
    for name, wanted in (("corrected", True), ("other", False)):
        chosen = [
            place for place, is_wrong in zip(places, wrong, strict=True) if is_wrong == wanted
        ]
        before, after = (
            np.mean([share_right(engine, label, audio[cut:]) for label, audio in chosen])
            for engine in (shipped, taught)
        )
        print(f"{len(chosen)} {name} places, later audio: {before:.0%} right, then {after:.0%}")


def cost(places: list[tuple[str, Floats]], folder: Path, configured: EngineFactory) -> None:
    """Ten labels and an hour of examples. The audio repeats, so its accuracy would mean nothing."""
    with closing(Room(folder, configured, ago=3590)) as room:
        edges = [room.now]
        for index in range(LABELS):
            audio = np.concatenate([audio for _, audio in places[index::LABELS]])
            room.play(np.resize(audio, LABEL_SECONDS * RATE))
            edges.append(room.now)
        for kind in KINDS:
            for index in range(LABELS):
                began = time.thread_time()
                room.teaching.teach(kind, f"label {index}", edges[index], edges[index + 1])
                step = time.thread_time() - began
                if index == LABELS - 2:
                    room.await_training()
                    child, own = child_seconds(), time.process_time()
            room.await_training()
            assert not room.teaching.retraining.problems, room.teaching.retraining.problems
            print(
                f"{kind}s: the last step took {1000 * step:.0f} ms of CPU, and its training "
                f"{child_seconds() - child:.1f} s, with {time.process_time() - own:.2f} s here"
            )
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    print(f"the folder holds {size / 2**20:.1f} MiB")


def child_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    groups = {each.group: each for each in corpus.unseen(parser.parse_args().corpus, "places")}
    length = (CORRECTED_SECONDS + LATER_SECONDS) * RATE
    heard = ((each.label, each.read(RATE)[:length]) for each in groups.values())
    places = [(label, audio) for label, audio in heard if len(audio) == length]
    print(processor())
    with TemporaryDirectory() as folder:
        for measure in (corrections, cost):
            measure(
                places,
                Path(folder, measure.__name__),
                EngineFactory.load(EngineSettings(detail=True)),
            )


if __name__ == "__main__":
    main()
