"""From a user's recordings to a model with their sounds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.inference.models import SoundModel
from edgeasc_export.bank import Bank
from edgeasc_export.datasets import Recording
from edgeasc_export.datasets.text import listed, spelling_key
from edgeasc_export.sounds.encoding import encode_recordings
from edgeasc_export.sounds.extension import add_sounds
from edgeasc_export.sounds.outcomes import Outcome
from edgeasc_export.sounds.passages import BACKGROUND
from edgeasc_export.sounds.recordings import cut_up, mixtures


class Trained(NamedTuple):
    model: SoundModel
    outcomes: dict[str, Outcome]
    problems: list[str]
    """A line for each recording that was left out."""


def respelt(recordings: Sequence[Recording], model: SoundModel) -> list[Recording]:
    """A folder `Running water` is the model's `running_water`, and not a second sound."""
    known = {spelling_key(label): label for label in (*model.labels, BACKGROUND)}
    return [replace(e, label=known.get(spelling_key(e.label), e.label)) for e in recordings]


def train_sounds(
    base: SoundModel, recordings: Sequence[Recording], bank: Bank, *, seed: int = 0
) -> Trained:
    """`base` with a sound for each label but `BACKGROUND`."""
    if not (wanted := {each.label for each in recordings} - {BACKGROUND}):
        raise EdgeascError("there is only background: add a folder or a label for a sound")
    readable, problems = encode_recordings(recordings, base.encoder)
    encoded = [each for each in readable if each.passage.sounding.any()]
    problems += [
        f"{each.recording} is silent"
        for each in readable
        if each.recording.label != BACKGROUND and not each.passage.sounding.any()
    ]
    by_label = cut_up(encoded)
    passages = [each.passage for own in by_label.values() for each in own]
    if unheard := sorted(x for x in wanted if not any(each.holds(x) for each in passages)):
        cause = problems[0] if problems else "its recordings are too faint"
        raise EdgeascError(f"there is nothing to learn {listed(unheard)} from: {cause}")
    passages += mixtures(by_label, base.encoder, np.random.default_rng(seed))
    return Trained(*add_sounds(base, passages, bank, seed=seed), problems)
