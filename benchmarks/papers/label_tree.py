"""Each variant of the label-tree paper, at full size: trained, saved, loaded and streamed.

    python -m benchmarks papers label_tree DATA PHONES [TOP]

It trains on all folds of DATA but the first, and streams a minute of that one.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from edgeasc_export.cache import default_cache
from edgeasc_export.datasets import load_dataset, make_folds
from edgeasc_export.label_tree.profile import SCENE_LTE, paper
from edgeasc_export.label_tree.speech_lte import SPEECH_LTE, with_speech
from edgeasc_export.label_tree.tables import KERNELS
from edgeasc_export.label_tree.triplets import load_triplets
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.features import Heard, hear_audio
from edgeasc_export.scenes.pools import Span, sounds
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.training import FittedScenes, fit_channels, hear_for

from edgeasc import Engine
from edgeasc.arrays import Floats
from edgeasc.cli.costs import cpu_per_second, processor, split
from edgeasc.inference.model_file import save_model
from edgeasc.sources.file import read_mono
from edgeasc.text import table
from edgeasc.timing import HOPS_PER_SECOND

RATE, CLIPS, CLIP_SECONDS, PACED_HOPS = 48_000, 12, 5, 60


def variants(heard: Sequence[Heard], fusion: Profile) -> Iterator[tuple[str, FittedScenes]]:
    scene, both = fit_channels(heard, paper()), fit_channels(heard, fusion)
    choices = [
        *((f"Scene-LTE, {kernel}", scene, kernel, [SCENE_LTE]) for kernel in KERNELS),
        ("Speech-LTE, chi2", both, "chi2", [SPEECH_LTE]),
        ("Fusion-LTE", both, "fusion", [SCENE_LTE, SPEECH_LTE]),
    ]
    for name, channels, kernel, names in choices:
        svm = channels.fit_svm(fusion.with_svm(kernel=kernel).svm, names=names)
        yield name, FittedScenes(channels=channels, svm=svm, seed=0)


def largest_difference(fitted: FittedScenes, engine: Engine, clips: Sequence[Floats]) -> float:
    """Between the scores of scikit-learn and those of an engine that is fed hop by hop."""
    differences = []
    for samples in clips:
        take = hear_audio([samples], RATE, fitted.channels.profile.views)
        if sounds(take, whole := Span(0, take.hops)):
            (expected,) = fitted.svm.predict_proba(fitted.channels.summaries(take, [whole]))
            engine.reset()
            hops = split(samples, RATE // HOPS_PER_SECOND)
            decisions = [each for hop in hops for each in engine.push(hop)] + engine.flush()
            differences.append(np.abs(expected - list(decisions[-1].scene_scores.values())).max())
    return max(differences)


def main(data: str, phones: str, top: str = "25") -> None:
    dataset, cache = load_dataset(data), default_cache()
    fold = make_folds(dataset)[0]
    fusion = with_speech(paper(), load_triplets(Path(phones), cache)[0], top=int(top))
    heard = hear_for([dataset[index] for index in fold.train], fusion, cache)
    tested = np.random.default_rng(0).permutation(fold.test)[:CLIPS]
    clips = [read_mono(dataset[index].path, RATE)[: CLIP_SECONDS * RATE] for index in tested]
    # Digital silence would cost nothing.
    sound = np.concatenate([clip[np.abs(clip) > 1e-5] for clip in clips])
    hops = split(sound, RATE // HOPS_PER_SECOND)

    rows = [["", "MB", "Largest difference", "CPU, ms/s", "in real time"]]
    with TemporaryDirectory() as folder:
        for name, fitted in variants(heard, fusion):
            save_model(export_model(fitted), path := Path(folder, "model.easc"))
            engine = Engine(path, sample_rate=RATE)
            difference = largest_difference(fitted, engine, clips)
            tight = cpu_per_second(engine.push, hops, RATE)
            paced = cpu_per_second(engine.push, hops[:PACED_HOPS], RATE, paced=True)
            size = path.stat().st_size / 1e6
            rows.append([name, f"{size:.1f}", f"{difference:.0e}", f"{tight:.1f}", f"{paced:.1f}"])
    print(f"{processor()}\n{table(rows)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
