"""What scene, speech and sound models consist of."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from edgeasc.features.front_end import Describe, FrontEnd, make_descriptor
from edgeasc.features.gammatone import Gammatone
from edgeasc.inference.graph import Graph
from edgeasc.inference.sounding import SILENCE_DBFS

SILENCE, UNKNOWN = "silence", "unknown"
EMBEDDING, SPEECH_FEATURES, BANDS = ENCODER_OUTPUTS = "embedding", "speech_features", "bands"
FILTER_BANK = Gammatone(window=512, step=200, bands=64, low_hz=70, high_hz=7_800)
"""An encoder's first stage. `BANDS` is the power in each of its bands, (hops, frames, bands)."""

type Tree = str | list[Tree]
"""A label, or a [left, right] pair. Its splits are numbered in pre-order, from 0 at the root."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Encoder:
    """Learned features: a graph that hears every sample once, and carries its state.

    It maps consecutive hops, (hops, samples), and its states to `ENCODER_OUTPUTS` and its next
    states. Equal encoders run once, however many models hold them.
    """

    rate: ClassVar[int] = FILTER_BANK.rate
    graph: Graph

    @property
    def width(self) -> int:
        """Of the embedding."""
        return self.graph.test_outputs[EMBEDDING].shape[1]

    @cached_property
    def digest(self) -> str:
        """The graph's SHA-256."""
        import hashlib  # It loads OpenSSL, which takes 4 MiB that most engines need not spend.

        return hashlib.sha256(self.graph.onnx).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self.graph.onnx == other.graph.onnx

    def __hash__(self) -> int:
        return hash(self.graph.onnx)


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    """Hand-made features: the function `name` of a segment's frames."""

    front_end: FrontEnd
    name: str

    @property
    def rate(self) -> int:
        return self.front_end.rate

    def describer(self) -> Describe:
        return make_descriptor(self.name, self.front_end)


type Features = Encoder | Descriptor


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One way of hearing a segment: an embedding or a descriptor, then a graph.

    The graph maps (segments, ...) to (segments, width); without one, an embedding is passed on as
    it is. It runs on one sounding segment in `every`, and its output stands in for the rest.
    """

    name: str
    features: Features
    graph: Graph | None = None
    every: int = 1

    @property
    def width(self) -> int:
        if self.graph is None:
            assert isinstance(self.features, Encoder)
            return self.features.width
        return next(iter(self.graph.test_outputs.values())).shape[1]


@dataclass(frozen=True, kw_only=True)
class Steadying:
    """How scores become an answer that holds. See `Steadier`."""

    keep: float = 0.7
    """The answer stays while its score is at least this share of the top one."""
    recent_seconds: float = 3.0
    """The newest audio, which is also judged on its own."""
    margin: float = 0.95
    """What its `novelty` must exceed to count."""
    patience: float = 1.8
    """The sum of that excess, over seconds, that marks a change."""
    settle_seconds: float = 1.5
    """No label is named on less sound than this."""
    hush_seconds: float = 0.75
    """A shorter silence is not reported."""
    forget_seconds: float = 4.0
    """A silence or a gap this long empties the pool."""


@dataclass(frozen=True, kw_only=True)
class SceneModel:
    """Channels whose outputs are joined and pooled, and the classifier of that pool.

    The first channel's output starts with the likelihood of the right branch at each split of
    `tree`. The classifier maps `summarise`'s rows to scores, (pools, labels), and familiarity,
    (pools,), which is under `unknown_threshold` for sounds that it was not taught.
    """

    kind: ClassVar[str] = "scene"
    labels: tuple[str, ...]
    tree: Tree
    channels: tuple[Channel, ...]
    classifier: Graph
    pool_seconds: float
    classify_every: int = 1
    weight_column: int | None = None
    """The column of the joined outputs that holds each segment's weight in the pool, over 0."""
    unknown_threshold: float = 0.5
    steadying: Steadying = Steadying()
    examples: bytes | None = field(default=None, repr=False)
    """What it was trained on, for teaching it more. The engine never reads this."""
    silence_dbfs: float = SILENCE_DBFS
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Features]:
        return [channel.features for channel in self.channels]

    @property
    def encoder(self) -> Encoder | None:
        return next((each for each in self.inputs if isinstance(each, Encoder)), None)


@dataclass(frozen=True, kw_only=True)
class SpeechModel:
    """A detector that is run on every hop.

    The graph maps consecutive hops to probabilities, (hops,). It takes a descriptor, or those of
    the encoder's outputs after which its inputs are named. Any further inputs and outputs are its
    states, which are zeros at the start and after a gap.
    """

    kind: ClassVar[str] = "speech"
    features: Features
    graph: Graph
    threshold: float = 0.5
    silence_dbfs: float = SILENCE_DBFS
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Features]:
        return [self.features]

    @property
    def encoder(self) -> Encoder | None:
        return self.features if isinstance(self.features, Encoder) else None


@dataclass(frozen=True, kw_only=True)
class Sound:
    """When one sound is on. Its score is its mean probability over the last `average_hops`.

    It comes on at `threshold`, and goes off once its score has been under `release` times that for
    more than `hold_seconds`.
    """

    label: str
    threshold: float = 0.5
    hold_seconds: float = 1.0
    average_hops: int = 1
    release: float = 1.0


@dataclass(frozen=True, kw_only=True)
class SoundModel:
    """Sounds that may overlap. The graph maps embeddings to probabilities, (hops, sounds)."""

    kind: ClassVar[str] = "sound"
    encoder: Encoder
    graph: Graph
    sounds: tuple[Sound, ...]
    silence_dbfs: float = SILENCE_DBFS
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Features]:
        return [self.encoder]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sound.label for sound in self.sounds)


Model = SceneModel | SpeechModel | SoundModel
