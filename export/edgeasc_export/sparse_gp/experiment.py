"""The paper's section 4: {sparse codes, MFCC} x {GP, SVM} x {clean, noisy}, by dimension."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.voiced import RATE
from edgeasc_export import augment
from edgeasc_export.datasets import Fold, Recording, make_folds
from edgeasc_export.datasets.folds import deal_folds, fold_sides
from edgeasc_export.sparse_gp.classifier import EPClassifier
from edgeasc_export.sparse_gp.coding import ProjectedCoder, learn_dictionary
from edgeasc_export.sparse_gp.detector import fit_reducer, pooled_codes
from edgeasc_export.sparse_gp.mfcc import MELS, ORDERS, mfcc_frames, pooled_mfcc
from edgeasc_export.sparse_gp.pools import (
    FramePools,
    draw,
    join,
    led_in,
    mixed_frames,
    spectra,
    voiced_pools,
)

SPEECH, OTHER = "speech", "non-speech"
SPARSE, MFCC = FEATURES = ("sparse codes", "MFCC")
CLASSIFIERS = ("GP", "SVM")
CLEAN, NOISY = CONDITIONS = ("clean", "20 dB noise")
FOLDS = 6
NOISE_SNR_DB = 20
LONGEST_CLIP = 10 * RATE
FEWEST_HOPS = 20
SVM_COSTS = (1, 10, 100)
SVM_WIDTHS = (1 / 8, 1 / 2, 2)


class ClipFeatures(NamedTuple):
    """The hops that get a decision, which are all but the first, and their pools by feature."""

    decisions: int
    pools: dict[str, FramePools]


class Score(NamedTuple):
    """One cell of the experiment on one fold, as shares of clips."""

    features: str
    classifier: str
    condition: str
    dimension: int
    fold: str
    accuracy: float
    speech_recall: float
    other_recall: float


class Results(NamedTuple):
    scores: list[Score]
    voicing_alone: float
    """The accuracy of calling every hop with a fundamental speech, without any classifier."""


def run_experiment(
    recordings: Sequence[Recording], dimensions: Sequence[int], *, subset: int, seed: int
) -> Results:
    """Cross-validate on recordings labelled `SPEECH` or `OTHER`, with no given folds."""
    folds = _folds(recordings, seed)
    rng = np.random.default_rng(seed)
    is_speech = np.array([each.label == SPEECH for each in recordings])
    groups = np.array([each.group for each in recordings])
    clips: dict[str, list[ClipFeatures]] = {CLEAN: [], NOISY: []}
    for each in tqdm(recordings, "Analysing", unit="file", disable=None):
        samples = _read(each)
        clips[CLEAN].append(_analyse(samples))
        noisy = each.label == SPEECH and samples.any()
        clips[NOISY].append(_analyse(_with_noise(samples, rng)) if noisy else clips[CLEAN][-1])

    runs = (_FoldRun(clips, is_speech, groups, fold, subset=subset, seed=seed) for fold in folds)
    finished = joblib.Parallel(return_as="generator", pre_dispatch="n_jobs")(
        joblib.delayed(run.scores)(dimensions) for run in runs
    )
    scores = [x for fold in tqdm(finished, "Folds", FOLDS, unit="fold", disable=None) for x in fold]
    voiced = [2 * len(clip.pools[SPARSE].hops) > clip.decisions for clip in clips[CLEAN]]
    return Results(scores, float(np.mean(voiced == is_speech)))


def check_dimension(dimension: int) -> None:
    if dimension % ORDERS or not 0 < dimension <= ORDERS * MELS:
        raise EdgeascError(
            f"a dimension of {dimension} does not suit MFCCs with two orders of deltas: "
            f"use a multiple of {ORDERS} from {ORDERS} to {ORDERS * MELS}"
        )


def _folds(recordings: Sequence[Recording], seed: int) -> list[Fold]:
    for label in SPEECH, OTHER:
        if (count := len({each.group for each in recordings if each.label == label})) < FOLDS:
            raise EdgeascError(
                f"{FOLDS} folds need {FOLDS} groups of {label} recordings, and there are {count}: "
                "add recordings, from other speakers or sources"
            )
    return make_folds(recordings, count=FOLDS, seed=seed)


def _read(recording: Recording) -> Floats:
    """The middle of a recording, with zero mean and unit variance as in the paper."""
    samples = recording.read(RATE)
    samples = samples[max(len(samples) - LONGEST_CLIP, 0) // 2 :][:LONGEST_CLIP]
    return augment.at_level(samples - samples.mean(), 0) if len(samples) else samples


def _with_noise(samples: Floats, rng: Generator) -> Floats:
    white = rng.standard_normal(len(samples), np.float32)
    return augment.add_noise(samples, white, snr_db=NOISE_SNR_DB)


def _analyse(samples: Floats) -> ClipFeatures:
    frames = spectra(samples)
    pools = voiced_pools(frames)
    pools = pools.only(pools.hops > 0)
    voiced = np.flatnonzero(frames.any(axis=-1))
    cepstra = (
        mfcc_frames(samples)[voiced] if len(voiced) else np.zeros((0, ORDERS * MELS), np.float32)
    )
    baseline = pools._replace(frames=led_in(cepstra).astype(pools.frames.dtype))
    return ClipFeatures(max(len(frames) - 1, 0), {SPARSE: pools, MFCC: baseline})


class _FoldRun:
    """One fold. Every cell trains on the same hops, and nothing is fitted on test clips."""

    def __init__(
        self,
        clips: dict[str, list[ClipFeatures]],
        is_speech: NDArray[np.bool_],
        groups: NDArray[np.str_],
        fold: Fold,
        *,
        subset: int,
        seed: int,
    ) -> None:
        self._clips, self._is_speech, self._groups = clips, is_speech, groups
        self._fold, self._subset, self._seed = fold, subset, seed

    def scores(self, dimensions: Sequence[int]) -> list[Score]:
        scores: list[Score] = []
        for features in FEATURES:
            classes, owners = self._training_hops(features)
            if features == SPARSE:
                frames = mixed_frames(classes, np.random.default_rng(self._seed))
                dictionary = learn_dictionary(frames, seed=self._seed)
            for dimension in dimensions:
                if features == SPARSE:
                    coder = ProjectedCoder(
                        dimension, dictionary=dictionary, random_state=self._seed
                    )
                    describe = partial(pooled_codes, coder.fit(frames))
                else:
                    describe = partial(pooled_mfcc, dimension=dimension)
                scores += self._score(features, dimension, describe, join(classes), owners)
        return scores

    def _training_hops(self, features: str) -> tuple[list[FramePools], NDArray[np.intp]]:
        rng = np.random.default_rng(self._seed)
        classes, owners = [], []
        for label in OTHER, SPEECH:
            members = self._fold.train[self._is_speech[self._fold.train] == (label == SPEECH)]
            pools = [self._clips[CLEAN][index].pools[features] for index in members]
            if sum(len(each.hops) for each in pools) < FEWEST_HOPS:
                raise EdgeascError(
                    f"fold {self._fold.name} has almost no {label} with a fundamental to train on: "
                    "add recordings, with music or other pitched sounds among the non-speech"
                )
            drawn, positions = draw(pools, self._subset // 2, rng)
            classes.append(drawn)
            owners.append(members[positions])
        return classes, np.concatenate(owners)

    def _score(
        self,
        features: str,
        dimension: int,
        describe: Callable[[FramePools], Floats],
        training: FramePools,
        owners: NDArray[np.intp],
    ) -> Iterator[Score]:
        rows = describe(training)
        # Cepstra and their deltas differ in scale, and are few enough to be kept whole.
        prepared = StandardScaler().fit(rows) if features == MFCC else fit_reducer(rows)
        rows, labels = prepared.transform(rows), self._is_speech[owners]
        models = EPClassifier().fit(rows, labels), _tuned_svm(rows, labels, self._groups[owners])

        truth = self._is_speech[self._fold.test]
        verdicts = np.zeros((len(models), len(truth)), bool)
        # Noise reaches the speech alone, so the other clips keep their verdicts.
        for condition, judged in (CLEAN, np.ones_like(truth)), (NOISY, truth):
            clips = [self._clips[condition][index] for index in self._fold.test[judged]]
            pools = [clip.pools[features] for clip in clips]
            owner = np.repeat(np.arange(len(clips)), [len(each.hops) for each in pools])
            votes = np.zeros((len(models), len(clips)))
            if len(owner):
                tested = prepared.transform(describe(join(pools)))
                votes[:] = [np.bincount(owner, m.predict(tested), len(clips)) for m in models]
            verdicts[:, judged] = 2 * votes > [clip.decisions for clip in clips]
            for name, right in zip(CLASSIFIERS, verdicts == truth, strict=True):
                shares = (_share(each) for each in (right, right[truth], right[~truth]))
                yield Score(features, name, condition, dimension, self._fold.name, *shares)


def _share(right: NDArray[np.bool_]) -> float:
    return float(right.mean()) if len(right) else np.nan


def _tuned_svm(rows: Floats, labels: NDArray[np.bool_], groups: NDArray[np.str_]) -> Any:
    """A Gaussian-kernel SVM whose cost and width are chosen by cross-validation, as the paper's."""
    grid = {"C": SVM_COSTS, "gamma": np.divide(SVM_WIDTHS, rows.var(axis=0).sum())}
    folds = deal_folds(labels, groups, FOLDS, np.random.RandomState(0))
    splits = [(train, test) for train, test in fold_sides(folds) if len(set(labels[train])) == 2]
    return (GridSearchCV(SVC(), grid, cv=splits) if splits else SVC()).fit(rows, labels)
