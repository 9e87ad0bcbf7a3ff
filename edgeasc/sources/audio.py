"""An open recording, on its own clock."""

from collections.abc import Callable, Iterator

import numpy as np

from edgeasc.arrays import Floats

MAX_BLOCK_VALUES = 2**20

type Piece = tuple[int, Floats]
"""The position of a run of samples in their file, and the samples, (n, channels)."""


class Audio:
    """Cuts a decoder's pieces to the sizes that a reader asks for.

    `decode(count)` gives the next piece, of about `count` samples, or None at the end. A pipe also
    says how many samples are `waiting` in it.
    """

    def __init__(
        self,
        rate: int,
        channels: int,
        decode: Callable[[int], Piece | None],
        *,
        stated_seconds: float = 0.0,
        waiting: Callable[[], int] | None = None,
    ) -> None:
        self.rate, self.channels = rate, channels
        self.stated_seconds = stated_seconds
        """The length that a header claims, or 0."""
        self.live = waiting is not None
        """It is a pipe, whose audio may still be in the making."""
        self.position = 0
        """Where the last read ended, in samples of the file's own time."""
        self.end: int | None = None
        self.decode, self._waiting = decode, waiting
        self._held: Piece = 0, np.zeros((0, channels), np.float32)

    @property
    def ready(self) -> int:
        """If it is `live`, at least this many samples can be read without waiting."""
        return self._waiting() if self._waiting else 0

    def read(self, count: int) -> Floats:
        """The next `count` samples, (n, channels); fewer before a gap or the end, and then none.

        After a gap, `position` has moved on by more than the samples that are returned.
        """
        parts: list[Floats] = []
        while count and (self.end is None or self.position < self.end):
            first, samples = self._held
            if first + len(samples) <= self.position:
                if (piece := self.decode(count)) is None:
                    break
                self._held = piece
            elif first <= self.position:
                most = count if self.end is None else min(count, self.end - self.position)
                parts.append(samples[self.position - first :][:most])
                self.position += len(parts[-1])
                count -= len(parts[-1])
            elif parts:
                break
            else:
                self.position = first if self.end is None else min(first, self.end)
        return parts[0] if len(parts) == 1 else np.concatenate([self._held[1][:0], *parts])


def block_samples(rate: int, channels: int, seconds: float = 8.0) -> int:
    return min(int(seconds * rate), MAX_BLOCK_VALUES // channels)


def blocks(audio: Audio, seconds: float = 8.0) -> Iterator[Floats]:
    """The rest of `audio`, a block at a time."""
    while len(block := audio.read(block_samples(audio.rate, audio.channels, seconds))):
        yield block


def pieces(audio: Audio) -> Iterator[Piece]:
    """Its `blocks`, each with its position, so that gaps show."""
    return ((audio.position - len(block), block) for block in blocks(audio))
