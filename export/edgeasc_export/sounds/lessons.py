"""A user's labelled passages beside the bank's, dealt into folds to fit and to test detectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from edgeasc.arrays import Floats
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.sounds.detectors import fit_detector
from edgeasc_export.sounds.passages import ABSENT, BACKGROUND, PRESENT, Passage, stack

FOLDS = 3
PIECE_HOPS = 10 * HOPS_PER_SECOND
# The kinds of a user's passages. The last two are always learnt from, and never tested.
OWN_KINDS = RECORDED, MIXED, ROOM, CORRECTION = "recorded", "mixed", "room", "correction"
ALWAYS_LEARNT = -1
# The bank's kinds that a sound must be heard through.
COVERS = ("talk", "music", "television")


def pieces(passage: Passage, *, only_group: bool) -> list[tuple[int, Passage]]:
    """A recording in pieces of up to 10 s, each with its first hop.

    Where its label has no other group to be tested on, each third of it becomes one.
    """
    count = -(-len(passage) // PIECE_HOPS)
    edges = np.linspace(0, len(passage), count + 1).astype(int).tolist()
    cut = []
    for index in range(count):
        third = f" ({FOLDS * index // count + 1})" if only_group else ""
        piece = passage.cut(edges[index], edges[index + 1])
        cut.append((edges[index], replace(piece, group=passage.group + third, kind=RECORDED)))
    return cut


class Lessons:
    """Passages of any kind, from which a detector is fitted for each of `labels`."""

    def __init__(self, passages: Sequence[Passage], labels: Sequence[str], seed: int) -> None:
        self.passages, self.labels = passages, labels
        self.folds = np.full(len(passages), ALWAYS_LEARNT)
        kinds = np.array([each.kind for each in passages])
        own, tested = np.isin(kinds, OWN_KINDS), np.isin(kinds, (RECORDED, MIXED))
        for members in map(np.flatnonzero, (tested, ~own)):
            held = [next(filter(passages[index].holds, labels), BACKGROUND) for index in members]
            groups = [passages[index].group for index in members]
            self.folds[members] = deal_folds(held, groups, FOLDS, np.random.RandomState(seed))
        self._embedding, self._marks = stack(passages, labels)
        hops = [np.count_nonzero(each.sounding) for each in passages]
        self._hop_folds = np.repeat(self.folds, hops)
        self._own = [np.repeat(kinds == kind, hops) for kind in OWN_KINDS]
        self._banked = np.repeat(~own, hops)
        self._covers = np.repeat(np.isin(kinds, COVERS), hops)

    def can_test(self, label: str) -> bool:
        """Whether each of its examples has another to be learnt from."""
        return len(set(self.folds[[each.holds(label) for each in self.passages]])) > 1

    def fit(self, label: str, rng: Generator, held_out: int | None = None) -> LogisticRegression:
        marks, learnt = self._marks[:, self.labels.index(label)], self._hop_folds != held_out
        present, absent = marks == PRESENT, (marks == ABSENT) & learnt
        return fit_detector(
            self._embedding[present & learnt if (present & learnt).any() else present],
            [self._embedding[absent & each] for each in self._own],
            self._embedding[absent & self._banked],
            self._embedding[learnt & self._covers],
            rng,
        )

    def held_out(self, label: str, rng: Generator) -> Floats:
        """The probability in each hop of all passages, by a detector fitted without its fold."""
        sounding = np.concatenate([each.sounding for each in self.passages])
        heard = np.zeros(len(self._embedding), np.float32)
        for fold in range(FOLDS):
            tested = self._hop_folds == fold
            heard[tested] = self.fit(label, rng, fold).predict_proba(self._embedding[tested])[:, 1]
        probabilities = np.zeros(len(sounding), np.float32)
        probabilities[sounding] = heard
        return probabilities
