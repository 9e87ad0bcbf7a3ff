"""The commands that read files, on real audio: six minutes of it, and an hour.

    python -m benchmarks files commands SHARED [--model FILE]

It needs ffmpeg and GNU time.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import soundfile

from edgeasc.cli.costs import processor, seconds_to_first_line
from edgeasc.sources.file import find_audio, read_mono
from edgeasc.text import table

RATE = 16_000
MINUTES = (6, 60)
ENCODINGS = {
    "44.1 kHz stereo.wav": ("-ar", "44100", "-ac", "2"),
    "44.1 kHz stereo.mp3": ("-ar", "44100", "-ac", "2", "-compression_level", "9"),
    "48 kHz mono.m4a": ("-ar", "48000", "-aac_coder", "fast"),
}


def write_inputs(corpus: Path, folder: Path, minutes: int) -> None:
    """One long file in each encoding, and the same audio as clips of ten seconds."""
    recordings = (read_mono(path, RATE)[: 40 * RATE] for path in find_audio(corpus / "places"))
    audio = np.resize(np.concatenate(list(recordings)), minutes * 60 * RATE).clip(-1, 1)
    (folder / "clips").mkdir(parents=True)
    soundfile.write(wav := folder / "16 kHz mono.wav", audio, RATE)
    for name, options in ENCODINGS.items():
        subprocess.run(["ffmpeg", "-v", "error", "-i", wav, *options, folder / name], check=True)
    for index, clip in enumerate(audio.reshape(-1, 10 * RATE)):
        soundfile.write(folder / "clips" / f"{index}.wav", clip, RATE)


def measure(arguments: list[str], folder: Path) -> tuple[float, float]:
    """The fastest of three runs in seconds, launch included, and its largest process in MiB."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        result = subprocess.run(
            ["time", "--format=%M", sys.executable, "-m", "edgeasc", *arguments],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
        runs.append((time.perf_counter() - start, int(result.stderr.split()[-1]) / 2**10))
    return min(runs)


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "models", multiple=True, type=Path, help="Also time this scene model.")
def main(shared: Path, models: tuple[Path, ...]) -> None:
    replay = ["replay", "16 kHz mono.wav"]
    commands = {
        "replay, 16 kHz mono.wav": replay,
        **{f"replay, {name}": ["replay", name] for name in ENCODINGS},
        "replay --speech-model sparse-gp": [*replay, "--speech-model", "sparse-gp"],
        **{f"replay --model {m.name}": [*replay, "--model", str(m.resolve())] for m in models},
        "classify, 16 kHz mono.wav": ["classify", "16 kHz mono.wav"],
        "classify, 10 s clips, one core": ["classify", "clips", "--jobs", "1"],
        "classify, 10 s clips, all cores": ["classify", "clips"],
    }
    rows = [["", *(f"{n} min: {what}" for n in MINUTES for what in ("x real time", "MiB"))]]
    with tempfile.TemporaryDirectory() as temporary:
        folders = {minutes: Path(temporary, str(minutes)) for minutes in MINUTES}
        for minutes, folder in folders.items():
            write_inputs(shared / "corpus", folder, minutes)
        for name, arguments in commands.items():
            rows.append([name])
            for minutes, folder in folders.items():
                seconds, mib = measure(arguments, folder)
                rows[-1] += [f"{minutes * 60 / seconds:,.0f}", f"{mib:.0f}"]
        launch = seconds_to_first_line("replay", str(folder / replay[1]), repeats=9)
    print(processor(), table(rows), sep="\n")
    print(f"First decision {launch:.2f} s, --help {seconds_to_first_line('--help'):.2f} s")


if __name__ == "__main__":
    main()
