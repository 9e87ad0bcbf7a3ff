"""From a user's recordings to marked passages: as they are, and mixed in rooms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc.inference.models import Encoder
from edgeasc.timing import HOP_SECONDS
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.features import Example, View, extract_examples
from edgeasc_export.sounds.lessons import MIXED, pieces
from edgeasc_export.sounds.marking import floor_db, mark_example, segment_db
from edgeasc_export.sounds.mixing import HOP, RATE, excerpt, hear, overlay
from edgeasc_export.sounds.passages import BACKGROUND, UNSURE, Passage, throughout
from edgeasc_export.sounds.scoring import overlapping_labels

MIXED_HOPS_PER_LABEL, MOST_MIXTURES_PER_LABEL = 800, 60
# What may lie beside a piece: its chance, and the range of its loudness in dB.
MUSIC, OWN_BACKGROUND, HISS = (0.3, (-12, 2)), (0.6, (-20, 0)), (0.7, (-45, -15))


class Piece(NamedTuple):
    recording: Recording
    """Its range is the piece's."""
    passage: Passage


def read_pieces(recordings: Sequence[Recording], encoder: Encoder) -> tuple[list[Piece], list[str]]:
    """The pieces of all recordings, and a line for each recording that was left out."""
    view = View(features=encoder)
    examples = extract_examples(recordings, [view])
    problems = [problem for each in examples if (problem := _problem(each))]
    heard = [each for each in examples if not _problem(each)]
    groups = defaultdict(set)
    for each in heard:
        groups[each.label].add(each.group)
    quiet = [_levels(e)[e.features.sounding] for e in heard if e.label == BACKGROUND]
    room_db = floor_db(np.concatenate([[], *quiet]))

    found = []
    overlaps = overlapping_labels(recordings)
    for recording, example, labels in zip(recordings, examples, overlaps, strict=True):
        if _problem(example) or not example.features.sounding.any():
            continue
        embedding, sounding = example.features[view], example.features.sounding
        marks = {label: throughout(UNSURE, len(sounding)) for label in labels}
        if example.label != BACKGROUND:
            marks[example.label] = mark_example(embedding, sounding, _levels(example), room_db)
        whole = Passage(embedding, sounding, example.group, marks)
        for first, passage in pieces(whole, only_group=len(groups[example.label]) == 1):
            start = (recording.start or 0) + first * HOP_SECONDS
            end = start + len(passage) * HOP_SECONDS
            found.append(Piece(replace(recording, start=start, end=end), passage))
    return found, problems


def _levels(example: Example) -> Floats:
    return segment_db(example.features.power)


def _problem(example: Example) -> str | None:
    if example.problem or example.features.sounding.any() or example.label == BACKGROUND:
        return example.problem
    cause = "is silent" if len(example.features) > 1 else "is shorter than half a second"
    return f"{example.source} {cause}"


def mixtures(pieces: Sequence[Piece], encoder: Encoder, rng: Generator) -> Iterator[Passage]:
    """Each label's pieces in other rooms, under music and the user's background.

    Talk is added later, as embeddings, for the package holds no recordings of it.
    """
    by_label = defaultdict(list)
    for each in pieces:
        label = each.recording.label
        if label == BACKGROUND or each.passage.holds(label):
            by_label[label].append(each)
    installation = augment.Installation(room_chance=0.5)
    for own in by_label.values():
        count = MIXED_HOPS_PER_LABEL / np.mean([len(each.passage) for each in own])
        for index in np.resize(rng.permutation(len(own)), int(min(count, MOST_MIXTURES_PER_LABEL))):
            recording, passage = own[index]
            length = len(passage) * HOP
            layers = [(np.resize(recording.read(RATE), length), 0.0)]
            layers += _company(length, by_label.get(BACKGROUND, []), rng)
            heard = installation(overlay(layers, rng), RATE, rng)
            yield hear(encoder, heard, group=passage.group, marks=passage.marks, kind=MIXED)


def _company(
    length: int, background: Sequence[Piece], rng: Generator
) -> Iterator[tuple[Floats, float]]:
    def own(length: int, rng: Generator) -> Floats:
        recording, _ = background[rng.integers(len(background))]
        return excerpt(recording.read(RATE), length, rng, loop=True)

    sources = [(augment.music, MUSIC), (augment.hiss, HISS)]
    for make, (chance, loudness) in [*sources, (own, OWN_BACKGROUND)] if background else sources:
        if rng.random() < chance:
            yield make(length, rng), rng.uniform(*loudness)
