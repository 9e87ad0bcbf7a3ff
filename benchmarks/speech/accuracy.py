"""Speech detectors side by side, scored per 250 ms hop on audio that edgeasc never trained on.

    python -m benchmarks speech accuracy CORPUS [--model FILE]...

`make peers` installs Silero. It also needs sox and ffmpeg.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from edgeasc_export.speech.scoring import HOP, hop_probabilities, per_hop
from edgeasc_export.speech.utterances import RATE
from sklearn.metrics import roc_auc_score

from benchmarks.peers import BLOCK, Silero
from benchmarks.speech.sets import Labelled, unseen_sets
from edgeasc import Engine
from edgeasc.arrays import Floats
from edgeasc.text import table

THRESHOLD = 0.5

type Detector = Callable[[Floats], np.ndarray]
"""From 16 kHz audio to a score for each hop but the first."""
type Scores = Sequence[np.ndarray]


def silero(samples: Floats) -> np.ndarray:
    """Its mean probability in each hop."""
    detect = Silero()
    blocks = np.pad(samples, (0, -len(samples) % BLOCK)).reshape(-1, BLOCK)
    frames = np.concatenate([detect(block) for block in blocks])
    return per_hop(np.repeat(frames, 512)[: len(samples)])


def _truth(clips: Sequence[Labelled]) -> np.ndarray:
    return np.concatenate([per_hop(clip.speech) >= 0.5 for clip in clips])


def auc(clips: Sequence[Labelled], scores: Scores) -> str:
    return f"{roc_auc_score(_truth(clips), np.concatenate(scores)):.3f}"


def found(clips: Sequence[Labelled], scores: Scores) -> str:
    return f"{np.mean(np.concatenate(scores)[_truth(clips)] >= THRESHOLD):.1%}"


def false_speech(clips: Sequence[Labelled], scores: Scores) -> str:
    return f"{np.mean(np.concatenate(scores)[~_truth(clips)] >= THRESHOLD):.1%}"


def clips_with_speech(clips: Sequence[Labelled], scores: Scores) -> str:
    return f"{sum(score.max() >= THRESHOLD for score in scores)} of {len(clips)}"


def onset_delay(clips: Sequence[Labelled], scores: Scores) -> str:
    """From each onset after a second's pause to the decision that raises `speech_start`."""
    delays = []
    for clip, score in zip(clips, scores, strict=True):
        raised = (np.flatnonzero(score >= THRESHOLD) + 2) * HOP
        spoken = np.flatnonzero(clip.speech)
        for onset in spoken[np.diff(spoken, prepend=0) > RATE]:
            delays.append(min(raised[raised > onset] - onset, default=np.inf) / RATE)
    return f"{np.median(delays) * 1000:.0f} ms"


def comparison(corpus: Path, detectors: Sequence[Detector]) -> Iterator[list[str]]:
    def rows(name: str, clips: list[Labelled], **measures: Callable[..., str]) -> list[list[str]]:
        scores = [[detect(clip.samples) for clip in clips] for detect in detectors]
        return [
            [
                f"{title}: {name}",
                str(len(_truth(clips))),
                *(measure(clips, each) for each in scores),
            ]
            for title, measure in measures.items()
        ]

    sets = unseen_sets(corpus)
    for name, clips in sets.ranked.items():
        yield from rows(name, clips, AUC=auc, Onset=onset_delay, Pauses=false_speech)
    for name, clips in sets.hard.items():
        yield from rows(name, clips, Found=found)
    for name, clips in sets.wordless.items():
        yield from rows(name, clips, Hops=false_speech, Clips=clips_with_speech)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=["speech"], show_default=True)
def main(corpus: Path, models: tuple[str, ...]) -> None:
    ours = [partial(hop_probabilities, Engine(speech_model=model)) for model in models]
    heading = ["", "hops", *(Path(model).stem for model in models), "Silero"]
    click.echo(table([heading, *comparison(corpus, [*ours, silero])]))
    click.echo("Pauses, Hops and Clips count speech that was reported where there is none.")


if __name__ == "__main__":
    main()
