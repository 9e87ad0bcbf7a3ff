"""How a user's sounds did on passages that neither their detectors nor their thresholds saw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from edgeasc.timing import HOP_SECONDS
from edgeasc_export.sounds.passages import Flags, run_lengths
from edgeasc_export.sounds.training_set import COVERS, OWN_KINDS, RECORDED, TrainingSet

LEAST_CONFUSION = 0.1


class Alerts(NamedTuple):
    """In passages without the sound."""

    starts: int
    passages: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Outcome:
    recall: float | None
    """The share of its pieces, of up to 10 s, that turned it on. None with too few to test on."""
    confused_with: dict[str, float]
    """The share of them that turned each other sound on."""
    in_own: Alerts
    in_talk_and_music: Alerts
    in_other_sounds: Alerts
    """These two are in the bank, whose hops are not consecutive: their `seconds` mean little."""


def outcome(
    label: str, examples: TrainingSet, labels: Sequence[str], on: Sequence[Flags]
) -> Outcome:
    """`on` says, for each of the passages, which of `labels` are on: (hops, labels)."""
    results, column = list(zip(examples.passages, on, strict=True)), labels.index(label)

    def alerts(kinds: Collection[str]) -> Alerts:
        lacking = [flags[:, column] for x, flags in results if x.kind in kinds and x.lacks(label)]
        starts = sum(len(run_lengths(each)) for each in lacking if each.any())
        return Alerts(starts, len(lacking), sum(map(len, lacking)) * HOP_SECONDS)

    holding = [(x, flags) for x, flags in results if x.kind == RECORDED and x.holds(label)]
    shares = {
        other: fmean(flags[:, place].any() and x.lacks(other) for x, flags in holding)
        for place, other in enumerate(labels)
    }
    return Outcome(
        recall=fmean(flags[:, column].any() for _, flags in holding)
        if examples.can_test(label)
        else None,
        confused_with={
            other: share
            for other, share in sorted(shares.items(), key=lambda each: -each[1])
            if share >= LEAST_CONFUSION
        },
        in_own=alerts([RECORDED]),
        in_talk_and_music=alerts(COVERS),
        in_other_sounds=alerts({x.kind for x in examples.passages} - {*OWN_KINDS, *COVERS}),
    )
