"""Pools of segments, as the engine would hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.inference.pool import summarise
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.scenes.features import Take, View

SHORTEST_POOL_HOPS = 2


class Span(NamedTuple):
    """Hop boundaries."""

    start: int
    stop: int


def clips(take: Take, seconds: float) -> list[Span]:
    """Consecutive whole clips, or all of a take that is shorter than one."""
    length = min(round(seconds * HOPS_PER_SECOND), take.hops)
    starts = range(0, take.hops - length + 1, max(length, 1))
    return [Span(start, start + length) for start in starts]


def other_pools(take: Take, seconds: float, count: int, random: np.random.Generator) -> list[Span]:
    """Pools anywhere and of any length, as a stream has while its pool fills."""
    longest = min(round(seconds * HOPS_PER_SECOND), take.hops)
    lengths = random.integers(min(SHORTEST_POOL_HOPS, longest), longest + 1, count)
    starts = random.integers(take.hops - lengths + 1)
    return list(map(Span, starts.tolist(), (starts + lengths).tolist()))


def sounds(take: Take, span: Span) -> bool:
    inside = take.between(*span)
    return bool(inside.stop > inside.start)


def summary(
    take: Take,
    span: Span,
    views: Sequence[View],
    outputs: Sequence[Floats],
    weight_column: int | None = None,
) -> Floats:
    """The classifier's input, given each channel's view and its outputs for the take."""
    inside = take.between(*span)
    columns = zip(views, outputs, strict=True)
    joined = np.hstack([rows[take.sources[view.key][inside]] for view, rows in columns])
    return summarise(joined, weight_column)
