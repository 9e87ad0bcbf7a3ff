"""Each command that ends by itself, and the Python API, on an input and on ten times as much.

    python -m benchmarks interfaces commands CORPUS [--only PATTERN]

The small input is three minutes of everyday sounds and talk at 48 kHz, 24 labelled clips, or 36
days of history. Figures are CPU seconds, launch included, with empty caches. It needs ffmpeg and
Mosquitto.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.processes import EDGEASC, cost_of
from benchmarks.sinks.history import fill
from benchmarks.sinks.rigs import Mosquitto
from edgeasc.cli.costs import processor
from edgeasc.sources.file import find_audio, read_mono
from edgeasc.text import table

RATE, SECONDS, CLIPS_A_LABEL, DAYS = 48_000, 180, 6, 36
SCALES = (1, 10)
LABELS = ("baby_cry", "dog", "engine_idling", "unlabelled")
ENCODINGS = ("flac", "mp3", "ogg", "opus", "m4a")
PUSH = """import edgeasc, soundfile
engine = edgeasc.Engine(sample_rate=48_000)
for block in soundfile.blocks("a.wav", 480_000, dtype="int16"):
    for start in range(0, len(block), {0}): engine.push(block[start : start + {0}])
"""
SCRIPTS = {
    "Engine.push, 10 ms": PUSH.format(480),
    "Engine.push, 250 ms": PUSH.format(12_000),
    "Engine.push, 10 s": PUSH.format(480_000),
    "edgeasc.timeline": "import edgeasc; edgeasc.timeline('a.wav')",
}
WITHOUT_INPUT = ("--help", "demo", "devices", "info", "service", "completion bash")
WITH_INPUT = (
    *(f"replay a.{kind}" for kind in ("wav", *ENCODINGS)),
    "replay - < a.wav",
    "replay - --raw --rate 48000 < a.raw",
    "replay a.wav --speech-model sparse-gp",
    "replay a.wav --quiet",
    "replay a.wav --quiet --history new.db",
    "replay a.wav --quiet --mqtt $BROKER",
    "replay a.wav --quiet --plot replay.png",
    "classify a.wav",
    "classify a.wav --timeline spans.csv --audacity labels --raven labels --rttm a.rttm",
    "classify 20260301_060000.wav --plot days.png",
    "classify data -j 1",
    *(f"redact a.{kind} --into {kind}" for kind in ("wav", *ENCODINGS[:-1])),
    "simulate a.wav --scenario flaky",
    "history old.db --by hour",
    "train data -o scenes.easc -j 1",
    "train data -o paper.easc -j 1 --profile paper",
    "train-sounds data -o sounds.easc",
    "train-speech talk data/dog -o speech.easc",
    "train-speech talk data/dog -o gp.easc --method sparse-gp",
    "evaluate data --model scenes.easc -j 1 --report scenes.html",
    "evaluate data --model sounds.easc -j 1",
    "evaluate data --folds 3 -j 1",
    "export --model scenes.easc --sound-model sounds.easc -o all.onnx",
    "scene-tables data --folds 3 --trees 20 -j 1",
    "speech-tables --speech talk --other data/dog -o tables -j 1",
)


def write_inputs(corpus: Path, folder: Path, scale: int) -> None:
    talk, rng = find_audio(corpus / "speech"), np.random.default_rng(0)
    sources = {f"data/{label}": find_audio(corpus / "everyday" / label) for label in LABELS}
    for name, paths in (sources | {"talk": talk}).items():
        (folder / name).mkdir(parents=True)
        for index in rng.permutation(len(paths))[: CLIPS_A_LABEL * scale]:
            (folder / name / f"{index}.ogg").symlink_to(paths[index].resolve())

    paths = [*talk, *find_audio(corpus / "everyday")]
    with soundfile.SoundFile(wav := folder / "a.wav", "w", RATE, 1) as file:
        while (room := SECONDS * scale * RATE - file.frames) > 0:
            file.write(read_mono(paths[rng.integers(len(paths))], RATE)[:room].clip(-1, 1))
    (folder / "20260301_060000.wav").hardlink_to(wav)
    outputs = [*(f"a.{kind}" for kind in ENCODINGS), "-f", "s16le", "a.raw"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", wav, *outputs], cwd=folder, check=True)
    fill(folder / "old.db", DAYS * scale)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="A regular expression for the rows to measure.")
def main(corpus: Path, only: str) -> None:
    lines = {name: f"{shlex.join(EDGEASC)} {name}" for name in (*WITHOUT_INPUT, *WITH_INPUT)}
    lines |= {name: shlex.join([sys.executable, "-c", code]) for name, code in SCRIPTS.items()}
    rows = {name: [name] for name in lines if re.search(only, name)}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as temporary, Mosquitto(Path(temporary)) as broker:
            write_inputs(corpus, folder := Path(temporary), scale)
            broker.start()
            for name, row in rows.items():
                home = tempfile.mkdtemp(dir=folder)
                os.environ.update(XDG_STATE_HOME=home, XDG_CACHE_HOME=home, BROKER=broker.url)
                cost = cost_of(["sh", "-c", lines[name]], folder)
                row += f"{cost.cpu_seconds:.2f}", f"{cost.mib:.0f}"
    heads = ["", "small, s", "MiB", "ten times, s", "MiB"]
    print(processor(), table([heads, *rows.values()]), sep="\n")


if __name__ == "__main__":
    main()
