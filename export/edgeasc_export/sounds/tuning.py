"""Choosing each sound's averaging, threshold, release and hold time from held-out scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.models import Sound
from edgeasc.inference.sounds import SoundSwitches
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.sounds.passages import PRESENT, Flags, Passage, run_lengths

BRIEF_AVERAGE_HOPS, STEADY_AVERAGE_HOPS = 2, 8
# With the averaging and the encoder's memory, the longest still ends a sound within 15 s.
SHORTEST_HOLD, LONGEST_HOLD = 1.0, 10.0


@dataclass(frozen=True, kw_only=True)
class Limit:
    """How to choose a score that few passages without the sound reach."""

    tolerated: Mapping[str, float]
    """For each kind of passage, the share that may reach it."""
    lowest: float
    highest: float
    margin: float = 0.0
    """How far it then moves towards the score that most passages with the sound reach."""

    def choose(self, lacking: Floats, kinds: Sequence[str], holding: Floats) -> float:
        """From the peak scores of the passages without the sound, their kinds, and the others'."""
        of_kind = np.array(kinds)
        reached = [
            np.quantile(lacking[of_kind == kind], 1 - share)
            for kind, share in self.tolerated.items()
            if kind in kinds
        ]
        least = max(reached, default=0) + 0.01
        room = max(np.quantile(holding, 0.25) - least, 0) if len(holding) else 0
        return round(float(np.clip(least + self.margin * room, self.lowest, self.highest)), 2)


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
    return int(np.clip(usual // 2, BRIEF_AVERAGE_HOPS, STEADY_AVERAGE_HOPS))


def hold(detected: Sequence[Flags]) -> float:
    """Twice the longest lapse of most examples, each given as the hops that keep the sound on."""
    inside = [np.trim_zeros(each) for each in detected if each.any()]
    lapses = [run_lengths(~each).max(initial=0) / HOPS_PER_SECOND for each in inside]
    return float(
        np.clip(np.ceil(2 * np.quantile(lapses or np.zeros(1), 0.9)), SHORTEST_HOLD, LONGEST_HOLD)
    )


def tune(
    sounds: Sequence[Sound],
    passages: Sequence[Passage],
    scores: Sequence[Floats],
    *,
    start: Limit,
    sustain: Limit,
) -> tuple[Sound, ...]:
    """`sounds` with settings for each passage's `scores`, (hops, sounds).

    A sound comes on at the `start` limit. A steady one then stays on down to `sustain`, and gets
    the longest hold, for talk may drown it for longer than any example shows.
    """
    peaks = np.array([each.max(axis=0) for each in scores])
    tuned = []
    for column, sound in enumerate(sounds):
        lacking = [index for index, each in enumerate(passages) if each.lacks(sound.label)]
        holding = [index for index, each in enumerate(passages) if each.holds(sound.label)]
        seen = peaks[lacking, column], [passages[i].kind for i in lacking], peaks[holding, column]
        threshold = start.choose(*seen)
        if sound.average_hops >= STEADY_AVERAGE_HOPS:
            least, seconds = min(sustain.choose(*seen), threshold), LONGEST_HOLD
        else:
            least = min(sustain.highest, threshold)
            seconds = hold([scores[index][:, column] >= least for index in holding])
        release = round(least / threshold, 2)
        tuned.append(replace(sound, threshold=threshold, release=release, hold_seconds=seconds))
    return tuple(tuned)
