"""Compare `replay` here with `replay` under another Python. emulate_arm.sh calls it."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

TOLERANCE = 1e-3
SPEECH_MODELS = ("speech", "sparse-gp")


def replay(python: list[str], path: Path, speech_model: str) -> list[dict[str, Any]]:
    command = [*python, "-m", "edgeasc", "replay", str(path), "--speech-model", speech_model]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [event for event in map(json.loads, output.splitlines()) if event["type"] == "decision"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--under", nargs=argparse.REMAINDER, required=True)
    arguments = parser.parse_args()
    worst = 0.0
    for speech_model in SPEECH_MODELS:
        pairs = [
            pair
            for path in arguments.recordings
            for pair in zip(
                replay([sys.executable, "-P"], path, speech_model),
                replay(arguments.under, path, speech_model),
                strict=True,
            )
        ]
        scene = max(
            abs(score - there["scene_scores"][label])
            for here, there in pairs
            for label, score in here["scene_scores"].items()
        )
        speech = max(abs(here["speech_prob"] - there["speech_prob"]) for here, there in pairs)
        same = sum(
            all(here[key] == there[key] for key in ("t", "scene", "speech"))
            for here, there in pairs
        )
        print(
            f"  with {speech_model}: {same} of {len(pairs)} decisions are the same; scene scores "
            f"differ by at most {scene:.4f}, and speech probabilities by {speech:.4f}"
        )
        worst = max(worst, scene, speech)
    if worst > TOLERANCE:
        sys.exit(f"the tolerance is {TOLERANCE}")


if __name__ == "__main__":
    main()
