"""The corpus as the speech recipe and its benchmark divide it. No group is on both sides."""

import zlib
from pathlib import Path

import numpy as np
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.speech.utterances import RATE, STEP, Utterance, marked

from benchmarks.peers import BLOCK, Silero
from edgeasc.arrays import Floats
from edgeasc.sources.file import read_mono

ONE_GROUP_IN = 8
# Too few artists made the instrumental music for a draw by lot.
HELD_OUT_ARTISTS = {"kevin-macleod", "aila-scott", "romansenykmusic"}


def is_held_out(group: str) -> bool:
    return zlib.crc32(group.encode()) % ONE_GROUP_IN == 0


def recordings(corpus: Path, name: str, *, held_out: bool) -> list[Recording]:
    """One side of speech, esc50, places or music. What may not be shipped is always held out."""
    rows = load_dataset(corpus / name / f"{name}.csv")
    groups = {row.group for row in rows if row.columns["ship"] != "yes"}
    if name == "music":
        groups |= HELD_OUT_ARTISTS
    else:
        groups |= {row.group for row in rows if is_held_out(row.group)}
    return [row for row in rows if (row.group in groups) == held_out]


def silero_track(samples: Floats) -> Floats:
    """Silero's probability at each sample."""
    silero = Silero()
    blocks = np.pad(samples, (0, -len(samples) % BLOCK)).reshape(-1, BLOCK)
    return np.repeat(np.concatenate([silero(block) for block in blocks]), 512)[: len(samples)]


def model_labelled(path: Path) -> Utterance:
    """A clean recording of speech, with the pauses that Silero finds in it."""
    samples = read_mono(path, RATE)
    return marked(samples, silero_track(samples)[STEP // 2 :: STEP] >= 0.5)
