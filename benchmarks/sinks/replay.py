"""What each sink adds to an unpaced replay of 6 and 60 minutes, launch included.

python -m benchmarks sinks replay RECORDING...
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.sinks.history import cpu_seconds_of
from benchmarks.sinks.rigs import Mosquitto
from edgeasc.cli.costs import processor
from edgeasc.sources.file import read_mono
from edgeasc.text import table

RATE = 16_000
MINUTES = (6, 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+")
    sound = np.concatenate([read_mono(path, RATE) for path in parser.parse_args().recordings])

    rows = [["sink", *(f"{minutes} min, CPU s" for minutes in MINUTES)]]
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        broker.start()
        clips = [f"{folder}/{minutes}.wav" for minutes in MINUTES]
        for clip, minutes in zip(clips, MINUTES, strict=True):
            soundfile.write(clip, np.resize(sound, minutes * 60 * RATE), RATE)
        for name, options in {
            "none": ["--quiet"],
            "JSON lines": [],
            "--history": ["--quiet", "--history", f"{folder}/history.db"],
            "--mqtt": ["--quiet", "--mqtt", broker.url],
            "--web": ["--quiet", "--web", "0"],
            "--plot": ["--quiet", "--plot", f"{folder}/plot.png"],
        }.items():
            costs = (cpu_seconds_of("replay", clip, *options) for clip in clips)
            rows.append([name, *(f"{cost:.2f}" for cost in costs)])
    print(processor())
    print(table(rows))


if __name__ == "__main__":
    main()
