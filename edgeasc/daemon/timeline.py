"""From blocks to events: where audio was lost, and what time it was."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from edgeasc.daemon.clock import Clock, unix_time
from edgeasc.events import Event, EventDetector, Gap
from edgeasc.sources.source import AudioBlock, Timing
from edgeasc.timing import HOP_SECONDS, HOPS_PER_SECOND, SEGMENT_SECONDS, hop_boundary

if TYPE_CHECKING:
    from edgeasc.engine import Decision, Engine

MOST_BACKLOG_SECONDS = 2.0
# At shutdown, this much audio may still be on its way, and is no loss.
IN_FLIGHT_SECONDS = 1.0
# An input's clock is followed without gaps while it is off by no more than this share.
MOST_DRIFT = 0.005


class Timeline:
    """Lays *stretches* of unbroken audio on the engine's grid of hops.

    A gap is whatever lies between the segments that were decided, so decisions and gaps cover `t`
    exactly. It is announced with the first decision after it, when its length is known.
    """

    def __init__(
        self,
        make_engine: Callable[[int], Engine],
        rate: int,
        detector: EventDetector,
        clock: Clock,
        timing: Timing | None,
    ) -> None:
        self._make_engine, self._detector = make_engine, detector
        self._clock, self._timing = clock, timing
        self.engine = make_engine(rate)
        self._next_hop = 0
        """The first at which a stretch may begin."""
        self._running = False
        self._origin: float | None = None
        """When `t` was 0, on the monotonic clock. It moves as the input's clock drifts."""
        self._punctual = 0.0
        """When a block last came less than a hop late."""
        self._gap: tuple[str, float | None] | None = None
        """The open gap's reason, and when it began."""
        self.t = 0.0
        """Everything up to here is decided or reported as lost."""

    def wait_until_due(self, block: AudioBlock) -> AudioBlock:
        """Hold back a block that has come early in a burst, so that time never runs backwards."""
        if not (self._running and self._timing and self._timing.bursts):
            return block
        assert block.captured is not None
        due = self._due(block) - MOST_DRIFT * len(block.samples) / block.rate
        if due <= block.captured:
            return block
        self._clock.sleep(due - block.captured)
        return block._replace(captured=due)

    def is_punctual(self, block: AudioBlock) -> bool:
        return self._running and self._clock.monotonic() - self._due(block) < HOP_SECONDS / 2

    def push(self, block: AudioBlock) -> list[Event]:
        """Raises `EdgeascError` for a format that the engine cannot take."""
        if self._timing is None:
            return self._place(block) + self._publish(self.engine.push(block.samples))
        assert block.captured is not None
        if block.overrun:
            return self.interrupt("overrun")
        # Once behind, catch up well, or every block would be on the edge of being dropped.
        allowed = MOST_BACKLOG_SECONDS if self._running else MOST_BACKLOG_SECONDS / 4
        if self._clock.monotonic() - block.captured > allowed:
            return self.interrupt("backlog")
        if self._running and self._continues(block, block.captured, self._timing):
            return self._publish(self.engine.push(block.samples))
        events = self.interrupt("stall")
        cut = self._begin(block, block.captured)
        return events + self._publish(self.engine.push(block.samples[cut:]))

    def interrupt(self, reason: str) -> list[Event]:
        """End the stretch, and any speech and sounds in it."""
        if not self._running:
            return []
        self._running = False
        self._next_hop = self.engine.position * HOPS_PER_SECOND // self.engine.sample_rate + 1
        events = self._publish(self.engine.flush()) + self._dated(self._detector.close())
        self._gap = self._gap or (reason, None if self._origin is None else self._origin + self.t)
        return events

    def replace_engine(self) -> list[Event]:
        events = self.interrupt("reload")
        self.engine = self._make_engine(self.engine.sample_rate)
        return events

    def close(self) -> list[Event]:
        """End everything that is open."""
        events = self.interrupt("shutdown")
        if self._timing and self._gap and self._gap[1] is not None:
            lost = self._clock.monotonic() - self._gap[1]
            if lost > IN_FLIGHT_SECONDS:
                events.append(self._end_gap(self.t + round(lost * HOPS_PER_SECOND) * HOP_SECONDS))
        return events

    def _place(self, block: AudioBlock) -> list[Event]:
        """Move on to where a recording says that `block` begins."""
        assert block.position is not None
        events: list[Event] = []
        if block.captured is not None:
            self._origin = block.captured - (block.position + len(block.samples)) / block.rate
        if missing := block.position - self.engine.position:
            self._running = True
            events = self.interrupt("dropout")
            self.engine.skip(missing)
        self._running = True
        return events

    def _due(self, block: AudioBlock) -> float:
        """When `block` should come, if it follows on from the last."""
        assert self._origin is not None
        rate = self.engine.sample_rate
        return self._origin + self.engine.position / rate + len(block.samples) / block.rate

    def _continues(self, block: AudioBlock, captured: float, timing: Timing) -> bool:
        """Whether `block` came when it was due. If so, follow the input's clock."""
        assert self._origin is not None
        late = captured - self._due(block)
        if late < HOP_SECONDS:
            self._punctual = captured
        # Audio that was only held up catches up. A delay that stays was a loss.
        stays_late = captured - self._punctual > timing.timeout
        if late > timing.jitter or stays_late or block.rate != self.engine.sample_rate:
            return False
        # The earliest blocks say the most about the time.
        self._origin += min(late, MOST_DRIFT * len(block.samples) / block.rate)
        return True

    def _begin(self, block: AudioBlock, captured: float) -> int:
        """Start a stretch in `block`, and say how many of its samples to leave out."""
        rate, count = block.rate, len(block.samples)
        if self.engine.sample_rate != rate:
            self.engine = self._make_engine(rate)
        engine = self.engine
        # Cut the first block so that each later one completes a hop just as it arrives.
        hop = hop_boundary(1, rate)
        first = hop_boundary(-(-engine.position * HOPS_PER_SECOND // rate), rate)
        due = engine.samples_due - (first - engine.position)
        cut = (count - due) % hop if count >= hop else 0
        start = captured - (count - cut) / rate

        hops = 0
        if self._origin is not None:
            # A stream that is opened again may begin with seconds that it has sent before.
            repeated = math.floor((self._origin + self.t - start) * HOPS_PER_SECOND) * hop
            repeated = min(max(repeated, 0), count - cut)
            cut, start = cut + repeated, start + repeated / rate
            hops = max(self._next_hop, round((start - self._origin) * HOPS_PER_SECOND))
        engine.skip(hop_boundary(hops, rate) - engine.position)
        self._running, self._origin, self._punctual = True, start - hops * HOP_SECONDS, captured
        return cut

    def _publish(self, decisions: list[Decision]) -> list[Event]:
        if not decisions:
            return []
        gap = [self._end_gap(decisions[0].t - SEGMENT_SECONDS)] if self._gap else []
        self.t = decisions[-1].t
        return gap + self._dated(self._detector.push(decisions))

    def _end_gap(self, end: float) -> Event:
        assert self._gap
        (reason, began), self._gap = self._gap, None
        start, self.t = self.t, end
        time = None if began is None else unix_time(self._clock, began)
        return Gap(start, end - start, reason, time=time)

    def _dated(self, events: list[Event]) -> list[Event]:
        if self._origin is not None:
            origin = unix_time(self._clock, self._origin)
            for event in events:
                event.time = origin + event.t
        return events
