"""What a pipeline asks of its input."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError


class InputLost(EdgeascError):
    """The input cannot be opened, or has stopped. It may work later."""


class AudioBlock(NamedTuple):
    samples: Floats
    """(n, channels), valid until the next read."""
    rate: int
    captured: float | None = None
    """When it reached this machine, on the monotonic clock: never before its last sample."""
    overrun: bool = False
    """Audio is missing before it or inside it."""
    position: int | None = None
    """Where it begins, in samples, if the input keeps its own time as a file does."""


@dataclass(frozen=True)
class Timing:
    """How audio comes from a live input, in seconds."""

    timeout: float
    """After this long without audio, the input is opened afresh."""
    jitter: float
    """A block that is later than this follows lost audio."""
    longest_pause: float
    """Between attempts to open it."""
    bursts: bool = False
    """Audio may come long before it is due, and can be left to wait."""


class Source(Protocol):
    name: str
    """For messages, so it holds no secret."""
    timing: Timing | None
    """None for a recording, which waits for its reader and is never opened again."""

    def start(self) -> None:
        """Begin to open the input, and return at once."""

    def opening(self) -> bool:
        """Whether it is seen to be at work on opening the input: slow, but not hung."""
        return False

    def read(self, wait: float, due: int) -> AudioBlock | None:
        """The next block, or None after `wait` seconds. Raises `InputLost`, or else `EOFError`.

        `due` samples would complete a hop, so to wait for more than those delays a decision.
        """

    def stop(self) -> None:
        """Let go of everything, whatever state it is in."""
