"""The experiment of section 3: every embedding with every kernel, on the same folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Fold
from edgeasc_export.evaluation.measures import MEASURES, classification
from edgeasc_export.features import Example
from edgeasc_export.label_tree.flat_forest import FlatForest
from edgeasc_export.label_tree.profile import CEPSTRA, SCENE_LTE, scene_channel
from edgeasc_export.label_tree.speech_lte import SPEECH_LTE, speech_channel
from edgeasc_export.label_tree.triplets import PHONETIC, Triplets
from edgeasc_export.scenes.channels import ChannelRecipe
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.segments import Segments, make_segments
from edgeasc_export.scenes.training import FittedScenes

KERNELS = ("linear", "chi2", "intersection", "rbf")
FUSION_LTE, FLAT_FOREST = "fusion-lte", "flat-forest"
NO_SVM = "none"


class Cell(NamedTuple):
    """One figure of a table."""

    system: str
    top: int | None
    kernel: str


type Results = dict[Cell, list[dict[str, float]]]
"""For each cell, each fold's `MEASURES`."""


@dataclass(frozen=True, kw_only=True)
class _FlatChannel(ChannelRecipe):
    forest: FlatForest = field(repr=False)

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        return self.forest, self.forest.held_out


def run_tables(
    examples: Sequence[Example],
    folds: Sequence[Fold],
    profile: Profile,
    triplets: Triplets | None,
    tops: Sequence[int],
    *,
    seed: int = 0,
    cache: Path | None = None,
) -> Results:
    """Each fold is one job, and is kept in `cache` once it is finished."""
    tops = tops if triplets else ()
    key = joblib.hash((examples, profile, triplets, tops, seed))
    jobs = (
        joblib.delayed(cached)(
            cache, (key, fold), partial(_score_fold, examples, fold, profile, triplets, tops, seed)
        )
        for fold in folds
    )
    finished = joblib.Parallel(return_as="generator", pre_dispatch="n_jobs")(jobs)
    results: Results = {}
    for scores in tqdm(finished, "Folds", len(folds), unit="fold", disable=None):
        for cell, figures in scores.items():
            results.setdefault(cell, []).append(figures)
    return results


def _score_fold(
    examples: Sequence[Example],
    fold: Fold,
    profile: Profile,
    triplets: Triplets | None,
    tops: Sequence[int],
    seed: int,
) -> dict[Cell, dict[str, float]]:
    """All embeddings are channels of one fit, and a cell is an SVM on some of them."""
    tested = [
        (examples[index].label, clip)
        for index in fold.test
        for clip in examples[index].features.clips(profile.pool_seconds)
    ]
    if not tested:
        return {}
    training = [examples[index] for index in fold.train]
    views = [CEPSTRA, PHONETIC] if tops else [CEPSTRA]
    segments = make_segments(training, views, folds=profile.svm.n_folds, seed=seed)
    forest = FlatForest(scene_channel(profile).embedding).fit(segments, seed)
    flat = _FlatChannel(name=FLAT_FOREST, view=CEPSTRA, kind="likelihoods", forest=forest)
    profile = replace(profile, channels=(scene_channel(profile), flat))
    for top in tops:
        assert triplets is not None
        speech = speech_channel(profile, triplets, top=top)
        profile = profile.with_channel(replace(speech, name=str(top), scene_forest=forest))
    fitted = FittedScenes(segments, profile, seed)

    pools = np.array([fitted.summary(clip) for _, clip in tested])
    truth = [label for label, _ in tested]
    votes = pools[:, fitted.columns[FLAT_FOREST]]
    answers: dict[Cell, np.ndarray] = {Cell(FLAT_FOREST, None, NO_SVM): votes.argmax(axis=1)}
    for cell, names in _cells(tops):
        svm = fitted.fit_svm(profile.with_svm(kernel=cell.kernel).svm, names=names)
        answers[cell] = svm.predict(pools)
    labels = np.array(fitted.labels)
    scored = {cell: classification(truth, labels[best].tolist()) for cell, best in answers.items()}
    return {cell: {name: figures[name] for name in MEASURES} for cell, figures in scored.items()}


def _cells(tops: Sequence[int]) -> Iterator[tuple[Cell, list[str]]]:
    """Each with the names of its channels."""
    for kernel in KERNELS:
        yield Cell(SCENE_LTE, None, kernel), [SCENE_LTE]
        yield Cell(FLAT_FOREST, None, kernel), [FLAT_FOREST]
        for top in tops:
            yield Cell(SPEECH_LTE, top, kernel), [str(top)]
    for top in tops:
        yield Cell(FUSION_LTE, top, "fusion"), [SCENE_LTE, str(top)]
