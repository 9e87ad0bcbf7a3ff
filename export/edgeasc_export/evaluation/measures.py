"""From clips and streams to figures, as plain values for JSON."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from edgeasc import __version__
from edgeasc.inference.models import UNKNOWN
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS
from edgeasc_export.datasets import Dataset
from edgeasc_export.evaluation.clips import ScoredClip
from edgeasc_export.evaluation.streams import StreamResults

FORMAT_VERSION = 1
HOPS_PER_HOUR = 3600 / HOP_SECONDS
CALIBRATION_BINS = 10
WORST_FILES, MOST_CONFUSED = 20, 10
MEASURES = ("accuracy", "balanced_accuracy", "precision", "f1")

type Figures = dict[str, Any]


def dataset_figures(dataset: Dataset, problems: list[str]) -> Figures:
    """What every evaluation says of its data."""
    return {
        "format_version": FORMAT_VERSION,
        "edgeasc": __version__,
        "layout": dataset.layout,
        "recordings": len(dataset),
        "notes": list(dataset.notes),
        "problems": dataset.problems + problems,
    }


def classification(truth: Sequence[str], answers: Sequence[str]) -> dict[Any, float]:
    """`MEASURES` by name, and each by (label, name).

    Precision and F1 also count the labels that are only ever wrong answers, so no error is hidden.
    """
    labels = sorted({*truth, *answers})
    precision, recall, f1, sizes = precision_recall_fscore_support(
        truth, answers, labels=labels, average=None, zero_division=0
    )
    accuracy = np.mean(np.array(truth) == np.array(answers))
    overall = (accuracy, recall[sizes > 0].mean(), precision.mean(), f1.mean())
    figures: dict[Any, float] = dict(zip(MEASURES, map(float, overall), strict=True))
    for name, values in {"precision": precision, "recall": recall, "f1": f1}.items():
        figures |= {(label, name): float(x) for label, x in zip(labels, values, strict=True)}
    for label in set(labels) - set(truth):
        del figures[label, "recall"]
    return figures


def deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation, if there is one."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def clip_figures(
    clips: list[ScoredClip], folds: dict[str, list[ScoredClip]], labels: list[str]
) -> Figures:
    """Each `value` is over all clips, and each `std` over the folds."""

    def score(some: list[ScoredClip]) -> dict[Any, float]:
        return classification([c.recording.label for c in some], [c.best for c in some])

    overall = score(clips)
    by_fold = {name: score(some) for name, some in folds.items() if some}

    def spread(key: Any) -> Figures:
        values = [fold[key] for fold in by_fold.values() if key in fold]
        return {"value": overall.get(key), "std": deviation(values)}

    truth = [clip.recording.label for clip in clips]
    sizes = Counter(truth)
    mistakes = Counter((c.recording.label, c.best) for c in clips if c.best != c.recording.label)
    return {
        **{name: spread(name) for name in MEASURES},
        "wrong_clips": mistakes.total(),
        "unknown_share": float(np.mean([clip.answer == UNKNOWN for clip in clips])),
        "folds": [
            {"name": name, "clips": len(folds[name]), **{key: fold[key] for key in MEASURES}}
            for name, fold in by_fold.items()
        ],
        "classes": {
            label: {"clips": sizes[label]}
            | {name: spread((label, name)) for name in ("precision", "recall", "f1")}
            for label in labels
            if (label, "f1") in overall
        },
        "confusion": confusion_matrix(truth, [c.best for c in clips], labels=labels).tolist(),
        "most_confused": [
            {"label": label, "taken_for": answer, "clips": count, "share": count / sizes[label]}
            for (label, answer), count in mistakes.most_common(MOST_CONFUSED)
        ],
        "calibration": calibration(clips),
        "worst_files": worst_files(clips),
    }


def calibration(clips: list[ScoredClip]) -> Figures:
    """The best score against how often it is right, in bins of equal width."""
    confidence = np.array([clip.scores[clip.best] for clip in clips])
    right = np.array([clip.best == clip.recording.label for clip in clips])
    places = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    bins = [
        {
            "clips": int(inside.sum()),
            "confidence": float(confidence[inside].mean()),
            "accuracy": float(right[inside].mean()),
        }
        for inside in places == np.unique(places)[:, None]
    ]
    gaps = sum(each["clips"] * abs(each["confidence"] - each["accuracy"]) for each in bins)
    return {"expected_error": gaps / len(clips), "bins": bins}


def worst_files(clips: list[ScoredClip]) -> list[Figures]:
    """Of the files with a wrong clip, those whose own label has the lowest mean score."""
    by_file = defaultdict(list)
    root = os.path.commonpath([clip.recording.path.parent for clip in clips])
    for clip in clips:
        by_file[clip.recording].append(clip)
    files: list[Figures] = []
    for recording, own in by_file.items():
        if wrong := Counter(clip.best for clip in own if clip.best != recording.label):
            score = np.mean([clip.scores.get(recording.label, 0) for clip in own])
            files.append(
                {
                    "path": str(recording.path.relative_to(root)),
                    "range": recording.range_text.strip(),
                    "label": recording.label,
                    "taken_for": wrong.most_common(1)[0][0],
                    "clips": len(own),
                    "wrong_clips": wrong.total(),
                    "own_score": float(score),
                }
            )
    return sorted(files, key=lambda each: each["own_score"])[:WORST_FILES]


def streaming_figures(clips: list[ScoredClip], streams: Sequence[StreamResults]) -> Figures:
    delays = [delay for each in streams for delay in each.delays]
    counts = sum((each.counts for each in streams), Counter[str]())

    def ratio(part: str, whole: str, scale: float = 1) -> float | None:
        return scale * counts[part] / counts[whole] if counts[whole] else None

    return {
        "right_share": ratio("right", "hops"),
        "settled_right_share": ratio("settled_right", "settled_hops"),
        "best_score_right_share": ratio("best_right", "hops"),
        "hours": counts["hops"] / HOPS_PER_HOUR,
        "seconds_between_cuts": ratio("hops", "stretches", HOP_SECONDS),
        "changes_per_hour": ratio("changes", "hops", HOPS_PER_HOUR),
        "accuracy_by_seconds": accuracy_by_seconds(clips),
        "cuts": counts["cuts"],
        "cuts_followed": len(delays),
        "median_delay_seconds": float(np.median(delays)) if delays else None,
        "p90_delay_seconds": float(np.percentile(delays, 90)) if delays else None,
        "steady_hours": counts["steady_hops"] / HOPS_PER_HOUR,
        "false_changes": counts["false_changes"],
        "false_changes_with_unknown": counts["unknown_changes"],
        "false_changes_per_hour": ratio("false_changes", "steady_hops", HOPS_PER_HOUR),
    }


def accuracy_by_seconds(clips: list[ScoredClip]) -> list[Figures]:
    """A clip that has ended keeps its last verdict, so that every point counts the same clips."""
    length = max(len(clip.best_was_right) for clip in clips)

    def curve(rows: list[list[bool]]) -> list[float]:
        return np.mean([row + row[-1:] * (length - len(row)) for row in rows], axis=0).tolist()

    best = curve([clip.best_was_right for clip in clips])
    answer = curve([clip.answer_was_right for clip in clips])
    return [
        {"seconds": SEGMENT_SECONDS + n * HOP_SECONDS, "best_score": best[n], "answer": answer[n]}
        for n in range(length)
    ]
