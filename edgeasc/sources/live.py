"""What the daemon asks of an input that runs in real time."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError


class InputLost(EdgeascError):
    """The input cannot be opened, or has stopped. It may work later."""


class Block(NamedTuple):
    samples: Floats
    """(n, channels), valid until the next read."""
    rate: int
    captured: float
    """When it reached this machine, on the monotonic clock: never before its last sample."""
    overrun: bool = False
    """Audio is missing before it or inside it."""


@dataclass(frozen=True)
class Patience:
    """How long to put up with an input, in seconds."""

    timeout: float
    """Without audio, before it is opened afresh."""
    jitter: float
    """A block that is later than this follows lost audio."""
    longest_pause: float
    """Between attempts to open it."""


class Source(Protocol):
    name: str
    """For messages, so it holds no secret."""
    patience: Patience

    def start(self) -> None:
        """Begin to open the input, and return at once."""

    def opening(self) -> bool:
        """Whether it is seen to be at work on opening the input: slow, but not hung."""

    def read(self, wait: float) -> Block | None:
        """The next block, or None after `wait` seconds. Raises `InputLost`."""

    def stop(self) -> None:
        """Let go of everything, whatever state it is in."""
