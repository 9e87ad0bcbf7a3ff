"""Where two examples cover the same audio and disagree, or say the same, the later one counts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edgeasc.teaching.labels import NOTHING
from edgeasc.teaching.steps import SHORTEST_SECONDS, TaughtExample
from edgeasc.teaching.store import Store, write_stretch
from edgeasc.timing import HOP_SECONDS


def without_overlaps(
    store: Store, examples: Sequence[TaughtExample], scratch: Path
) -> Iterator[tuple[TaughtExample, Path]]:
    """Each example and its file. One that loses a part gets a shorter copy in `scratch`."""
    for index, example in enumerate(examples):
        stretch = store.read(example)
        middles, kept = stretch.time - HOP_SECONDS, np.ones(len(stretch.time), bool)
        for later in examples[index + 1 :]:
            if later.start < example.end and example.start < later.end and _clash(example, later):
                kept &= (middles < later.start) | (middles > later.end)
        if kept.all():
            yield example, store.path(example)
        elif kept.sum() * HOP_SECONDS >= SHORTEST_SECONDS[example.kind]:
            rest = stretch._replace(
                embedding=stretch.embedding[kept],
                level_dbfs=stretch.level_dbfs[kept],
                time=stretch.time[kept],
            )
            write_stretch(path := scratch / store.path(example).name, rest)
            yield example, path


def _clash(one: TaughtExample, other: TaughtExample) -> bool:
    """There is one scene at a time, but any number of sounds."""
    same = (one.label, one.wrong) == (other.label, other.wrong)
    return one.kind == "scene" or same or _denies(one, other.label) or _denies(other, one.label)


def _denies(example: TaughtExample, sound: str) -> bool:
    return example.wrong == sound or (example.label == NOTHING["sound"] and not example.wrong)
