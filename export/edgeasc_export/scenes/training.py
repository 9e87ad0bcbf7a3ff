"""Fitting a profile to examples."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from edgeasc.arrays import Floats
from edgeasc.inference.pool import summarise
from edgeasc_export.datasets import Recording
from edgeasc_export.features import Example, Features, extract_examples
from edgeasc_export.scenes.familiarity import Familiarity
from edgeasc_export.scenes.pools import draw_pools
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.segments import Segments, make_segments
from edgeasc_export.scenes.svm import KernelSVM

# About what the encoder remembers.
LEAD_IN_HOPS = 6


class FittedScenes:
    """A scene model, still in scikit-learn: `transformers` for the channels, then `svm`."""

    def __init__(self, segments: Segments, profile: Profile, seed: int) -> None:
        self.segments, self.profile, self.seed = segments, profile, seed
        self.labels = segments.names
        fitted = [channel.fit(segments, seed) for channel in profile.channels]
        self.transformers, outputs = zip(*fitted, strict=True)
        edges = accumulate((rows.shape[1] for rows in outputs), initial=0)
        self.columns = {
            channel.name: range(*ends)
            for channel, ends in zip(profile.channels, pairwise(edges), strict=True)
        }
        """Where each channel's means lie in a pool's summary."""
        weighing = (self.columns[each.name][-1] for each in profile.channels if each.weighs_pool)
        self.weight_column = next(weighing, None)
        self.pools = draw_pools(
            segments, seconds=profile.pool_seconds, most=profile.max_pools, seed=seed
        )
        spans = zip(self.pools.starts, self.pools.stops, strict=True)
        self.summaries = np.array(
            [self._summary([rows[start:stop] for rows in outputs]) for start, stop in spans]
        )
        self.svm = self.fit_svm(profile.svm)

    def fit_svm(self, svm: KernelSVM, *, names: Sequence[str] | None = None) -> KernelSVM:
        """A fitted copy of `svm`, on the channels with these names, or on all."""
        width, blocks = self.summaries.shape[1] // 2, []
        for channel in self.profile.channels:
            if names is None or channel.name in names:
                means = self.columns[channel.name]
                blocks += channel.blocks(means, range(means.start + width, means.stop + width))
        segments, starts = self.segments, self.pools.starts
        labels = segments.labels[starts]
        weights = len(labels) / len(self.labels) / np.bincount(labels)[labels]
        return (
            clone(svm)
            .set_params(blocks=blocks, random_state=self.seed)
            .fit(
                self.summaries, labels, segments.folds[starts], weights, segments.unaltered[starts]
            )
        )

    def favour(self, labels: Collection[str], log_odds: float) -> None:
        """Make some labels likelier than the rest, which calibration takes to be equals."""
        calibration = self.svm.calibration_
        offsets = calibration.offsets + log_odds * np.isin(self.labels, list(labels))
        self.svm.calibration_ = replace(calibration, offsets=offsets)

    @cached_property
    def familiarity(self) -> Familiarity:
        """Fitted on first use, since scoring clips does without it."""
        starts = self.pools.starts
        return Familiarity(
            self.summaries,
            self.segments.labels[starts],
            self.segments.folds[starts],
            self.pools.full,
            columns=self.columns[self.profile.encoder_channel.name][:-1],
            bank=self.profile.bank,
            drowned_pools=self.profile.drowned_pools,
            seed=self.seed,
        )

    def summary(self, features: Features) -> Floats:
        """The classifier's input for one pool of new audio, which must hold sound."""
        outputs = []
        for channel, transformer in zip(self.profile.channels, self.transformers, strict=True):
            values = features[channel.view][features.sounding]
            outputs.append(transformer.transform(values) if transformer else values)
        return self._summary(outputs)

    def _summary(self, outputs: Sequence[Floats]) -> Floats:
        return summarise(np.hstack(outputs), self.weight_column)

    @cached_property
    def confusion(self) -> NDArray[np.intp]:
        """Counts of held-out full pools, (true label, answer). The last answer is "unknown"."""
        full, count = self.pools.full, len(self.labels)
        scores = self.svm.held_out_proba_
        answers = np.where(self.familiarity.held_out < 0.5, count, scores.argmax(axis=1))
        counts = np.zeros((count, count + 1), np.intp)
        np.add.at(counts, (self.segments.labels[self.pools.starts[full]], answers[full]), 1)
        return counts

    @property
    def answer_shares(self) -> NDArray[np.float64]:
        return self.confusion / self.confusion.sum(axis=1, keepdims=True)

    @property
    def recalls(self) -> NDArray[np.float64]:
        return self.answer_shares.diagonal()

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recalls.mean())


def hear_for(
    recordings: Sequence[Recording], profile: Profile, cache: Path | None = None
) -> list[Example]:
    """Everything that `profile` is fitted on."""
    return extract_examples(
        recordings, profile.views, profile.augmentations, cache, lead_in=LEAD_IN_HOPS
    )


def fit_scenes(examples: Sequence[Example], profile: Profile, *, seed: int = 0) -> FittedScenes:
    segments = make_segments(examples, profile.views, folds=profile.svm.n_folds, seed=seed)
    return FittedScenes(segments, profile, seed)
