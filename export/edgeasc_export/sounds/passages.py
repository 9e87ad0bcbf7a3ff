"""Consecutive hops, with what is known of the sounds in each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from edgeasc.arrays import Floats

BACKGROUND = "background"
# As in scikit-learn, -1 is a sample without a label.
PRESENT, ABSENT, UNSURE = 1, 0, -1

type Marks = NDArray[np.int8]
type Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Passage:
    """The encoder's output for a stretch of audio. One `group` never parts between folds."""

    embedding: Floats
    """(hops, width)."""
    sounding: Flags
    group: str
    marks: Mapping[str, Marks] = field(default_factory=dict)
    """For each hop: `PRESENT`, `ABSENT` or `UNSURE`. A sound without marks is absent throughout."""
    kind: str = ""
    """What else it holds, such as talk, where that decides how bad a false alert is."""

    def __len__(self) -> int:
        return len(self.embedding)

    def holds(self, label: str) -> bool:
        return label in self.marks and PRESENT in self.marks[label]

    def lacks(self, label: str) -> bool:
        return label not in self.marks

    def cut(self, start: int, stop: int) -> Passage:
        hops = slice(start, stop)
        marks = {label: each[hops] for label, each in self.marks.items() if each[hops].any()}
        return replace(
            self, embedding=self.embedding[hops], sounding=self.sounding[hops], marks=marks
        )


def throughout(mark: int, hops: int) -> Marks:
    return np.full(hops, mark, np.int8)


def stack(passages: Sequence[Passage], labels: Sequence[str]) -> tuple[Floats, Marks]:
    """All sounding hops: their embeddings, and their marks, (hops, labels)."""
    embedding = np.concatenate([each.embedding[each.sounding] for each in passages])
    marks = np.full((len(embedding), len(labels)), ABSENT, np.int8)
    start = 0
    for passage in passages:
        stop = start + int(passage.sounding.sum())
        for column, label in enumerate(labels):
            if label in passage.marks:
                marks[start:stop, column] = passage.marks[label][passage.sounding]
        start = stop
    return embedding, marks


def run_lengths(flags: Flags) -> NDArray[np.intp]:
    """How long each run of true values is."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[1::2] - edges[::2]
