"""What a user should know about their recordings, and what to record next."""

import shlex
from collections.abc import Sequence

import numpy as np

from edgeasc.inference.models import SILENCE
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.datasets.text import MOST_NAMED, listed
from edgeasc_export.features import Example
from edgeasc_export.scenes.segments import MIN_SECONDS, lack_of, sounding_seconds
from edgeasc_export.scenes.training import FittedScenes

ENOUGH_SECONDS = 60
CONFUSED_SHARE = 0.15


def _record(label: str) -> str:
    return f"edgeasc record {shlex.quote(label)} --into DIR"


def audio_advice(examples: Sequence[Example]) -> list[str]:
    """About what was left out, and labels with too little sound."""
    seconds = sounding_seconds(examples)
    kept = [label for label in seconds if seconds[label] >= MIN_SECONDS]
    lines = []
    for label in (label for label in seconds if label not in kept):
        if label.casefold() == SILENCE:
            lines.append(f"{label} is left out: every model knows silence without being taught.")
        else:
            lines.append(f"{label} is left out: its audio is {lack_of(label, examples)}.")
    empty = [each for each in examples if each.label in kept and not each.features.sounding.any()]
    if silent := [each.source for each in empty if len(each.features)]:
        lines.append(f"Left out as silent: {listed(silent)}.")
    if brief := [each.source for each in empty if not len(each.features)]:
        lines.append(f"Left out as shorter than {1 / HOPS_PER_SECOND:g} s: {listed(brief)}.")
    if short := sorted((n for n in kept if seconds[n] < ENOUGH_SECONDS), key=seconds.__getitem__):
        names = listed([f"{label} ({seconds[label]:.0f} s)" for label in short])
        lines.append(
            f"Too little sound for {names}. Record two minutes of each: {_record(short[0])}"
        )
    return lines


def fit_advice(fitted: FittedScenes) -> list[str]:
    """About a figure that flatters, and labels that are taken for each other or for none."""
    lines = []
    if lone := fitted.segments.split_by_time:
        lines.append(
            f"The figure is optimistic: with a single recording or group for {listed(lone)}, "
            "folds are stretches of the same audio. Record each again on another day."
        )
    shares, unknown = fitted.answer_shares[:, :-1].copy(), fitted.answer_shares[:, -1]
    np.fill_diagonal(shares, 0)
    worse_way = (shares > shares.T) | np.triu(shares == shares.T)
    pairs = np.argwhere(worse_way & (shares >= CONFUSED_SHARE)).tolist()
    for true, answer in sorted(pairs, key=lambda pair: -shares[*pair])[:MOST_NAMED]:
        lines.append(
            f"{fitted.labels[true]} is confused with {fitted.labels[answer]} in "
            f"{shares[true, answer]:.0%} of its clips. Record more of both, or merge them."
        )
    if varied := [
        f"{label} ({share:.0%})"
        for label, share in zip(fitted.labels, unknown, strict=True)
        if share >= CONFUSED_SHARE
    ]:
        lines.append(f"Often unknown: {listed(varied)}. Its recordings differ, so record more.")
    return lines
