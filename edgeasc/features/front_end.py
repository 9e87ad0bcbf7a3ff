"""What a model declares about its input, and the table of the kinds that exist."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from pkgutil import resolve_name
from typing import Any, ClassVar

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.timing import HOPS_PER_SECOND

# Stored models name these, so a released entry never changes its output: add a new name instead.
FRONT_ENDS = {
    "gammatone": "edgeasc.features.gammatone:Gammatone",
    "voiced_spectrum": "edgeasc.features.voiced:VoicedSpectrum",
    "phonetic": "edgeasc.features.phonetic:Phonetic",
    "waveform": "edgeasc.features.front_end:Waveform",
}
DESCRIPTORS = {
    "new_frames": "edgeasc.features.front_end:new_frames",
    "last_frame": "edgeasc.features.front_end:last_frame",
    "texture": "edgeasc.inference.version1.texture:Texture",
    "voice_cues": "edgeasc.inference.version1.voice_cues:voice_cues",
    "mean_cepstra": "edgeasc.features.cepstra:mean_cepstra",
    "phonetic_statistics": "edgeasc.features.phonetic:phonetic_statistics",
}

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_WINDOW = 480_000
MAX_FRAMES_PER_HOP = 250
MAX_FRAME_VALUES_PER_HOP = 500_000

type Describe = Callable[[Floats], Floats]
"""From segments, (hops, frames, features), to a graph's input, (hops, ...).

Multiply matrices hop by hop, as `(hops, rows, n) @ (n, m)`: then a batch equals single hops to
the last bit, which matters because a forest's output jumps at its thresholds.
"""


@dataclass(frozen=True, kw_only=True)
class FrontEnd(ABC):
    """Cuts audio at `rate` Hz into frames of `window` samples every `step`, and measures each.

    Equal declarations are computed once, however many models use them.
    """

    kind: ClassVar[str]
    rate: int
    window: int
    step: int

    def __post_init__(self) -> None:
        if not (
            MIN_RATE <= self.rate <= MAX_RATE
            and 0 < self.step <= self.window <= MAX_WINDOW
            and self.rate % (HOPS_PER_SECOND * self.step) == 0
            and self.frames_per_hop <= MAX_FRAMES_PER_HOP
            and self.frames_per_hop * self.window <= MAX_FRAME_VALUES_PER_HOP
        ):
            raise EdgeascError(
                f"frames of {self.window} samples every {self.step} at {self.rate} Hz "
                "do not fit a 250 ms hop"
            )

    @property
    def frames_per_hop(self) -> int:
        return self.rate // HOPS_PER_SECOND // self.step

    @property
    def frames_per_segment(self) -> int:
        """Those that lie wholly inside a segment, and at least one hop's worth."""
        return max((self.rate // 2 - self.window) // self.step + 1, self.frames_per_hop)

    @property
    @abstractmethod
    def width(self) -> int:
        """Features a frame."""

    @abstractmethod
    def measure(self, frames: Floats, out: Floats) -> None:
        """Fill `out`, (hops, frames, width), from samples, (hops, frames, window). Stateless."""

    def declaration(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


@dataclass(frozen=True, kw_only=True)
class Waveform(FrontEnd):
    """The samples themselves, for graphs that bring their own analysis."""

    kind = "waveform"

    @property
    def width(self) -> int:
        return self.window

    def measure(self, frames: Floats, out: Floats) -> None:
        out[...] = frames


def new_frames(front_end: FrontEnd) -> Describe:
    """The frames that the last hop brought: (hops, frames, features)."""
    count = front_end.frames_per_hop
    return lambda segments: segments[:, -count:]


def last_frame(front_end: FrontEnd) -> Describe:
    """The newest frame: (hops, features)."""
    return lambda segments: segments[:, -1]


def _look_up(table: Mapping[str, str], name: str, what: str) -> Any:
    if name not in table:
        raise EdgeascError(f"this release has no {what} named {name!r}")
    return resolve_name(table[name])


def declared_front_end(declaration: Mapping[str, Any]) -> FrontEnd:
    """The inverse of `FrontEnd.declaration`."""
    kind = _look_up(FRONT_ENDS, declaration["kind"], "front end")
    types: dict[str, Any] = {field.name: field.type for field in fields(kind)}
    return kind(**{name: convert(declaration[name]) for name, convert in types.items()})


def make_descriptor(name: str, front_end: FrontEnd) -> Describe:
    return _look_up(DESCRIPTORS, name, "descriptor")(front_end)
