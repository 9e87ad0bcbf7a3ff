"""The shipped scene recipe on places that it has not heard, through the real engine.

python -m benchmarks scenes accuracy SHARED KEPT    (needs ffmpeg)
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Recording
from edgeasc_export.evaluation.changes import follow_changes
from edgeasc_export.evaluation.clips import Clip, hear_clips
from edgeasc_export.evaluation.measures import calibration, classification, streaming_figures
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.network import DistilledNetwork
from edgeasc_export.scenes.shipped import profile, recordings
from edgeasc_export.scenes.training import fit_scenes, hear_for

from benchmarks.scenes.protocol import Protocol, protocol_command, spread, trainable
from benchmarks.scenes.signals import conditions, hisses, tones, written
from edgeasc.inference.model_file import read_model
from edgeasc.inference.models import UNKNOWN, SceneModel
from edgeasc.text import table

SECONDS = 10
WEATHER = ("rain", "water", "wind")
RECORDED = "as recorded"


def share(clips: Sequence[Clip], *answers: str) -> float:
    return float(np.mean([clip.answer in answers for clip in clips]))


def _train(
    protocol: Protocol, tested: set[str], network: DistilledNetwork, seed: int
) -> SceneModel:
    recipe = profile(protocol.corpus, network)
    heard = hear_for(protocol.places + protocol.added, recipe, protocol.kept)
    return export_model(fit_scenes(trainable(heard, tested), recipe, seed=seed))


def held_out(protocol: Protocol, tests: dict[str, list[Recording]], seed: int) -> dict[str, float]:
    """The figures of one draw of five folds."""
    clips: dict[str, list[Clip]] = defaultdict(list)
    streams = []
    for fold, tested, network in protocol.folds(protocol.places, seed):
        train = partial(_train, protocol, tested, network, seed)
        model = cached(protocol.kept, ("scenes", sorted(tested), seed), train)
        for name, listed in tests.items():
            clips[name] += hear_clips(model, [listed[i] for i in fold.test], SECONDS).clips
        streams.append(follow_changes(model, [protocol.places[i] for i in fold.test], seed))

    # A clip that an alteration pushes under the silence floor counts as wrong.
    labels, counts = np.unique([c.recording.label for c in clips[RECORDED]], return_counts=True)
    worth = dict(zip(labels, 100 / counts / len(labels), strict=True))
    figures = {
        f"balanced accuracy, {name}, %": sum(
            worth[clip.best] for clip in some if clip.best == clip.recording.label
        )
        for name, some in clips.items()
    }
    plain = clips[RECORDED]
    truth = [clip.recording.label for clip in plain]
    best = classification(truth, [clip.best for clip in plain])
    steadied = classification(truth, [clip.answer for clip in plain])
    streaming = streaming_figures(plain, streams)
    return figures | {
        **{f"recall of {label}, %": 100 * best[label, "recall"] for label in map(str, labels)},
        "balanced accuracy of the steadied answer, %": 100 * steadied["balanced_accuracy"],
        "clips lost to unknown, %": 100 * share(plain, UNKNOWN),
        "expected calibration error, %": 100 * calibration(plain)["expected_error"],
        "cuts followed, %": 100 * streaming["cuts_followed"] / streaming["cuts"],
        "median delay after a cut, s": streaming["median_delay_seconds"],
        "false changes an hour": streaming["false_changes_per_hour"],
    }


def untaught(model: SceneModel, protocol: Protocol) -> list[list[str]]:
    """Sounds that are no place. The music is by artists that no step of training has heard."""
    music = recordings(protocol.corpus, "music")
    trained = {each.group for each in music if each.columns["ship"] == "yes"}
    meetings = sorted(protocol.corpus.glob("meetings/*.flac"))
    rows = [["sound", "clips", "unknown", "home", "weather", "top weather score"]]
    for name, listed in {
        "music": [each for each in music if each.group not in trained],
        "tones": written("tones", tones(), protocol.kept),
        "hiss": written("hiss", hisses(), protocol.kept),
        "meetings": [Recording(path, "meeting", path.stem) for path in meetings],
    }.items():
        clips = hear_clips(model, listed, SECONDS).clips
        shares = share(clips, UNKNOWN), share(clips, "home"), share(clips, *WEATHER)
        top = max(clip.scores[label] for clip in clips for label in WEATHER)
        rows.append([name, str(len(clips)), *(f"{each:.0%}" for each in shares), f"{top:.2f}"])
    return rows


@protocol_command
def main(shared: Path, kept: Path, seeds: int) -> None:
    protocol = Protocol(shared, kept)
    shipped = read_model("scenes")
    assert isinstance(shipped, SceneModel)
    print(table(untaught(shipped, protocol)), end="\n\n", flush=True)
    tests = conditions(protocol.places, protocol.corpus, kept)
    runs = [held_out(protocol, tests, seed) for seed in range(seeds)]
    print(table([[name, spread([run[name] for run in runs], 1)] for name in runs[0]]))


if __name__ == "__main__":
    main()
