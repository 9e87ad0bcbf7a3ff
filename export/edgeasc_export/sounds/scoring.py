"""How well a sound model does on recordings that are each labelled as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.models import SoundModel
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.datasets import Recording
from edgeasc_export.sounds.encoding import encode_recordings
from edgeasc_export.sounds.passages import PRESENT, Flags, Passage, run_lengths, throughout
from edgeasc_export.sounds.tuning import switch

HOPS_PER_HOUR = 3600 * HOPS_PER_SECOND


@dataclass(frozen=True)
class SoundScore:
    """One sound's results. A figure is None where the clips cannot give it."""

    label: str
    clips: int
    """How many hold the sound."""
    average_precision: float | None
    """Of the clips, ranked by their highest score."""
    precision: float | None
    """The share of the clips that turned it on which hold it."""
    recall: float | None
    false_alerts: int
    """How often it came on in the clips without it."""
    false_alerts_per_hour: float | None


def answers(model: SoundModel, passages: Sequence[Passage]) -> list[tuple[Floats, Flags]]:
    """Each passage's scores, and what is on, as the engine gives them: (hops, sounds)."""
    probabilities = [
        model.graph.run(each.embedding)[0] * each.sounding[:, None] for each in passages
    ]
    return switch(model.sounds, probabilities)


def score_passages(model: SoundModel, passages: Sequence[Passage]) -> list[SoundScore]:
    """A passage that is unsure of a sound counts neither for it nor against."""
    results = answers(model, passages)
    peaks = np.array([scores.max(axis=0) for scores, _ in results])
    lengths = np.array([len(each) for each in passages])
    sound_scores = []
    for column, label in enumerate(model.labels):
        holds = np.array([each.holds(label) for each in passages])
        lacks = np.array([each.lacks(label) for each in passages])
        alerts = np.array([len(run_lengths(on[:, column])) for _, on in results])
        hits, false_alerts = int(np.count_nonzero(alerts[holds])), int(alerts[lacks].sum())
        ranked = holds[holds | lacks], peaks[holds | lacks, column]
        sound_scores.append(
            SoundScore(
                label,
                int(holds.sum()),
                float(average_precision_score(*ranked)) if holds.any() and lacks.any() else None,
                _ratio(hits, (alerts[holds | lacks] > 0).sum()) if holds.any() else None,
                _ratio(hits, holds.sum()),
                false_alerts,
                _ratio(false_alerts * HOPS_PER_HOUR, lengths[lacks].sum()),
            )
        )
    return sound_scores


def score_recordings(
    model: SoundModel, recordings: Sequence[Recording], cache: Path | None = None
) -> tuple[list[SoundScore], list[str]]:
    """Each of the model's sounds' results, and a line for each recording that was left out.

    Any other label counts as background.
    """
    encoded, problems = encode_recordings(recordings, model.encoder, cache)
    if not encoded:
        raise EdgeascError(f"no recording can be scored: {problems[0]}")
    passages = []
    for each in encoded:
        own = {each.recording.label: throughout(PRESENT, len(each.passage))}
        passages.append(replace(each.passage, marks={**each.passage.marks, **own}))
    return score_passages(model, passages), problems


def mean_of(scores: Sequence[SoundScore], figure: str) -> float | None:
    """Over the sounds that have that figure."""
    values = [value for each in scores if (value := getattr(each, figure)) is not None]
    return _ratio(sum(values), len(values))


def score_rows(scores: Sequence[SoundScore]) -> list[list[str]]:
    """A heading, then a row for each sound."""

    def text(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    rows = [["sound", "clips", "average precision", "precision", "recall", "false alerts an hour"]]
    rows += [
        [
            each.label,
            str(each.clips),
            text(each.average_precision, ".2f"),
            text(each.precision, ".0%"),
            text(each.recall, ".0%"),
            text(each.false_alerts_per_hour, ".1f"),
        ]
        for each in scores
    ]
    return rows


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
