"""A user's labelled passages beside the bank's, dealt into folds to fit and to test detectors."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from edgeasc.arrays import Floats
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.sounds.detectors import BANK_HOPS, OWN_HOPS, fit_detector
from edgeasc_export.sounds.passages import ABSENT, BACKGROUND, PRESENT, Flags, Passage, stack

FOLDS = 3
PIECE_HOPS = 10 * HOPS_PER_SECOND
# The kinds of a user's passages. The last two are always learnt from, and never tested.
OWN_KINDS = RECORDED, MIXED, ROOM, CORRECTION = "recorded", "mixed", "room", "correction"
ALWAYS_LEARNT = -1
# The bank's kinds that a sound must be detected through.
COVERS = ("talk", "music", "television")


def pieces(passages: Sequence[Passage]) -> list[tuple[int, int, Passage]]:
    """One label's passages in pieces of up to 10 s, each after its passage's index and first hop.

    If they are all of one group, each third of the pieces becomes a group, to have some to test on.
    """
    cut = []
    for index, passage in enumerate(passages):
        edges = np.linspace(0, len(passage), ceil(len(passage) / PIECE_HOPS) + 1).astype(int)
        cut += [(index, a, passage.cut(a, b)) for a, b in pairwise(edges.tolist())]
    parts = FOLDS if len({each.group for each in passages}) == 1 else 1
    return [
        (index, first, replace(x, group=f"{x.group} {parts * n // len(cut) or ''}", kind=RECORDED))
        for n, (index, first, x) in enumerate(cut)
    ]


class TrainingSet:
    """Passages of any kind, from which a detector is fitted for each of `labels`."""

    def __init__(self, passages: Sequence[Passage], labels: Sequence[str], seed: int) -> None:
        self.passages, self.labels = passages, labels
        self.folds = np.full(len(passages), ALWAYS_LEARNT)
        kinds = np.array([each.kind for each in passages])
        own, tested = np.isin(kinds, OWN_KINDS), np.isin(kinds, (RECORDED, MIXED))
        for members in (np.flatnonzero(each).tolist() for each in (tested, ~own)):
            held = [next(filter(passages[index].holds, labels), BACKGROUND) for index in members]
            groups = [passages[index].group for index in members]
            self.folds[members] = deal_folds(held, groups, FOLDS, np.random.RandomState(seed))
        self._embedding, self._marks = stack(passages, labels)
        hops = [np.count_nonzero(each.sounding) for each in passages]
        self._hop_folds = np.repeat(self.folds, hops)
        self._own = [np.repeat(kinds == kind, hops) for kind in OWN_KINDS]
        self._banked = np.repeat(~own, hops)
        self._covers = np.repeat(np.isin(kinds, COVERS), hops)
        group_of = np.repeat(np.unique([e.group for e in passages], return_inverse=True)[1], hops)
        self._group_sizes = np.bincount(group_of)[group_of]

    def can_test(self, label: str) -> bool:
        """Whether each of its examples has another to be learnt from."""
        return len(set(self.folds[[each.holds(label) for each in self.passages]])) > 1

    def fit(self, label: str, rng: Generator, held_out: int | None = None) -> LogisticRegression:
        marks, learnt = self._marks[:, self.labels.index(label)], self._hop_folds != held_out
        present, absent = marks == PRESENT, (marks == ABSENT) & learnt
        return fit_detector(
            self._draw(present & learnt if (present & learnt).any() else present, OWN_HOPS, rng),
            [self._draw(absent & each, 2 * OWN_HOPS, rng) for each in self._own],
            self._draw(absent & self._banked, BANK_HOPS, rng),
            self._draw(learnt & self._covers, 2 * OWN_HOPS, rng),
            rng,
        )

    def _draw(self, among: Flags, count: int, rng: Generator) -> Floats:
        """At most `count` hops. Those of a short example are likelier than those of a long one."""
        hops = np.flatnonzero(among)
        keys = rng.exponential(np.sqrt(self._group_sizes[hops]))
        return self._embedding[hops[np.argsort(keys)[:count]]]

    def held_out(self, label: str, rng: Generator) -> Floats:
        """Each hop's probability, by a detector that was fitted without its fold, if it has one."""
        sounding = np.concatenate([each.sounding for each in self.passages])
        detected = np.zeros(len(self._embedding), np.float32)
        for fold in range(FOLDS):
            tested = np.isin(self._hop_folds, (fold, ALWAYS_LEARNT))
            detected[tested] = self.fit(label, rng, fold).predict_proba(self._embedding[tested])[
                :, 1
            ]
        probabilities = np.zeros(len(sounding), np.float32)
        probabilities[sounding] = detected
        return probabilities
