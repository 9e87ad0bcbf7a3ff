"""Compare `replay` here with `replay` under another Python. emulate_arm.sh calls it."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

# The encoder's 8-bit layers turn a last-bit difference into a small visible one.
TOLERANCE, LEAST_AGREEMENT = 0.05, 0.99
SPEECH_MODELS = ("speech", "sparse-gp")
ANSWERS = ("t", "scene", "speech", "sounds")
SCORES = ("scene_scores", "speech_prob", "sound_scores")
BLOCK_SIZES = """
import numpy as np
from edgeasc import Engine
from edgeasc.inference.model_file import SHIPPED
from edgeasc.sources.file import read_mono
audio, engine = read_mono(SHIPPED / "demo.ogg", 16_000)[:160_000], Engine()
whole = engine.push(audio)
engine.reset()
pairs = zip(whole, (each for hop in np.split(audio, 40) for each in engine.push(hop)))
most = max(abs(a.scene_scores[x] - b.scene_scores[x]) for a, b in pairs for x in a.scene_scores)
print(f"  hop by hop and in one block, scene scores differ there by at most {most:.1g}")
raise SystemExit(most > 1e-4)
"""


def replay(python: list[str], path: Path, speech_model: str) -> list[dict[str, Any]]:
    command = [*python, "-m", "edgeasc", "replay", str(path), "--speech-model", speech_model]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [event for event in map(json.loads, output.splitlines()) if event["type"] == "decision"]


def _numbers(decisions: list[dict[str, Any]], key: str) -> np.ndarray:
    values = [decision[key] for decision in decisions]
    return np.array([list(each.values()) if isinstance(each, dict) else each for each in values])


def compare(python: list[str], recordings: list[Path], speech_model: str) -> bool:
    here, there = (
        [decision for path in recordings for decision in replay(each, path, speech_model)]
        for each in ([sys.executable, "-P"], python)
    )
    same = sum(all(a[key] == b[key] for key in ANSWERS) for a, b in zip(here, there, strict=True))
    most = {key: np.abs(_numbers(here, key) - _numbers(there, key)).max() for key in SCORES}
    listed = ", ".join(f"{key} {value:.4f}" for key, value in most.items())
    print(f"  with {speech_model}: {same} of {len(here)} decisions agree; at worst, {listed}")
    return same >= LEAST_AGREEMENT * len(here) and max(most.values()) <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--under", nargs=argparse.REMAINDER, required=True)
    arguments = parser.parse_args()
    passed = [compare(arguments.under, arguments.recordings, name) for name in SPEECH_MODELS]
    sys.stdout.flush()
    passed.append(subprocess.run([*arguments.under, "-c", BLOCK_SIZES]).returncode == 0)
    if not all(passed):
        sys.exit(f"{LEAST_AGREEMENT:.0%} must agree, and scores lie within {TOLERANCE}")


if __name__ == "__main__":
    main()
