"""Labelled recordings as passages, for training and scoring alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.models import Encoder
from edgeasc.timing import HOP_SECONDS
from edgeasc_export.datasets import Recording
from edgeasc_export.features import View, extract, extract_examples, problems_of
from edgeasc_export.sounds.marking import segment_db
from edgeasc_export.sounds.mixing import HOP, RATE
from edgeasc_export.sounds.passages import UNSURE, Passage, throughout

# A shorter recording is set into silence, or a clap that was trimmed would fill no segment.
SHORT_HOPS, LEAD_HOPS, TAIL_HOPS = 10, 2, 4


@dataclass(frozen=True)
class EncodedRecording:
    recording: Recording
    passage: Passage
    """It is unsure of its own label, and of those of the ranges that overlap it."""
    level_db: Floats
    padded: Floats | None
    """The audio of a short recording."""

    def read(self, first: int, hops: int) -> Floats:
        """The audio of some of its hops."""
        if self.padded is not None:
            return self.padded[first * HOP : (first + hops) * HOP]
        start = (self.recording.start or 0) + first * HOP_SECONDS
        part = replace(self.recording, start=start, end=start + hops * HOP_SECONDS)
        return np.resize(part.read(RATE), hops * HOP)


def encode_recordings(
    recordings: Sequence[Recording], encoder: Encoder, cache: Path | None = None
) -> tuple[list[EncodedRecording], list[str]]:
    """Those that can be read, and a line for each of the rest."""
    view = View(features=encoder)
    examples = extract_examples(recordings, [view], cache=cache)
    encoded = []
    for recording, example, labels in zip(recordings, examples, _overlaps(recordings), strict=True):
        if example.problem:
            continue
        features, padded = example.features, None
        if len(features) < SHORT_HOPS:
            padded = np.pad(recording.read(RATE), (LEAD_HOPS * HOP, TAIL_HOPS * HOP))
            features = extract([padded], RATE, [view])
        marks = dict.fromkeys(labels, throughout(UNSURE, len(features)))
        passage = Passage(features[view], features.sounding, recording.group, marks)
        encoded.append(EncodedRecording(recording, passage, segment_db(features.power), padded))
    return encoded, problems_of(examples)


def _overlaps(recordings: Sequence[Recording]) -> Iterator[set[str]]:
    """For each recording, the labels of all that share some of its audio, its own among them."""
    by_file = defaultdict(list)
    for each in recordings:
        by_file[each.path].append((each.start or 0, each.end or np.inf, each.label))
    columns = {path: [*map(np.array, zip(*rows, strict=True))] for path, rows in by_file.items()}
    for each in recordings:
        starts, ends, labels = columns[each.path]
        yield set(labels[(starts < (each.end or np.inf)) & (ends > (each.start or 0))].tolist())
