"""The commands that read files, on real audio at 48 kHz: ten minutes of it, and many hours.

    python -m benchmarks files commands SHARED [--hours 100] [--files 5000]

The hours are links to one file of an hour, and each copy that `redact` makes of it takes 350 MB.
Speeds are in CPU time, launch included, so they are those of one core. It needs ffmpeg.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.processes import EDGEASC, cost_of
from edgeasc.cli.costs import processor
from edgeasc.sources.file import find_audio, read_mono
from edgeasc.text import table

RATE = 48_000
ENCODINGS = {
    "stereo.wav": ("-af", "pan=stereo|c0=c0|c1=c0,adelay=0|9000", "-t", "600"),
    "mono.flac": ("-compression_level", "0"),
    "mono.mp3": ("-compression_level", "9"),
}


def write_inputs(corpus: Path, folder: Path, hours: int, files: int) -> None:
    """Places with a meeting among them, in each encoding; hours of the same; and 2 s clips."""
    paths = [*find_audio(corpus / "places")[::5], *find_audio(corpus / "meetings")[:2]]
    parts = [read_mono(path, RATE, end=40) for path in paths[::-1]]
    audio = np.resize(np.concatenate(parts), 600 * RATE).clip(-1, 1)
    soundfile.write(wav := folder / "mono.wav", audio, RATE)
    for name, options in ENCODINGS.items():
        subprocess.run(["ffmpeg", "-v", "error", "-i", wav, *options, folder / name], check=True)
    soundfile.write(folder / "clip.wav", audio[: 2 * RATE], RATE)
    with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 1) as file:
        for _ in range(6):
            file.write(audio)
    for name, count in ("hour", hours), ("clip", files):
        (folder / f"{name}s").mkdir()
        for number in range(count):
            (folder / f"{name}s" / f"{number}.wav").hardlink_to(folder / f"{name}.wav")


def kill_after(files: int, arguments: list[str], folder: Path) -> None:
    with subprocess.Popen([*EDGEASC, *arguments], cwd=folder, stdout=subprocess.PIPE) as run:
        for _ in zip(range(files), run.stdout or (), strict=False):
            pass
        run.kill()


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--hours", default=4, show_default=True)
@click.option("--files", default=5000, show_default=True, help="Clips, for a run that is killed.")
def main(shared: Path, hours: int, files: int) -> None:
    inputs = dict.fromkeys(("mono.wav", *ENCODINGS), 600) | {"hours": 3600 * hours}
    rows = [["", "input", "CPU s", "x real time", "MiB"]]
    with tempfile.TemporaryDirectory() as temporary:
        write_inputs(shared / "corpus", folder := Path(temporary), hours, files)
        os.environ["XDG_STATE_HOME"] = temporary
        for command, output in ("classify", "--timeline=spans.csv"), ("redact", "--into=copies"):
            for name, seconds in inputs.items():
                cpu, mib = cost_of([*EDGEASC, command, name, output, "--overwrite"], folder)
                rows.append([command, name, f"{cpu:.1f}", f"{seconds / cpu:,.0f}", f"{mib:.0f}"])
            if files:
                kill_after(
                    files * 9 // 10, clips := [command, "clips", output, "--overwrite"], folder
                )
                cpu, mib = cost_of([*EDGEASC, *clips], folder)
                rows.append([command, "clips, resumed at 90%", f"{cpu:.1f}", "", f"{mib:.0f}"])
    print(processor(), table(rows, left=2), sep="\n")


if __name__ == "__main__":
    main()
