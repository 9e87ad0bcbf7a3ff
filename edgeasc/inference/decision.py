"""What the engine gives for each hop, and the heads that fill it in."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from edgeasc.arrays import Floats
from edgeasc.inference.extractor import Batch


@dataclass(slots=True)
class Detail:
    """What displays draw, and what teaching keeps."""

    bands: Floats
    """The hop's gammatone frames, (frames, bands), as natural logs of magnitude."""
    embedding: Floats
    """The pooled likelihood of the right branch at each split of the label tree."""
    vectors: dict[str, Floats] = field(default_factory=dict)
    """The segment's embedding from each encoder in use, by that encoder's digest."""


@dataclass(slots=True)
class Decision:
    """What the engine makes of the audio up to `t` seconds."""

    t: float
    scene: str
    """The steadied answer: a label, "unknown" or "silence"."""
    scene_scores: dict[str, float]
    """Each label's probability for the running pool."""
    speech: bool
    speech_prob: float
    """This, `speech` and `level_dbfs` describe the last 250 ms."""
    level_dbfs: float
    detail: Detail | None = field(default=None, repr=False, compare=False)
    sounds: tuple[str, ...] = ()
    """The sounds that are on, after their thresholds and hold times."""
    sound_scores: dict[str, float] = field(default_factory=dict)


class Head(Protocol):
    """Runs one model on a stream, and keeps what it needs of the past."""

    def decide(self, batch: Batch, decisions: list[Decision]) -> None:
        """Fill in its own fields. Each hop has a decision, but for the first of a fresh batch."""

    def reset(self) -> None:
        """Forget the stream."""

    def take_over(self, earlier: Any) -> None:
        """Go on where a head of the same kind, with another model, leaves off."""
