"""Balanced accuracy of scene recipes, with one thing changed at a time.

python -m benchmarks scenes levers SHARED KEPT [--only WORDS]

Clips are scored in scikit-learn, which is quicker than the engine and agrees with it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.evaluation.measures import classification
from edgeasc_export.scenes import shipped
from edgeasc_export.scenes.embedder import embedder_channel, with_embedder
from edgeasc_export.scenes.features import Heard, hear
from edgeasc_export.scenes.network import DistilledNetwork
from edgeasc_export.scenes.profiles import Profile, edge
from edgeasc_export.scenes.shipped import recordings
from edgeasc_export.scenes.training import fit_scenes, hear_for
from edgeasc_export.scenes.validation import score_clips

from benchmarks.scenes.protocol import Protocol, protocol_command, spread, trainable
from benchmarks.scenes.signals import conditions

Recipe = Callable[[DistilledNetwork | None], Profile]
CONDITIONS = ("as recorded", "cheap microphone", "talk half the time", "8 kHz mu-law")


class Lever(NamedTuple):
    """A change to the shipped recipe."""

    channels: dict[str, Any] = {}  # noqa: RUF012  (never changed)
    """Settings for every channel, or for the one that `only` names."""
    only: str | None = None
    takes: Sequence[int] = range(6)
    """Of: as recorded, other microphone, talk, other link, two small ones, reverberation."""
    added: bool = True


UNUSED = {"weight": 0, "deviation_weight": 0}
LEVERS = {
    "shipped recipe": Lever(),
    "no network": Lever(UNUSED | {"weighs_pool": False}, "network"),
    "no texture statistics": Lever(UNUSED, "statistics"),
    "no Scene-LTE": Lever(UNUSED, "scene-lte"),
    "no weights against voices": Lever({"weighs_pool": False}),
    "no whitening": Lever({"whitening": 0}),
    "no altered takes": Lever(takes=[0]),
    "no added examples": Lever(added=False),
    "with reverberation": Lever(takes=range(7)),
}


def _changed(lever: Lever, corpus: Path, network: DistilledNetwork | None) -> Profile:
    profile = shipped.profile(corpus, network)
    channels = tuple(
        replace(each, **lever.channels) if lever.only in (None, each.name) else each
        for each in profile.channels
    )
    weight = sum(each.weight + each.deviation_weight for each in channels)
    before = sum(each.weight + each.deviation_weight for each in profile.channels)
    gamma = np.multiply(profile.svm.gamma, before / weight).item()
    return replace(profile, channels=channels).with_svm(gamma=gamma)


def accuracies(
    protocol: Protocol,
    recipe: Recipe,
    training: Callable[[set[str]], list[Heard]],
    tests: Sequence[Sequence[Heard]],
    seed: int,
    *,
    folded: Sequence[Recording],
) -> list[float]:
    """For each list in `tests`. The folds are those of `folded`, of which they may be a part."""
    truth: list[list[str]] = [[] for _ in tests]
    answers: list[list[str]] = [[] for _ in tests]
    for fold, tested, network in protocol.folds(folded, seed):
        fitted = fit_scenes(training(tested), recipe(network), seed=seed)
        names = {(folded[index].group, folded[index].fold) for index in fold.test}
        for number, heard in enumerate(tests):
            held_out = [e for e in heard if (e.recording.group, e.recording.fold) in names]
            scored = score_clips(fitted, held_out)
            truth[number] += [held_out[index].recording.label for index in scored.recordings]
            answers[number] += np.array(scored.labels)[scored.scores.argmax(axis=1)].tolist()
    pairs = zip(truth, answers, strict=True)
    return [classification(*pair)["balanced_accuracy"] for pair in pairs]


def _levers(protocol: Protocol, levers: dict[str, Lever], seeds: int) -> None:
    profile = shipped.profile(protocol.corpus)
    augmentations = (*profile.augmentations, augment.reverberate)
    listed = protocol.places + protocol.added
    heard = hear(listed, profile.views, augmentations=augmentations, cache=protocol.kept)
    altered = conditions(protocol.places, protocol.corpus, protocol.kept)
    tests = [hear(altered[name], profile.views, cache=protocol.kept) for name in CONDITIONS]
    print("lever", *CONDITIONS, sep=" | ")
    for name, lever in levers.items():
        used = [
            replace(each, takes=tuple(each.takes[number] for number in lever.takes))
            for each in heard[: None if lever.added else len(protocol.places)]
        ]
        recipe, training = partial(_changed, lever, protocol.corpus), partial(trainable, used)
        runs = [
            accuracies(protocol, recipe, training, tests, seed, folded=protocol.places)
            for seed in range(seeds)
        ]
        print(name, *map(spread, zip(*runs, strict=True)), sep=" | ", flush=True)


def _plain(
    protocol: Protocol, recipe: Recipe, folded: list[Recording], column: str, seeds: int
) -> str:
    """A recipe as `train` runs it, on the rows of `folded` whose `column` is not "false"."""
    listed = [each for each in folded if each.columns.get(column) != "false"]
    heard = hear_for(listed, recipe(None), protocol.kept)

    def training(tested: set[str]) -> list[Heard]:
        return [each for each in heard if each.recording.group not in tested]

    runs = [accuracies(protocol, recipe, training, [heard], s, folded=folded) for s in range(seeds)]
    return spread([run[0] for run in runs])


@protocol_command
@click.option("--only", multiple=True, default=[""], help="Run the rows with this in their name.")
def main(shared: Path, kept: Path, seeds: int, only: list[str]) -> None:
    protocol = Protocol(shared, kept)
    if levers := {name: x for name, x in LEVERS.items() if any(part in name for part in only)}:
        _levers(protocol, levers, seeds)
    yamnet, events = embedder_channel(protocol.yamnet), recordings(protocol.corpus, "events")

    def embedded(network: DistilledNetwork | None) -> Profile:
        return with_embedder(edge(network), yamnet)

    def alone(network: DistilledNetwork | None) -> Profile:
        profile = embedded(network)
        *ours, theirs = profile.channels
        unused = (replace(each, weight=0, deviation_weight=0, weighs_pool=False) for each in ours)
        return replace(profile, channels=(*unused, theirs))

    # The folds of ESC-50 are given, so one seed says nearly all.
    for name, (recipe, folded, column, count) in {
        "edge on places": (edge, protocol.places, "", seeds),
        "edge on ESC-10": (edge, events, "esc10", 1),
        "edge on ESC-50": (edge, events, "", 1),
        "YAMNet added, on places": (embedded, protocol.places, "", seeds),
        "YAMNet added, on ESC-50": (embedded, events, "", 1),
        "YAMNet alone, on places": (alone, protocol.places, "", seeds),
        "YAMNet alone, on ESC-50": (alone, events, "", 1),
    }.items():
        if any(part in name for part in only):
            print(name, _plain(protocol, recipe, folded, column, count), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
