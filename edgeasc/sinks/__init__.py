"""Where events go."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from edgeasc.events import Event
from edgeasc.faults import Faults

if TYPE_CHECKING:
    from edgeasc.daemon.engine_factory import EngineFactory
    from edgeasc.inference.models import SceneModel, SoundModel


class Sink(Protocol):
    """Serves one input. Its methods may block or raise: that reaches neither capture nor engine."""

    def send(self, events: list[Event]) -> None:
        """Take the next events, in order. They are shared between sinks: do not change them."""

    def close(self) -> None:
        """Write what is pending and let go of everything, within a fraction of a second."""


@dataclass(frozen=True)
class Load:
    """How hard the daemon is working, as totals since it started."""

    processing_seconds: float
    queue_depth: int
    reconnects: int
    dropped_events: int


class Stream(Protocol):
    """What a sink may ask of its input's pipeline, from any thread."""

    name: str | None
    """None for a single input that has no `[[input]]` table."""
    live: bool
    """Events arrive at the pace of the clock and carry `time`."""
    faults: Faults
    configured: EngineFactory
    """The models that the settings name. A reload replaces them."""

    @property
    def model(self) -> SceneModel:
        """The one in use. A `ModelChange` event follows any change of this or the next two."""

    @property
    def sound_model(self) -> SoundModel: ...

    @property
    def sounds(self) -> tuple[str, ...]:
        """The sounds that are listened for."""

    @property
    def silence_dbfs(self) -> float: ...

    def load(self) -> Load: ...

    def swap(self, model: SceneModel | None = None, sound_model: SoundModel | None = None) -> None:
        """Run taught models from the next hop on. None stands for the configured one."""
