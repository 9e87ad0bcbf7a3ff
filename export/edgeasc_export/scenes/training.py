"""Fitting a profile to recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from edgeasc.arrays import Floats
from edgeasc_export.datasets import Recording
from edgeasc_export.scenes.channels import ChannelRecipe, StatisticsChannel
from edgeasc_export.scenes.examples import Examples, make_examples
from edgeasc_export.scenes.familiarity import Familiarity
from edgeasc_export.scenes.features import Heard, Indices, Take, hear
from edgeasc_export.scenes.pools import Span, clips, other_pools, sounds, summary
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.svm import KernelSVM

MIN_POOLS_PER_LABEL = 60

_Chosen = tuple[int, Span, bool]
"""A take, a pool in it, and whether that is a whole clip of unaltered audio."""


class Pools(NamedTuple):
    """What the last stage is trained on. The arrays have one entry a pool."""

    summaries: Floats
    takes: Indices
    clips: NDArray[np.bool_]
    """Whether it is a whole clip of unaltered audio."""


@dataclass(frozen=True, kw_only=True)
class FittedChannels:
    """The first stage: each channel's transformer, and pools of their out-of-fold outputs."""

    profile: Profile
    examples: Examples
    transformers: list[Any]
    widths: list[int]
    weight_column: int | None
    pools: Pools

    def summaries(self, take: Take, spans: Sequence[Span]) -> Floats:
        """The classifier's input for spans of new audio, each of which must hold sound."""
        views = [channel.view for channel in self.profile.channels]
        outputs = [
            transformer.transform(take.values[view.key]) if transformer else take.values[view.key]
            for view, transformer in zip(views, self.transformers, strict=True)
        ]
        return np.array([summary(take, span, views, outputs, self.weight_column) for span in spans])

    def _columns(self) -> Iterator[tuple[ChannelRecipe, range, range]]:
        """Where each channel's means and deviations lie in a pool's summary."""
        start, total = 0, sum(self.widths)
        for channel, width in zip(self.profile.channels, self.widths, strict=True):
            yield channel, range(start, start + width), range(total + start, total + start + width)
            start += width

    def _targets(self) -> tuple[Indices, NDArray[np.float64]]:
        """Each pool's label, and its share of its take's weight."""
        takes = self.pools.takes
        weights = self.examples.weights[takes] / np.bincount(takes)[takes]
        labels = self.examples.labels[takes]
        weights /= np.bincount(labels, weights)[labels]
        return labels, weights / weights.mean()

    def fit_svm(
        self, svm: KernelSVM, *, names: Sequence[str] | None = None, seed: int = 0
    ) -> KernelSVM:
        """A fitted copy of `svm`, on the channels with these names, or on all."""
        blocks = [
            block
            for channel, means, deviations in self._columns()
            if names is None or channel.name in names
            for block in channel.blocks(means, deviations)
        ]
        summaries, takes, whole = self.pools
        labels, weights = self._targets()
        unfitted = KernelSVM(**svm.get_params() | {"blocks": blocks, "random_state": seed})
        return unfitted.fit(summaries, labels, self.examples.groups[takes], weights, typical=whole)

    @property
    def texture_columns(self) -> tuple[range, range]:
        """Where the texture's means and deviations lie in a pool's summary."""
        return next(
            (means, deviations)
            for channel, means, deviations in self._columns()
            if isinstance(channel, StatisticsChannel)
        )

    def fit_familiarity(self, folds: Indices, *, seed: int = 0) -> Familiarity:
        columns = [column for half in self.texture_columns for column in half]
        labels, weights = self._targets()
        return Familiarity(columns, seed).fit(self.pools.summaries, labels, folds, weights)


@dataclass(frozen=True, kw_only=True)
class FittedScenes:
    """A scene model, still in scikit-learn."""

    channels: FittedChannels
    svm: KernelSVM
    seed: int

    @property
    def labels(self) -> list[str]:
        return self.channels.examples.names

    @cached_property
    def familiarity(self) -> Familiarity:
        """Fitted on first use, since scoring clips does without it."""
        return self.channels.fit_familiarity(self.svm.folds_, seed=self.seed)

    @cached_property
    def confusion(self) -> NDArray[np.intp]:
        """Counts of held-out clips, (true label, answer), from the folds inside the fit."""
        _, takes, whole = self.channels.pools
        truth = self.channels.examples.labels[takes[whole]]
        answers = self.svm.held_out_proba_[whole].argmax(axis=1)
        return confusion_matrix(truth, answers, labels=range(len(self.labels)))

    @property
    def recalls(self) -> NDArray[np.float64]:
        return self.confusion.diagonal() / self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recalls.mean())


def hear_for(
    recordings: Sequence[Recording], profile: Profile, cache: Path | None = None
) -> list[Heard]:
    """Everything that `profile` is fitted on."""
    return hear(recordings, profile.views, augmentations=profile.augmentations, cache=cache)


def fit_channels(heard: Sequence[Heard], profile: Profile, *, seed: int = 0) -> FittedChannels:
    examples = make_examples(heard)
    fitted = [channel.fit(examples, seed) for channel in profile.channels]
    views = [channel.view for channel in profile.channels]
    outputs = [
        np.split(rows, np.cumsum([len(take.values[view.key]) for take in examples.takes]))
        for view, (_, rows) in zip(views, fitted, strict=True)
    ]
    widths = [rows.shape[1] for _, rows in fitted]
    ends = zip(profile.channels, accumulate(widths), strict=True)
    weight_column = next((end - 1 for channel, end in ends if channel.weighs_pool), None)
    chosen = _choose_pools(examples, profile, np.random.default_rng(seed))
    summaries = [
        summary(examples.takes[take], span, views, [rows[take] for rows in outputs], weight_column)
        for take, span, _ in chosen
    ]
    takes, _, whole = zip(*chosen, strict=True)
    return FittedChannels(
        profile=profile,
        examples=examples,
        transformers=[transformer for transformer, _ in fitted],
        widths=widths,
        weight_column=weight_column,
        pools=Pools(np.array(summaries), np.array(takes), np.array(whole)),
    )


def fit_scenes(heard: Sequence[Heard], profile: Profile, *, seed: int = 0) -> FittedScenes:
    channels = fit_channels(heard, profile, seed=seed)
    return FittedScenes(channels=channels, svm=channels.fit_svm(profile.svm, seed=seed), seed=seed)


def _choose_pools(
    examples: Examples, profile: Profile, random: np.random.Generator
) -> list[_Chosen]:
    """For each label: whole clips, then altered and shorter ones, within its share of the limit."""
    share = max(profile.max_pools // len(examples.names), 4)
    chosen = []
    for label in range(len(examples.names)):
        numbers = np.flatnonzero(examples.labels == label).tolist()
        whole: list[_Chosen] = []
        others: list[_Chosen] = []
        for number in numbers:
            take, unaltered = examples.takes[number], bool(examples.unaltered[number])
            spans = [span for span in clips(take, profile.pool_seconds) if sounds(take, span)]
            spans = spans or [Span(0, take.hops)]
            (whole if unaltered else others).extend((number, span, unaltered) for span in spans)
            count = max(len(spans) // 2, MIN_POOLS_PER_LABEL // len(numbers), int(unaltered))
            extra = dict.fromkeys(other_pools(take, profile.pool_seconds, count, random))
            others += [(number, span, False) for span in extra if sounds(take, span)]
        count = max(share - len(others), share // 2)
        whole = _spread(whole, count, examples.weights, random)
        chosen += whole + _spread(others, share - len(whole), examples.weights, random)
    return chosen


def _spread(
    pools: list[_Chosen],
    count: int,
    weights: NDArray[np.float64],
    random: np.random.Generator,
) -> list[_Chosen]:
    """Up to `count`, shared among the takes as their weights are."""
    turns: Counter[int] = Counter()
    ranked = []
    for index in random.permutation(len(pools)):
        take = pools[index][0]
        ranked.append(((turns[take] + 0.5) / weights[take], pools[index]))
        turns[take] += 1
    return [pool for _, pool in sorted(ranked, key=lambda each: each[0])[:count]]
