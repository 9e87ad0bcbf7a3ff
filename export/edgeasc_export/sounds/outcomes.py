"""How a user's sounds did on passages that neither their detectors nor their thresholds saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from edgeasc.timing import HOP_SECONDS
from edgeasc_export.sounds.lessons import OWN_KINDS, RECORDED, Lessons
from edgeasc_export.sounds.passages import Flags, run_lengths

LEAST_CONFUSION = 0.1


@dataclass(frozen=True, kw_only=True)
class Outcome:
    recall: float | None
    """The share of its pieces, of up to 10 s, that turned it on. None with too few to test on."""
    confused_with: dict[str, float]
    """The share of them that turned each other sound on."""
    false_alerts: int
    other_seconds: float
    """The length of the user's pieces without the sound, in which those came."""
    bank_alerts: int
    bank_excerpts: int
    """How many excerpts of talk, music and other sounds the bank has, of which those set it off."""


def outcome(label: str, lessons: Lessons, labels: Sequence[str], on: Sequence[Flags]) -> Outcome:
    """`on` says, for each of the lessons' passages, which of `labels` are on: (hops, labels)."""
    passages, column = lessons.passages, labels.index(label)
    recorded = [index for index, each in enumerate(passages) if each.kind == RECORDED]
    holding = [index for index in recorded if passages[index].holds(label)]
    lacking = [index for index in recorded if passages[index].lacks(label)]
    banked = [
        i for i, each in enumerate(passages) if each.kind not in OWN_KINDS and each.lacks(label)
    ]
    shares = {
        other: fmean(on[i][:, place].any() and passages[i].lacks(other) for i in holding)
        for place, other in enumerate(labels)
    }
    recall = fmean(on[index][:, column].any() for index in holding)
    return Outcome(
        recall=recall if lessons.can_test(label) else None,
        confused_with={
            other: share
            for other, share in sorted(shares.items(), key=lambda each: -each[1])
            if share >= LEAST_CONFUSION
        },
        false_alerts=sum(len(run_lengths(on[index][:, column])) for index in lacking),
        other_seconds=sum(len(passages[index]) for index in lacking) * HOP_SECONDS,
        bank_alerts=sum(bool(on[index][:, column].any()) for index in banked),
        bank_excerpts=len(banked),
    )
