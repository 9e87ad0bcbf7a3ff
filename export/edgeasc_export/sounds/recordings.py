"""From a user's recordings to marked passages: as they are, and mixed in rooms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc.inference.models import Encoder
from edgeasc_export import augment
from edgeasc_export.sounds.encoding import EncodedRecording
from edgeasc_export.sounds.marking import floor_db, mark_example
from edgeasc_export.sounds.mixing import HOP, RATE, encode, excerpt, overlay
from edgeasc_export.sounds.passages import BACKGROUND, Passage
from edgeasc_export.sounds.training_set import MIXED, pieces

MIXED_HOPS_PER_LABEL, MOST_MIXTURES_PER_LABEL = 800, 60
# What may lie beside a piece: its chance, and the range of its loudness in dB.
MUSIC, OWN_BACKGROUND, HISS = (0.3, (-12, 2)), (0.6, (-20, 0)), (0.7, (-45, -15))


class RecordingPiece(NamedTuple):
    source: EncodedRecording
    first: int
    passage: Passage

    def read(self) -> Floats:
        return self.source.read(self.first, len(self.passage))


def cut_up(encoded: Sequence[EncodedRecording]) -> dict[str, list[RecordingPiece]]:
    """Each label's pieces, marked where its sound is."""
    by_label = defaultdict(list)
    for each in encoded:
        by_label[each.recording.label].append(each)
    quiet = [each.level_db[each.passage.sounding] for each in by_label.get(BACKGROUND, [])]
    room_db = floor_db(np.concatenate([[], *quiet]))
    return {
        label: [
            RecordingPiece(own[index], first, passage)
            for index, first, passage in pieces([_marked(each, room_db) for each in own])
        ]
        for label, own in by_label.items()
    }


def _marked(encoded: EncodedRecording, room_db: float | None) -> Passage:
    passage, label = encoded.passage, encoded.recording.label
    if label == BACKGROUND:
        return passage
    marks = mark_example(passage.embedding, passage.sounding, encoded.level_db, room_db)
    return replace(passage, marks={**passage.marks, label: marks})


def mixtures(
    by_label: dict[str, list[RecordingPiece]], encoder: Encoder, rng: Generator
) -> Iterator[Passage]:
    """Each label's pieces in other rooms, under music and the user's background.

    Talk is added later, as embeddings, for the package holds no recordings of it.
    """
    installation = augment.Installation(room_chance=0.5)
    for label, all_pieces in by_label.items():
        own = [each for each in all_pieces if label == BACKGROUND or each.passage.holds(label)]
        count = MIXED_HOPS_PER_LABEL / np.mean([len(each.passage) for each in own])
        order = np.resize(rng.permutation(len(own)), int(min(count, MOST_MIXTURES_PER_LABEL)))
        for piece in (own[index] for index in order.tolist()):
            samples = np.roll(piece.read(), rng.integers(-HOP // 2, HOP // 2))
            company = _company(len(samples), by_label.get(BACKGROUND, []), rng)
            altered = installation(overlay([(samples, 0.0), *company], rng), RATE, rng)
            yield encode(
                encoder, altered, group=piece.passage.group, marks=piece.passage.marks, kind=MIXED
            )


def _company(
    length: int, background: Sequence[RecordingPiece], rng: Generator
) -> Iterator[tuple[Floats, float]]:
    def own(length: int, rng: Generator) -> Floats:
        return excerpt(
            background[int(rng.integers(len(background)))].read(), length, rng, loop=True
        )

    sources = [(augment.music, MUSIC), (augment.hiss, HISS)]
    for make, (chance, loudness) in [*sources, (own, OWN_BACKGROUND)] if background else sources:
        if rng.random() < chance:
            yield make(length, rng), rng.uniform(*loudness)
