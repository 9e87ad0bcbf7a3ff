"""How much faster than real time `replay` prints its JSON lines, by the CPU time of the command.

python -m benchmarks daemon replay RECORDING [--minutes 60]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.processes import cpu_seconds_of
from edgeasc.cli.costs import processor
from edgeasc.sources.file import read_mono
from edgeasc.text import table


def write_loop(path: Path, recording: str, rate: int, channels: int, minutes: int) -> None:
    sound = np.resize(read_mono(recording, rate), 60 * rate)
    minute = np.stack([np.roll(sound, 20 * channel) for channel in range(channels)], axis=1)
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16") as file:
        for _ in range(minutes):
            file.write(minute)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--minutes", type=int, default=60)
    arguments = parser.parse_args()
    rows = [
        ["WAV", "1 min, CPU s", f"{arguments.minutes} min", "times real time", "without launch"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, rate, channels in (("16 kHz mono", 16_000, 1), ("44.1 kHz stereo", 44_100, 2)):
            costs = []
            for minutes in (1, arguments.minutes):
                write_loop(
                    path := Path(folder, "a.wav"), arguments.recording, rate, channels, minutes
                )
                costs.append(cpu_seconds_of("replay", path))
            short, long = costs
            speeds = 60 * minutes / long, 60 * (minutes - 1) / (long - short)
            rows.append([name, f"{short:.2f}", f"{long:.2f}", *(f"{each:.0f}" for each in speeds)])
    print(processor(), table(rows), sep="\n")


if __name__ == "__main__":
    main()
