"""Teaching sounds from named stretches, with the rest of their hours as the room."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgeasc.inference.models import SoundModel
from edgeasc_export.bank import Bank
from edgeasc_export.sounds.extension import Mistake, add_sounds
from edgeasc_export.sounds.marking import NEAR_ROOM_DB, floor_db, is_like, mark_example, segment_db
from edgeasc_export.sounds.outcomes import Outcome
from edgeasc_export.sounds.passages import ABSENT, BACKGROUND, PRESENT, UNSURE, Passage
from edgeasc_export.sounds.training_set import ROOM, pieces
from edgeasc_export.teaching.examples import NamedStretch

MOST_ROOM_HOPS = 2_400


def teach_sounds(
    base: SoundModel,
    stretches: Sequence[NamedStretch],
    bank: Bank,
    progress: Callable[[float, str], None] = lambda share, label: None,
) -> tuple[SoundModel, dict[str, dict[str, Any]], list[str]]:
    """The model, a report on each taught label, and notes for the user."""
    mistakes: list[Mistake] = [
        (each.wrong, each.embedding) for each in stretches if each.wrong or each.label == BACKGROUND
    ]
    # "That was not the dog" says nothing of the other sounds.
    named = [each for each in stretches if each.label != BACKGROUND or not each.wrong]
    wholes = [_marked(each, str(number)) for number, each in enumerate(named)]
    by_label = defaultdict(list)
    for each, whole in zip(named, wholes, strict=True):
        by_label[each.label].append(whole)
    passages = [piece for own in by_label.values() for *_, piece in pieces(own)]
    if any(len(each.room_embedding) for each in named):
        passages.append(_room(named, wholes))
    model, outcomes = add_sounds(base, passages, bank, mistakes=mistakes, progress=progress)
    notes = [
        f"{label} has one example, so its accuracy is from other parts of that: add a second one."
        for label, each in outcomes.items()
        if len(by_label[label]) == 1 and each.recall is not None
    ]
    return model, {label: _report(each) for label, each in outcomes.items()}, notes


def _marked(stretch: NamedStretch, group: str) -> Passage:
    sounding = np.ones(len(stretch.embedding), bool)
    marks = {}
    if stretch.label != BACKGROUND:
        level_db = segment_db(10 ** (stretch.level_dbfs / 10))
        room_db = floor_db(stretch.room_level_dbfs)
        marks[stretch.label] = mark_example(stretch.embedding, sounding, level_db, room_db)
    return Passage(stretch.embedding, sounding, group, marks)


def _room(stretches: Sequence[NamedStretch], wholes: Sequence[Passage]) -> Passage:
    """A sound may be in it, unnamed: only hops that are quieter and unlike it count against it."""
    embedding = np.concatenate([each.room_embedding for each in stretches])
    level_db = np.concatenate([each.room_level_dbfs for each in stretches])
    step = len(embedding) // MOST_ROOM_HOPS + 1
    embedding, level_db = embedding[::step], level_db[::step]
    marks = {}
    for label in {each.label for each in stretches} - {BACKGROUND}:
        own = [
            (each, whole.marks[label] == PRESENT)
            for each, whole in zip(stretches, wholes, strict=True)
            if each.label == label
        ]
        faintest = np.quantile(np.concatenate([each.level_dbfs[at] for each, at in own]), 0.1)
        alike = is_like(embedding, np.concatenate([each.embedding[at] for each, at in own]))
        doubtful = alike | (level_db > faintest - NEAR_ROOM_DB)
        marks[label] = np.where(doubtful, UNSURE, ABSENT).astype(np.int8)
    return Passage(embedding, np.ones(len(embedding), bool), ROOM, marks, ROOM)


def _report(outcome: Outcome) -> dict[str, Any]:
    hours = outcome.in_own.seconds / 3600
    return {
        "accuracy": outcome.recall,
        "confused_with": outcome.confused_with,
        "false_alerts_per_hour": outcome.in_own.starts / hours if hours else None,
    }
