"""Finding where a sound is, in a recording that is labelled only as a whole."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import cosine_similarity

from edgeasc.arrays import Floats
from edgeasc_export.augment import POWER_FLOOR
from edgeasc_export.sounds.passages import ABSENT, PRESENT, UNSURE, Flags, Marks

# A sound is present this near its peak, or this far over the room, and absent far from both.
NEAR_PEAK_DB, FAR_FROM_PEAK_DB = 12.0, 30.0
OVER_ROOM_DB, NEAR_ROOM_DB = 10.0, 3.0
# So many louder hops may be a knock or a door, and not the sound. At most 2% of all are.
STRAY_HOPS = 5
# For so long, the encoder and the room still remember a sound.
MEMORY_HOPS = 4
LEAST_LIKENESS = 0.6


def segment_db(power: NDArray[np.floating]) -> Floats:
    """The level of the segment that ends at each hop, from the hops' mean squares."""
    return 10 * np.log10(np.convolve(power, [0.5, 0.5])[: len(power)] + POWER_FLOOR)


def floor_db(level_db: Floats) -> float | None:
    """The level of a room in which nothing happens."""
    return float(np.quantile(level_db, 0.1)) if len(level_db) else None


def mark_by_level(level_db: Floats, room_db: float | None = None) -> Marks:
    """`level_db` has a value a hop. `room_db` is the level without the sound, if it is known."""
    peak = np.sort(level_db)[-1 - min(len(level_db) // 50, STRAY_HOPS)]
    present, absent = level_db > peak - NEAR_PEAK_DB, level_db < peak - FAR_FROM_PEAK_DB
    if room_db is not None and peak > room_db + 2 * NEAR_ROOM_DB:
        absent = level_db < room_db + NEAR_ROOM_DB
        present = (present | (level_db > room_db + OVER_ROOM_DB)) & ~absent
    remembered = np.convolve(~absent, np.ones(MEMORY_HOPS + 1))[: len(absent)] > 0
    return np.select([present, remembered], [PRESENT, UNSURE], ABSENT).astype(np.int8)


def is_like(embedding: Floats, present: Floats) -> Flags:
    """Which hops resemble a sound's typical hop as much as most of its own do."""
    typical = present[:, :-1].mean(axis=0, keepdims=True)
    own, others = (cosine_similarity(x[:, :-1], typical)[:, 0] for x in (present, embedding))
    return others >= max(np.quantile(own, 0.1), LEAST_LIKENESS)


def mark_example(
    embedding: Floats, sounding: Flags, level_db: Floats, room_db: float | None
) -> Marks:
    """By level, and then by likeness: a machine's quiet phase is still the machine."""
    marks = mark_by_level(level_db, room_db)
    marks[(marks == PRESENT) & ~sounding] = UNSURE
    if PRESENT in marks:
        marks[is_like(embedding, embedding[marks == PRESENT]) & sounding] = PRESENT
    return marks
