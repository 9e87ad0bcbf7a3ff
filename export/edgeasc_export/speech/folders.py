"""Users' folders of speech and of other sounds."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.pcm import to_mono
from edgeasc.inference.sounding import SILENCE_DBFS
from edgeasc.sources.file import blocks, find_audio, open_audio
from edgeasc.timing import HOP_SECONDS
from edgeasc_export.speech.utterances import (
    FRAMES_PER_SECOND,
    RATE,
    STEP,
    Utterance,
    frame_power,
    marked_by_level,
)

PIECE_SECONDS = 20
MAX_HOURS = 4
LEAST_SECONDS = 2
ONE_FILE_IN = 5


class Piece(NamedTuple):
    path: Path
    samples: Floats
    """Mono at `RATE`, without DC."""


@dataclass(frozen=True)
class Folder:
    """What was read of one."""

    pieces: list[Piece]

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(piece.path for piece in self.pieces))

    @property
    def seconds(self) -> float:
        return sum(len(piece.samples) for piece in self.pieces) / RATE

    def utterances(self) -> Iterator[Utterance]:
        """The pieces that hold speech. Levels are judged by file, or a long pause would pass."""
        frames = PIECE_SECONDS * FRAMES_PER_SECOND
        for _, pieces in groupby(self.pieces, lambda piece: piece.path):
            samples, active = marked_by_level(np.concatenate([piece.samples for piece in pieces]))
            for start in range(0, len(active), frames):
                if (part := active[start : start + frames]).any():
                    yield Utterance(samples[start * STEP :][: len(part) * STEP], part)

    def split(self, rng: Generator) -> tuple[Folder, Folder]:
        """The files to train on, and one in `ONE_FILE_IN` to test on if they can be spared."""
        paths = self.paths
        tested = {paths[i] for i in rng.permutation(len(paths))[: len(paths) // ONE_FILE_IN]}
        test = Folder([piece for piece in self.pieces if piece.path in tested])
        if test.seconds > self.seconds / 2:
            return self, Folder([])
        return Folder([piece for piece in self.pieces if piece.path not in tested]), test


def audio_files(speech: Path, other: Path) -> tuple[list[Path], list[Path]]:
    spoken, others = find_audio(speech), find_audio(other)
    for folder, paths in (speech, spoken), (other, others):
        if not paths:
            raise EdgeascError(f"{folder} holds no audio files: add some, such as WAV or FLAC")
    if both := {path.resolve() for path in spoken} & {path.resolve() for path in others}:
        raise EdgeascError(
            f"{min(both)} is under both {speech} and {other}: keep speech and other sounds apart"
        )
    return spoken, others


def _pieces(path: Path) -> Iterator[Piece]:
    with open_audio(path) as audio:
        for block in blocks(audio, PIECE_SECONDS):
            if len(block) >= HOP_SECONDS * audio.rate:
                mono = to_mono(block)
                samples = soxr.resample(mono - mono.mean(), audio.rate, RATE)
                if frame_power(samples).max() >= 10 ** (SILENCE_DBFS / 10):
                    yield Piece(path, samples)


def read_folder(paths: Sequence[Path], name: str, rng: Generator) -> tuple[Folder, list[str]]:
    """The pieces that hold sound, and a line for each file that could not be read.

    Of more than `MAX_HOURS`, a fair draw is kept, so memory does not grow with the folder.
    """
    drawn: list[tuple[float, int, Piece]] = []
    problems: dict[Path, str] = {}
    kept, serial = 0, count()
    for path in tqdm(paths, f"Reading {name}", unit="file", disable=None, leave=False):
        try:
            for piece in _pieces(path):
                heapq.heappush(drawn, (rng.random(), next(serial), piece))
                kept += len(piece.samples)
                while kept > MAX_HOURS * 3600 * RATE:
                    kept -= len(heapq.heappop(drawn)[2].samples)
        except EdgeascError as error:
            problems[path] = str(error)
        except OSError as error:
            problems[path] = f"{path}: {error.strerror}"
    in_order = sorted(drawn, key=lambda entry: entry[1])
    sounds = Folder([piece for _, _, piece in in_order if piece.path not in problems])
    if sounds.seconds < LEAST_SECONDS:
        cause = next(iter(problems.values()), "add recordings that are not silent")
        raise EdgeascError(f"the {name} files hold under {LEAST_SECONDS} s of sound: {cause}")
    return sounds, list(problems.values())
