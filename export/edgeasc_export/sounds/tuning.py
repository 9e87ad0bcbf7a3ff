"""Choosing each sound's averaging, threshold and hold time from held-out probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.models import Sound
from edgeasc.inference.sounds import SoundSwitches
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.sounds.passages import PRESENT, Flags, Passage, run_lengths

LEAST_AVERAGE_HOPS, MOST_AVERAGE_HOPS = 2, 8
# A sound that is on stays on down to this share of its threshold.
RELEASE = 0.6
# With the averaging and the encoder's memory, the longest still ends a sound within 15 s.
SHORTEST_HOLD, STEADY_HOLD, LONGEST_HOLD = 1.0, 8.0, 10.0


class Limits(NamedTuple):
    """Of a threshold."""

    tolerated: Mapping[str, float]
    """For each kind of passage, the share of those without a sound that may set it off."""
    lowest: float
    highest: float


def switch(sounds: Sequence[Sound], probabilities: Sequence[Floats]) -> list[tuple[Floats, Flags]]:
    """For each passage's probabilities, what the engine makes of them: scores, and what is on."""
    switches = SoundSwitches(tuple(sounds))
    answers = []
    for each in probabilities:
        switches.reset()
        answers.append(switches.push(each))
    return answers


def averaging(label: str, passages: Sequence[Passage]) -> int:
    """Half as many hops as the sound usually lasts."""
    runs = [run_lengths(each.marks[label] == PRESENT) for each in passages if each.holds(label)]
    usual = np.median([each.max() for each in runs])
    return int(np.clip(usual // 2, LEAST_AVERAGE_HOPS, MOST_AVERAGE_HOPS))


def threshold(peaks: Floats, kinds: Sequence[str], limits: Limits) -> float:
    """The lowest within `limits`, given the peak score of each passage without the sound."""
    of_kind = np.array(kinds)
    reached = [
        np.quantile(peaks[of_kind == kind], 1 - share)
        for kind, share in limits.tolerated.items()
        if kind in kinds
    ]
    return round(float(np.clip(max(reached, default=0) + 0.01, limits.lowest, limits.highest)), 2)


def hold(sound: Sound, heard: Sequence[Flags]) -> float:
    """Twice the longest lapse in most examples, each given as the hops that renew the sound."""
    inside = [np.trim_zeros(each) for each in heard if each.any()]
    lapses = [run_lengths(~each).max(initial=0) / HOPS_PER_SECOND for each in inside]
    # A steady sound may be drowned for longer than any example shows.
    least = STEADY_HOLD if sound.average_hops == MOST_AVERAGE_HOPS else SHORTEST_HOLD
    return float(np.clip(np.ceil(2 * np.quantile(lapses or [0], 0.9)), least, LONGEST_HOLD))


def tune(
    sounds: Sequence[Sound],
    passages: Sequence[Passage],
    scores: Sequence[Floats],
    limits: Limits,
) -> tuple[Sound, ...]:
    """`sounds` with thresholds and hold times for each passage's `scores`, (hops, sounds)."""
    peaks = np.array([each.max(axis=0) for each in scores])
    tuned = []
    for column, sound in enumerate(sounds):
        lacking = [index for index, each in enumerate(passages) if each.lacks(sound.label)]
        kinds = [passages[index].kind for index in lacking]
        level = threshold(peaks[lacking, column], kinds, limits)
        heard = [
            score[:, column] >= RELEASE * level
            for passage, score in zip(passages, scores, strict=True)
            if passage.holds(sound.label)
        ]
        tuned.append(
            replace(sound, threshold=level, release=RELEASE, hold_seconds=hold(sound, heard))
        )
    return tuple(tuned)
