"""One input's way from source to sinks: read, decide, publish."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from edgeasc.daemon.beat import Beat
from edgeasc.daemon.clock import Clock, unix_time
from edgeasc.daemon.dispatcher import Dispatcher
from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.daemon.health import ADVICE, Health
from edgeasc.daemon.supervisor import Supervisor
from edgeasc.daemon.timeline import Timeline
from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event, EventDetector, ModelChange, Notice, Status
from edgeasc.faults import Faults
from edgeasc.sinks import Load
from edgeasc.sources.source import AudioBlock, InputLost, Source

if TYPE_CHECKING:
    from edgeasc.engine import Engine
    from edgeasc.inference.models import SceneModel, SoundModel


class Pipeline:
    """Decides on `source` until it ends or is stopped. It is also the `Stream` that sinks see.

    `rate` is a recording's, `channel` counts from 1, and `tap` sees each block first. `stop`,
    `reload` and `swap` only leave a note, so signal handlers and other threads may call them.
    """

    def __init__(
        self,
        source: Source,
        factory: EngineFactory,
        *,
        name: str | None = None,
        live: bool = True,
        rate: int = 16_000,
        channel: int | None = None,
        tap: Callable[[AudioBlock], None] | None = None,
        queued: bool = False,
        beat: Beat | None = None,
        clock: Clock = time,
    ) -> None:
        self.name, self.live, self.configured = name, live, factory
        self._source, self._channel, self._tap, self._clock = source, channel, tap, clock
        self._notes: deque[Callable[[], list[Event]]] = deque()
        self._beat = beat
        self._taught: dict[str, Any] = {}
        self.faults = Faults(self._announce) if source.timing else Faults()
        self.sinks = Dispatcher(self.faults, queued=queued)
        self._supervisor = Supervisor(source, clock)
        detector = EventDetector(factory.settings.hangover)
        self._timeline = Timeline(self._make_engine, rate, detector, clock, source.timing)
        self._health = Health()
        self._input, self._why_waiting = "waiting", ""
        self._processing_seconds = 0.0
        self.stopped = False
        self.turns = 0
        """It stands still only if the pipeline hangs."""

    @property
    def model(self) -> SceneModel:
        return self._timeline.engine.model

    @property
    def sound_model(self) -> SoundModel:
        return self._timeline.engine.sound_model

    @property
    def sounds(self) -> tuple[str, ...]:
        return self._timeline.engine.sounds

    @property
    def silence_dbfs(self) -> float:
        return self._timeline.engine.silence_dbfs

    def load(self) -> Load:
        reconnects = self._supervisor.reconnects
        return Load(self._processing_seconds, self.sinks.depth, reconnects, self.sinks.dropped)

    def announce_missing_sounds(self) -> None:
        """With teaching, the settings may name a sound that is yet to be taught, or misspelt."""
        settings = self.configured.settings
        named = {
            *(settings.sounds or ()),
            *(settings.sound_threshold or ()),
            *(settings.sound_hold or ()),
        }
        for label in sorted(named.difference(self.sound_model.labels)):
            self.faults.announce(f"the settings name the sound {label!r}, which is not taught yet")

    def stop(self) -> None:
        self.stopped = True

    def reload(self, factory: EngineFactory) -> None:
        """Start afresh with other configured models. What was taught stays."""

        def apply() -> list[Event]:
            self.configured = factory
            return [*self._timeline.replace_engine(), self._model_change("reloaded the models")]

        self._notes.append(apply)

    def swap(self, model: SceneModel | None = None, sound_model: SoundModel | None = None) -> None:
        """Run taught models from the next hop on. None stands for the configured one."""

        def apply() -> list[Event]:
            self._taught = {"model": model, "sound_model": sound_model}
            self._timeline.engine.swap(
                model=model or self.configured.model,
                sound_model=sound_model or self.configured.sound_model,
            )
            return [self._model_change("now using what was taught")]

        if self.turns:
            self._notes.append(apply)
        else:
            apply()

    def run(self) -> None:
        """Closes the source and the sinks when it ends."""
        try:
            with suppress(EOFError):
                while not self.stopped:
                    self.turn()
        except BaseException:
            with suppress(EdgeascError):  # A sink's failure would hide the cause.
                self.close()
            raise
        self.close()

    def turn(self) -> None:
        """Act on a note, or else on the next block, for which it waits a fraction of a second."""
        self.turns += 1
        self._publish(self._notes.popleft()() if self._notes else self._read())

    def close(self) -> None:
        self._supervisor.close()
        self._publish(self._timeline.close())
        self.sinks.close()

    def _make_engine(self, rate: int) -> Engine:
        engine = self.configured.engine(rate)
        if self._taught:
            engine.swap(**self._taught)
        return engine

    def _publish(self, events: list[Event]) -> None:
        if self.name is not None:
            for event in events:
                event.source = self.name
        self.sinks.publish(events)

    def _read(self) -> list[Event]:
        try:
            if (block := self._supervisor.read(self._timeline.engine.samples_due)) is None:
                return []
            block = self._timeline.wait_until_due(block)
            # An input that is behind would never catch up at one block a beat.
            if self._beat and self._timeline.is_punctual(block):
                return self._beat.call(lambda: self._decide(block))
            return self._decide(block)
        except InputLost as error:
            self._supervisor.drop()
            events = self._timeline.interrupt("disconnect")
            if str(error) != self._why_waiting:
                self._input, self._why_waiting = "waiting", str(error)
                events.append(self._status(Status, f"waiting for {self._source.name}: {error}"))
            return events

    def _decide(self, block: AudioBlock) -> list[Event]:
        began, channels = time.thread_time(), block.samples.shape[1]
        if self._channel:
            if self._channel > channels:
                raise InputLost(f"it has no channel {self._channel}, only {channels}")
            block = block._replace(samples=block.samples[:, self._channel - 1 : self._channel])
        if self._tap:
            self._tap(block)
        try:
            events = self._timeline.push(block)
        except EdgeascError as error:  # The next device or stream may be of a kind that works.
            raise InputLost(str(error)) if self._source.timing else error from None
        if self._source.timing:
            events += self._check_health(block, channels, events)
        self._processing_seconds += time.thread_time() - began
        return events

    def _check_health(self, block: AudioBlock, channels: int, events: list[Event]) -> list[Event]:
        levels = [event.decision.level_dbfs for event in events if isinstance(event, Decided)]
        if not levels or (state := self._health.push(block.samples, levels)) == self._input:
            return []
        self._input, self._why_waiting = state, ""
        plural = "" if channels == 1 else "s"
        news = ADVICE.get(state, f"is heard at {block.rate} Hz, in {channels} channel{plural}")
        return [self._status(Status, f"{self._source.name} {news}")]

    def _announce(self, message: str) -> None:
        self._notes.append(lambda: [self._status(Notice, message)])

    def _model_change(self, message: str) -> Event:
        return self._status(ModelChange, message, self.model.labels, self.sounds)

    def _status(self, kind: type[Status], message: str, *labels: tuple[str, ...]) -> Event:
        now = unix_time(self._clock, self._clock.monotonic())
        return kind(self._timeline.t, self._input, message, *labels, time=now)
