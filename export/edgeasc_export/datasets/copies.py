"""Finding the same audio under two names, whatever its format, rate or gain."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.pcm import to_mono
from edgeasc.sources.file import open_audio

FRAMES, FRAME_SECONDS = 33, 0.15
BAND_EDGES_HZ = np.linspace(100, 3_400, 34)
RANGE_DB = 50
MIN_CELLS = 150
MIN_COSINE = 0.8
MAX_COLOUR_DB = 3.0
TABLES, BITS = 128, 16


class Fingerprint(NamedTuple):
    """The first five seconds of a file."""

    pattern: Floats
    """Whether each band gains on its neighbour from frame to frame, at unit norm, or zeros."""
    colour: Floats
    """Each band's mean level in dB, less the mean of all."""
    digest: bytes
    """Of the whole file, if its start is too brief or too quiet for a pattern."""


def fingerprint(path: Path) -> Fingerprint:
    """After Haitsma and Kalker (2002). Raises EdgeascError unless `path` holds audio."""
    with open_audio(path) as audio:
        rate, length = audio.rate, round(audio.rate * FRAME_SECONDS)
        samples = np.array(audio.read(FRAMES * length), np.float32)
    if not len(samples):
        raise EdgeascError(f"{path} holds no audio")
    mono = to_mono(samples)
    frames = np.pad(mono, (0, FRAMES * length - len(mono))).reshape(FRAMES, length)
    power = np.abs(np.fft.rfft(frames * np.hanning(length).astype(np.float32))) ** 2
    edges = np.minimum(np.round(BAND_EDGES_HZ * length / rate).astype(int), length // 2)
    bands = np.add.reduceat(power, edges, axis=1, dtype=np.float64)[:, :-1]

    floor = bands.max() / 10 ** (RANGE_DB / 10) + 1e-20
    changes = np.diff(np.diff(np.log(bands + floor), axis=0), axis=1)
    audible = bands > floor
    audible = audible[1:, 1:] & audible[:-1, 1:] & audible[1:, :-1] & audible[:-1, :-1]
    pattern = np.clip(changes, -0.5, 0.5) * audible
    colour = 10 * np.log10(bands.mean(axis=0) + floor)
    digest = b""
    if np.count_nonzero(np.abs(pattern) > 0.1) >= MIN_CELLS:
        pattern /= np.linalg.norm(pattern)
    else:
        pattern[:] = 0
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    return Fingerprint(pattern.ravel().astype(np.float16), colour - colour.mean(), digest)


def find_copies(prints: Sequence[Fingerprint]) -> list[list[int]]:
    """The sets of two or more positions that hold the same audio."""
    copies = DisjointSet(range(len(prints)))
    first: dict[bytes, int] = {}
    for index, each in enumerate(prints):
        copies.merge(index, first.setdefault(each.digest or each.pattern.tobytes(), index))
    distinct = [index for index in first.values() if not prints[index].digest]
    for one, other in _candidates([prints[index].pattern for index in distinct]):
        one, other = distinct[one], distinct[other]
        if not copies.connected(one, other) and _alike(prints[one], prints[other]):
            copies.merge(one, other)
    return sorted(sorted(each) for each in copies.subsets() if len(each) > 1)


def _alike(one: Fingerprint, other: Fingerprint) -> bool:
    cosine = one.pattern.astype(np.float32) @ other.pattern.astype(np.float32)
    return bool(cosine >= MIN_COSINE and np.std(one.colour - other.colour) <= MAX_COLOUR_DB)


def _candidates(patterns: list[Floats]) -> Iterator[tuple[int, int]]:
    """Pairs that fall on the same side of `BITS` random planes, so time stays near linear."""
    if len(patterns) < 2:
        return
    planes = np.random.default_rng(0).standard_normal((len(patterns[0]), TABLES * BITS), np.float32)
    chunks = pairwise(range(0, len(patterns) + 1024, 1024))
    sides = [np.packbits(np.array(patterns[a:b], np.float32) @ planes > 0, 1) for a, b in chunks]
    for keys in np.concatenate(sides).view(np.uint16).T:
        order = np.argsort(keys, kind="stable")
        for position in np.flatnonzero(np.diff(keys[order]) == 0):
            yield order[position], order[position + 1]
