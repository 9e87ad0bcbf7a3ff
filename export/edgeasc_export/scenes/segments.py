"""From examples to one table of segments: what is held out with what, and what counts how much."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.timing import HOP_SECONDS, HOPS_PER_SECOND
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.features import Example, Features, View
from edgeasc_export.scenes.kernels import Indices

MIN_SECONDS = 1.0
STRETCHES = 5
# Left out between two stretches, so that no sound is in both.
GAP_SHARE, MAX_GAP_HOPS = 0.1, 2 * HOPS_PER_SECOND
# A group counts for more the longer it is, up to this.
FULL_WEIGHT_SECONDS = 30
SHORT_HOPS = 8 * HOPS_PER_SECOND


@dataclass(frozen=True, kw_only=True)
class Segments:
    """The sounding segments of all training audio, sorted by label. Arrays have a row for each."""

    names: list[str]
    """Of the labels."""
    values: Mapping[str, Floats]
    """By the key of a view."""
    labels: Indices
    folds: Indices
    weights: NDArray[np.float64]
    """They average 1, and each label has the same total."""
    unaltered: NDArray[np.bool_]
    clips: Indices
    """Rising numbers, shared by the rows of one recording, or of one augmented copy of it."""
    streams: Indices
    """As `clips`, but short ones of one label and fold are joined, as a stream would play them."""
    split_by_time: list[str]
    """The labels that have a single group, whose folds are stretches of time."""

    def __getitem__(self, view: View) -> Floats:
        return self.values[view.key]


class _Part(NamedTuple):
    """Sounding hops of one example that are held out together."""

    example: Example
    hops: Indices
    unit: Hashable


def make_segments(
    examples: Sequence[Example], views: Iterable[View], *, folds: int = 5, seed: int = 0
) -> Segments:
    """Leave out what is silent. Given folds are kept together, and otherwise groups are."""
    by_label = _by_label(examples)
    names = list(by_label)
    parts, split_by_time = _parts(by_label)
    numbers = {unit: n for n, unit in enumerate(dict.fromkeys(part.unit for part in parts))}
    labels = [names.index(part.example.label) for part in parts]
    units = [numbers[part.unit] for part in parts]
    dealt = deal_folds(labels, units, folds, np.random.RandomState(seed)).tolist()

    clips: list[tuple[tuple[int, int, int, bool], Features, Indices, float]] = []
    for part, label, fold, weight in zip(parts, labels, dealt, _weights(parts), strict=True):
        for copy, features in enumerate((part.example.features, *part.example.augmented)):
            hops = part.hops[features.sounding[part.hops]]
            if len(hops):
                clips.append(((label, fold, copy, len(hops) >= SHORT_HOPS), features, hops, weight))
    clips.sort(key=lambda clip: clip[0])

    keys = np.array([key for key, *_ in clips])
    counts = np.array([len(hops) for _, _, hops, _ in clips])
    owners = np.repeat(np.arange(len(clips)), counts)
    label_of, fold_of, copy_of, is_long = keys.T
    starts_stream = np.diff(keys, axis=0, prepend=-1).any(axis=1) | is_long
    weights = np.array([weight for *_, weight in clips])
    weights = (weights / np.bincount(label_of, weights)[label_of] / counts)[owners]
    return Segments(
        names=names,
        values={
            key: np.concatenate([features.values[key][hops] for _, features, hops, _ in clips])
            for key in {view.key for view in views}
        },
        labels=label_of[owners],
        folds=fold_of[owners],
        weights=weights / weights.mean(),
        unaltered=(copy_of == 0)[owners],
        clips=owners,
        streams=starts_stream.cumsum()[owners],
        split_by_time=split_by_time,
    )


def sounding_seconds(examples: Iterable[Example]) -> dict[str, float]:
    """For each label, in order."""
    hops: Counter[str] = Counter()
    for each in examples:
        hops[each.label] += int(each.features.sounding.sum())
    return {label: hops[label] / HOPS_PER_SECOND for label in sorted(hops)}


def lack_of(label: str, examples: Iterable[Example]) -> str:
    """Why a label has too little sound, and the remedy."""
    hops = sum(len(each.features) for each in examples if each.label == label)
    if hops / HOPS_PER_SECOND >= MIN_SECONDS:
        return "silent, so turn the microphone up and record again"
    return f"too short: it needs {MIN_SECONDS:g} s in all, in clips of {HOP_SECONDS:g} s or more"


def _by_label(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """Those that hold sound, of the labels that have enough."""
    seconds = sounding_seconds(examples)
    found: dict[str, list[Example]] = {n: [] for n in seconds if seconds[n] >= MIN_SECONDS}
    if len(found) < 2:
        cause = "there is only one: put each label's recordings in a folder of its own"
        if lacking := [label for label in seconds if label not in found]:
            cause = f"the audio of {lacking[0]} is {lack_of(lacking[0], examples)}"
        raise EdgeascError(f"training needs sound for two labels, and {cause}")
    for each in examples:
        if each.label in found and each.features.sounding.any():
            found[each.label].append(each)
    return found


def _parts(by_label: Mapping[str, list[Example]]) -> tuple[list[_Part], list[str]]:
    """And the labels that had to be split by time."""
    given = [{each.fold for each in examples} for examples in by_label.values()]
    by_fold = all(len(folds) > 1 and None not in folds for folds in given)
    parts: list[_Part] = []
    split_by_time = []
    for label, examples in by_label.items():
        units = [each.fold if by_fold else each.group for each in examples]
        if len(set(units)) > 1:
            hops = (np.flatnonzero(each.features.sounding) for each in examples)
            parts += map(_Part, examples, hops, units, strict=True)
        else:
            parts += _stretches(examples)
            split_by_time.append(label)
    return parts, split_by_time


def _stretches(examples: Sequence[Example]) -> Iterator[_Part]:
    """Cut the examples, played one after another, into stretches with equal amounts of sound."""
    sounding = [np.flatnonzero(each.features.sounding) for each in examples]
    total = sum(map(len, sounding))
    count = int(np.clip(total // (2 * HOPS_PER_SECOND), 2, STRETCHES))
    gap = min(int(GAP_SHARE * total / count), MAX_GAP_HOPS)
    period = (total + gap) / count
    start = 0
    for each, hops in zip(examples, sounding, strict=True):
        stretch, place = np.divmod(start + np.arange(len(hops)), period)
        kept = place < period - gap
        for number in np.unique(stretch[kept]).tolist():
            yield _Part(each, hops[kept & (stretch == number)], (each.label, number))
        start += len(hops)


def _weights(parts: Sequence[_Part]) -> list[float]:
    """Each group of a label counts alike, once it is long enough."""
    totals: dict[tuple[str, str], float] = defaultdict(float)
    lengths = []
    for example, hops, _ in parts:
        # Pauses count, or a clip with one bark would weigh a tenth of one with many.
        share = len(hops) / example.features.sounding.sum()
        lengths.append(share * len(example.features) / HOPS_PER_SECOND)
        totals[example.label, example.group] += lengths[-1]
    return [
        example.weight * length * min(FULL_WEIGHT_SECONDS / totals[example.label, example.group], 1)
        for (example, *_), length in zip(parts, lengths, strict=True)
    ]
