"""What the sparse-GP detector costs, from 16 kHz samples to probabilities, a hop at a time.

    python -m benchmarks papers sparse_gp

Only voiced frames are coded, so noise is the cheapest input and an endless buzz the dearest.
"""

from statistics import median

import numpy as np

from edgeasc import Engine
from edgeasc.arrays import Floats
from edgeasc.cli.bench import CLIP, HOP, RATE, ROUNDS
from edgeasc.cli.costs import cpu_per_second, processor, split
from edgeasc.inference.extractor import Extractor
from edgeasc.inference.speech import SpeechHead
from edgeasc.sources.file import read_mono
from edgeasc.text import table

SECONDS = 20


def costs(samples: Floats) -> list[str]:
    engine = Engine(speech_model="sparse-gp")
    extractor, head = Extractor(engine.speech_model.inputs, RATE), SpeechHead(engine.speech_model)

    def detect(block: Floats) -> None:
        for batch in extractor.push(block):
            head.decide(batch, [])

    blocks = split(samples[: SECONDS * RATE], HOP)
    figures = []
    for consume in detect, engine.push:
        figures.append(median(cpu_per_second(consume, blocks, RATE) for _ in range(ROUNDS)))
        figures.append(cpu_per_second(consume, blocks, RATE, paced=True))
    return [f"{figure:.1f}" for figure in figures]


def main() -> None:
    seconds = np.arange(SECONDS * RATE, dtype=np.float32) / RATE
    sounds: dict[str, np.ndarray] = {
        "noise": np.random.default_rng(0).standard_normal(len(seconds), np.float32) / 10,
        "demo clip": read_mono(CLIP, RATE),
        "buzz": (150 * seconds % 1 - 0.5) / 5,
    }
    print(f"Milliseconds of CPU a second of audio, on {processor()}")
    header = ["", "Detector", "in real time", "With scenes", "in real time"]
    print(table([header, *([name, *costs(samples)] for name, samples in sounds.items())]))


if __name__ == "__main__":
    main()
