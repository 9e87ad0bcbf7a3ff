"""The two kinds of evaluation: of a finished model, and of a recipe, fold by fold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from tqdm import tqdm

from edgeasc.errors import EdgeascError
from edgeasc.inference.models import UNKNOWN, SceneModel, Tree
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Dataset, Fold, Recording, has_given_folds, leaks, make_folds
from edgeasc_export.datasets.folds import fold_notes, learnable_folds
from edgeasc_export.datasets.text import listed, spelling_key
from edgeasc_export.evaluation.clips import ClipResults, ScoredClip, score_clips
from edgeasc_export.evaluation.measures import (
    Figures,
    clip_figures,
    dataset_figures,
    streaming_figures,
)
from edgeasc_export.evaluation.streams import StreamResults, score_stream
from edgeasc_export.features import problems_of
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.training import fit_scenes, hear_for

# Fixed, so that the figures do not depend on the number of cores.
RECORDINGS_PER_STREAM, RECORDINGS_PER_RUN = 50, 10


class ModelResults(NamedTuple):
    """One model on some recordings."""

    tree: Tree
    clips: ClipResults
    streams: list[StreamResults]


def evaluate_model(
    model: SceneModel,
    dataset: Dataset,
    *,
    seconds: float | None = None,
    folds: int = 5,
    seed: int = 0,
) -> Figures:
    """Score every recording once. Folds only give the spread."""
    spelling = {spelling_key(label): label for label in model.labels}
    known = {label: spelling.get(spelling_key(label)) for label in dataset.labels}
    taught = [replace(each, label=label) for each in dataset if (label := known[each.label])]
    if not taught:
        raise EdgeascError(
            f"the model knows {listed(model.labels)}, and the data has none of these labels: "
            "rename them, or leave --model out to cross-validate a recipe"
        )
    seconds = seconds or model.pool_seconds
    scored = _score(model, taught, seconds, seed)
    try:
        parts = make_folds(taught, count=folds, seed=seed)
    except EdgeascError:
        parts = []
    tested = {fold.name: {taught[index] for index in fold.test} for fold in parts}
    by_fold = {
        name: [clip for clip in scored.clips.clips if clip.recording in members]
        for name, members in tested.items()
    }
    figures = _figures(dataset, {"model": scored}, by_fold, list(model.labels), seconds)
    if untaught := [each for each in dataset if not known[each.label]]:
        results = _joined(_run(_clip_jobs(model, untaught, seconds)))
        unknown = [clip.answer == UNKNOWN for clip in results.clips]
        figures["problems"] += results.problems
        figures["untaught"] = {
            "labels": sorted({each.label for each in untaught}),
            "clips": len(unknown),
            "unknown_share": float(np.mean(unknown)) if unknown else None,
        }
    return figures


def evaluate_recipe(
    profile: Profile,
    dataset: Dataset,
    *,
    seconds: float | None = None,
    folds: int = 5,
    seed: int = 0,
    cache: Path | None = None,
) -> Figures:
    """Train, export and score a model for each fold. Finished folds are kept in `cache`."""
    seconds = seconds or profile.pool_seconds
    parts = learnable_folds(dataset, count=folds, seed=seed)
    examples = hear_for(dataset, profile, cache)

    def attempt(fold: Fold) -> ModelResults:
        model = export_model(
            fit_scenes([examples[index] for index in fold.train], profile, seed=seed)
        )
        return _score(model, [dataset[index] for index in fold.test], seconds, seed)

    key = joblib.hash((examples, profile, seconds, seed))
    by_model = {
        fold.name: cached(cache, (key, fold), partial(attempt, fold))
        for fold in tqdm(parts, desc="Folds", unit="fold", disable=None)
    }
    by_fold = {name: scored.clips.clips for name, scored in by_model.items()}
    figures = _figures(dataset, by_model, by_fold, dataset.labels, seconds)
    figures["problems"] = list(dict.fromkeys(figures["problems"] + problems_of(examples)))
    figures["leaks"] = leaks(dataset, parts)
    figures["notes"] += fold_notes(dataset, parts)
    return figures


def _score(
    model: SceneModel, recordings: Sequence[Recording], seconds: float, seed: int
) -> ModelResults:
    streams = [joblib.delayed(score_stream)(model, s, seed) for s in _streams(recordings, seed)]
    results = _run(streams + _clip_jobs(model, recordings, seconds))
    return ModelResults(model.tree, _joined(results[len(streams) :]), results[: len(streams)])


def _streams(recordings: Sequence[Recording], seed: int) -> list[list[Recording]]:
    """Each has a mix of labels, and enough of each for short recordings to make a stretch."""
    random, by_label = np.random.default_rng(seed), defaultdict(list)
    for index in random.permutation(len(recordings)):
        by_label[recordings[index].label].append(recordings[index])
    runs = [run for own in by_label.values() for run in _chunks(own, RECORDINGS_PER_RUN)]
    shuffled = [each for index in random.permutation(len(runs)) for each in runs[index]]
    return _chunks(shuffled, RECORDINGS_PER_STREAM)


def _chunks(recordings: Sequence[Recording], size: int) -> list[list[Recording]]:
    return [list(recordings[start : start + size]) for start in range(0, len(recordings), size)]


def _clip_jobs(model: SceneModel, recordings: Sequence[Recording], seconds: float) -> list:
    """Unlike a stream, clips can be shared out among any number of cores."""
    size = min(-(-len(recordings) // joblib.effective_n_jobs(None)), RECORDINGS_PER_STREAM)
    return [joblib.delayed(score_clips)(model, part, seconds) for part in _chunks(recordings, size)]


def _run(jobs: list) -> list:
    results = joblib.Parallel(return_as="generator")(jobs)
    return list(tqdm(results, "Scoring", len(jobs), leave=False, unit="job", disable=None))


def _joined(parts: Sequence[ClipResults]) -> ClipResults:
    return ClipResults(
        [clip for each in parts for clip in each.clips],
        sum(each.silent_clips for each in parts),
        sorted({problem for each in parts for problem in each.problems}),
    )


def _figures(
    dataset: Dataset,
    by_model: dict[str, ModelResults],
    by_fold: dict[str, list[ScoredClip]],
    labels: list[str],
    seconds: float,
) -> Figures:
    clips, silent_clips, problems = _joined([scored.clips for scored in by_model.values()])
    if not clips:
        cause = problems[0] if problems else "every clip is silent"
        raise EdgeascError(f"there is nothing to score: {cause}")
    return {
        **dataset_figures(dataset, problems),
        "given_folds": has_given_folds(dataset),
        "clip_seconds": seconds,
        "clips": len(clips),
        "silent_clips": silent_clips,
        "labels": labels,
        **clip_figures(clips, by_fold, labels),
        "streaming": streaming_figures(
            clips, [each for t in by_model.values() for each in t.streams]
        ),
        "trees": {name: scored.tree for name, scored in by_model.items()},
        "untaught": None,
        "leaks": {},
    }
