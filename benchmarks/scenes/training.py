"""What `edgeasc train` costs, and how well it learns a few places of one's own.

python -m benchmarks scenes training SHARED [--only WORDS]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
import soundfile
from edgeasc_export import augment
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.evaluation.clips import score_clips

from benchmarks.scenes.protocol import spread
from edgeasc import Engine
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel
from edgeasc.sources.file import read_mono

RATE = 16_000
OWN_DRAWS = 5
# The corpus has few recordings that are longer than both together.
OWN_SECONDS, LATER_SECONDS = 40, 20
COPIES = 10


def train(data: Path, model: Path, *options: object) -> str:
    """Run the command on one core with nothing cached, and say what it and its model cost."""
    command = [sys.executable, "-m", "edgeasc", "train", data, "-o", model, "--no-cache", "-j1"]
    process = subprocess.Popen([*map(str, [*command, *options])], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"training on {data} failed")
    engine = Engine(model)
    hops = np.random.default_rng(0).normal(0, 0.1, (1_200, RATE // 4)).astype(np.float32)
    start = time.process_time()
    for hop in hops:
        engine.push(hop)
    microseconds = (time.process_time() - start) / len(hops) * 1e6
    return (
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU | {used.ru_maxrss / 2**20:.2f} GiB | "
        f"{model.stat().st_size / 1e6:.1f} MB | {microseconds:.0f} us a hop"
    )


def _write(folder: Path, label: str, name: str, audio: np.ndarray) -> Recording:
    path = folder / label / f"{name}.wav"
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio.clip(-1, 1), RATE)
    return Recording(path, label, name)


def own_places(places: Sequence[Recording], folder: Path) -> str:
    """Five recordings drawn at random, of any scenes, each as a label of its own."""
    seconds = OWN_SECONDS + LATER_SECONDS
    long = [each for each in places if soundfile.info(each.path).duration >= seconds]
    shares = []
    for draw in range(OWN_DRAWS):
        data, later = folder / f"own{draw}", []
        for index in np.random.default_rng(draw).choice(len(long), 5, replace=False):
            audio = read_mono(long[index].path, RATE)
            _write(data, f"place{index}", "first", audio[: OWN_SECONDS * RATE])
            later.append(_write(folder, f"place{index}", "later", audio[OWN_SECONDS * RATE :]))
        train(data, model := folder / "own.easc")
        clips = score_clips(load_model(model, SceneModel), later, 10).clips
        shares.append(float(np.mean([clip.answer == clip.recording.label for clip in clips])))
    return f"{spread(shares)}% of later clips"


def five_places(places: Sequence[Recording], folder: Path) -> str:
    """Two minutes of each."""
    for number, each in enumerate(places[::25]):
        audio = np.resize(read_mono(each.path, RATE), 120 * RATE)
        _write(folder / "five", f"place{number}", "only", audio)
    return train(folder / "five", folder / "five.easc")


def many_places(places: Sequence[Recording], folder: Path) -> str:
    """Each copy has another speed and response, and is a group of its own."""
    random = np.random.default_rng(0)
    for number, each in enumerate(places):
        audio = read_mono(each.path, RATE)
        for copy in range(COPIES):
            changed = augment.change_speed(audio, augment.log_uniform(random, 0.85, 1.18))
            changed = augment.equalise(changed, RATE, random)
            _write(folder / "many", each.label, f"{number}-{copy}", changed)
    return train(folder / "many", folder / "many.easc")


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", multiple=True, default=[""], help="Run the rows with this in their name.")
def main(shared: Path, only: list[str]) -> None:
    table, yamnet = shared / "corpus/places/places.csv", shared / "peers/yamnet.onnx"
    places = load_dataset(table)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model.easc"
        rows: dict[str, Callable[[], str]] = {
            "five places, later audio": partial(own_places, places, folder),
            "five places, cost": partial(five_places, places, folder),
            "places": partial(train, table, model),
            "places with YAMNet": partial(train, table, model, "--embedder", yamnet),
            "ESC-50": partial(train, shared / "corpus/esc50/esc50.csv", model),
            "ten times places": partial(many_places, places, folder),
        }
        for row, measure in rows.items():
            if any(part in row for part in only):
                print(row, measure(), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
