"""Drawing the pools that the last stage is trained on, as a stream would hold them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeasc.inference.pool import pool_segments
from edgeasc_export.scenes.kernels import Indices
from edgeasc_export.scenes.segments import Segments

MIN_POOLS_PER_LABEL, SEGMENTS_PER_POOL = 100, 6
SHORTEST_SEGMENTS = 3
FULL_SHARE = 0.25
# Of the other pools, this share may run on into the next short clip.
JOINED_SHARE = 0.25


@dataclass(frozen=True)
class Pools:
    """Runs of rows in `Segments`."""

    starts: Indices
    stops: Indices
    full: NDArray[np.bool_]
    """Whether each is of unaltered audio, and as long as the pool and its stream allow."""


def draw_pools(segments: Segments, *, seconds: float, most: int, seed: int) -> Pools:
    """For each label, full pools that do not overlap, and others of any length and place."""
    rng, longest = np.random.default_rng(seed), pool_segments(seconds)
    drawn = []
    for label in range(len(segments.names)):
        rows = np.flatnonzero(segments.labels == label)
        wanted = max(len(rows) // SEGMENTS_PER_POOL, MIN_POOLS_PER_LABEL)
        count = max(min(wanted, most // len(segments.names)), 8)
        plain = rows[segments.unaltered[rows]]
        full = _full(segments, _spread(segments, plain, int(FULL_SHARE * count), rng), longest)
        others = _any(segments, _spread(segments, rows, count - len(full), rng), longest, rng)
        drawn += [(*pool, True) for pool in sorted(full)]
        drawn += [(*pool, False) for pool in sorted(others - full)]
    return Pools(*map(np.array, zip(*drawn, strict=True)))


def _spread(segments: Segments, rows: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Some of `rows`, at even steps of their weight."""
    reached = segments.weights[rows].cumsum()
    return rows[np.searchsorted(reached, (np.arange(count) + rng.random()) / count * reached[-1])]


def _bounds(numbers: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """Of the run of equal `numbers` that each of `rows` lies in."""
    return np.searchsorted(numbers, numbers[rows]), np.searchsorted(numbers, numbers[rows], "right")


def _full(segments: Segments, rows: Indices, longest: int) -> set[tuple[int, int]]:
    first, last = _bounds(segments.streams, rows)
    lengths = np.minimum(longest, last - first)
    starts = first + np.minimum((rows - first) // lengths, (last - first) // lengths - 1) * lengths
    return set(zip(starts.tolist(), (starts + lengths).tolist(), strict=True))


def _any(
    segments: Segments, rows: Indices, longest: int, rng: np.random.Generator
) -> set[tuple[int, int]]:
    joined = rng.random(len(rows)) < JOINED_SHARE
    first, last = np.where(joined, _bounds(segments.streams, rows), _bounds(segments.clips, rows))
    shortest = min(SHORTEST_SEGMENTS, longest)
    lengths = np.rint(shortest + (longest - shortest) * rng.random(len(rows)) ** 2).astype(int)
    lengths = np.minimum(lengths, last - first)
    starts = np.clip(rows - lengths // 2, first, last - lengths)
    return set(zip(starts.tolist(), (starts + lengths).tolist(), strict=True))
