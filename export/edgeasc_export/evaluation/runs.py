"""The two kinds of evaluation: of a finished model, and of a recipe, fold by fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from tqdm import tqdm

import edgeasc
from edgeasc.errors import EdgeascError
from edgeasc.inference.models import UNKNOWN, SceneModel, Tree
from edgeasc_export.cache import cached
from edgeasc_export.datasets import Dataset, Fold, Recording, has_given_folds, leaks, make_folds
from edgeasc_export.datasets.text import spelling_key
from edgeasc_export.evaluation.changes import Changes, follow_changes
from edgeasc_export.evaluation.clips import Clip, Hearing, hear_clips
from edgeasc_export.evaluation.measures import Figures, clip_figures, streaming_figures
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.features import problems_of
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.training import fit_scenes, hear_for

FORMAT_VERSION = 1
# Fixed, so that the figures do not depend on the number of cores.
RECORDINGS_PER_JOB = 50
MAX_NAMED_LEAKS = 20


class Trial(NamedTuple):
    """One model on some recordings."""

    tree: Tree
    hearing: Hearing
    streams: list[Changes]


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
            f"the model knows {', '.join(model.labels)}, and the data has none of these labels: "
            "rename them, or leave --model out to cross-validate a recipe"
        )
    seconds = seconds or model.pool_seconds
    trial = _try(model, taught, seconds, seed)
    try:
        parts = make_folds(taught, count=folds, seed=seed)
    except EdgeascError:
        parts = []
    tested = {fold.name: {taught[index] for index in fold.test} for fold in parts}
    by_fold = {
        name: [clip for clip in trial.hearing.clips if clip.recording in members]
        for name, members in tested.items()
    }
    figures = _figures(dataset, {"model": trial}, by_fold, list(model.labels), seconds)
    if untaught := [each for each in dataset if not known[each.label]]:
        hearing = _joined(_run(_clip_jobs(model, untaught, seconds)))
        unknown = [clip.answer == UNKNOWN for clip in hearing.clips]
        figures["problems"] += hearing.problems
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
    heard = hear_for(dataset, profile, cache)

    def attempt(fold: Fold) -> Trial:
        model = export_model(fit_scenes([heard[index] for index in fold.train], profile, seed=seed))
        return _try(model, [dataset[index] for index in fold.test], seconds, seed)

    key = joblib.hash((heard, profile, seconds, seed))
    trials = {
        fold.name: cached(cache, (key, fold), partial(attempt, fold))
        for fold in tqdm(parts, desc="Folds", unit="fold", disable=None)
    }
    by_fold = {name: trial.hearing.clips for name, trial in trials.items()}
    figures = _figures(dataset, trials, by_fold, dataset.labels, seconds)
    figures["problems"] = list(dict.fromkeys(figures["problems"] + problems_of(heard)))
    figures["leaks"] = leaks(dataset, parts)
    figures["notes"] += fold_notes(dataset, parts)
    return figures


def learnable_folds(dataset: Dataset, *, count: int, seed: int) -> list[Fold]:
    """Refused before any work, if one of them has only one label to train on."""
    folds = make_folds(dataset, count=count, seed=seed)
    for fold in folds:
        if len(labels := {dataset[index].label for index in fold.train}) < 2:
            raise EdgeascError(
                f"fold {fold.name} would train on {labels.pop()} alone: "
                "two labels or more need recordings in two groups and folds each"
            )
    return folds


def fold_notes(dataset: Dataset, folds: Sequence[Fold]) -> list[str]:
    """What makes cross-validated figures too high or too low."""
    notes = []
    if leaked := list(leaks(dataset, folds)):
        more = " and more" if leaked[MAX_NAMED_LEAKS:] else ""
        notes.append(
            f"the given folds leak: they train and test on the same {len(leaked)} group(s): "
            f"{', '.join(leaked[:MAX_NAMED_LEAKS])}{more}"
        )
    for fold in folds:
        tested, trained = ({dataset[i].label for i in side} for side in (fold.test, fold.train))
        if unseen := sorted(tested - trained):
            notes.append(
                f"fold {fold.name} tests {', '.join(unseen)} with nothing to learn it from: "
                "add recordings of other groups"
            )
    return notes


def _parts(recordings: Sequence[Recording], seed: int, least: int = 1) -> list[list[Recording]]:
    """Shuffled, so that each has a mix of labels."""
    order = np.random.default_rng(seed).permutation(len(recordings))
    parts = np.array_split(order, max(-(-len(order) // RECORDINGS_PER_JOB), least))
    return [[recordings[index] for index in part] for part in parts if len(part)]


def _try(model: SceneModel, recordings: Sequence[Recording], seconds: float, seed: int) -> Trial:
    streams = [joblib.delayed(follow_changes)(model, p, seed) for p in _parts(recordings, seed)]
    results = _run(streams + _clip_jobs(model, recordings, seconds))
    return Trial(model.tree, _joined(results[len(streams) :]), results[: len(streams)])


def _clip_jobs(model: SceneModel, recordings: Sequence[Recording], seconds: float) -> list:
    """Unlike a stream, clips can be shared out among any number of cores."""
    parts = _parts(recordings, 0, joblib.effective_n_jobs(None))
    return [joblib.delayed(hear_clips)(model, part, seconds) for part in parts]


def _run(jobs: list) -> list:
    results = joblib.Parallel(return_as="generator")(jobs)
    return list(tqdm(results, "Scoring", len(jobs), leave=False, unit="job", disable=None))


def _joined(hearings: Sequence[Hearing]) -> Hearing:
    return Hearing(
        [clip for each in hearings for clip in each.clips],
        sum(each.silent_clips for each in hearings),
        sorted({problem for each in hearings for problem in each.problems}),
    )


def _figures(
    dataset: Dataset,
    trials: dict[str, Trial],
    by_fold: dict[str, list[Clip]],
    labels: list[str],
    seconds: float,
) -> Figures:
    clips, silent_clips, problems = _joined([trial.hearing for trial in trials.values()])
    if not clips:
        cause = problems[0] if problems else "every clip is silent"
        raise EdgeascError(f"there is nothing to score: {cause}")
    return {
        "format_version": FORMAT_VERSION,
        "edgeasc": edgeasc.__version__,
        "layout": dataset.layout,
        "recordings": len(dataset),
        "given_folds": has_given_folds(dataset),
        "clip_seconds": seconds,
        "clips": len(clips),
        "silent_clips": silent_clips,
        "labels": labels,
        **clip_figures(clips, by_fold, labels),
        "streaming": streaming_figures(
            clips, [each for t in trials.values() for each in t.streams]
        ),
        "trees": {name: trial.tree for name, trial in trials.items()},
        "untaught": None,
        "leaks": {},
        "notes": list(dataset.notes),
        "problems": dataset.problems + problems,
    }
