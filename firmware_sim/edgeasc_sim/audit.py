"""Checks the daemon's events against what really happened, in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Callable

from edgeasc.daemon.timeline import IN_FLIGHT_SECONDS
from edgeasc.events import Decided, Event, Gap, SoundEnd, SoundStart, SpeechEnd, SpeechStart
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS
from edgeasc_sim.device import Device, Processor, VirtualClock
from edgeasc_sim.scenario import Scenario

# A gap's length is rounded to the grid of hops, and is at least one.
GAP_TOLERANCE = 1.5 * HOP_SECONDS
LONGEST_JITTER = 12
"""In means."""

type Observer = Callable[[Event, float], None]
"""Takes each event, and the true time that its `time` stands for."""


class Audit:
    """A sink. It also charges the processor for each decision."""

    def __init__(
        self,
        name: str | None,
        scenario: Scenario,
        device: Device,
        clock: VirtualClock,
        processor: Processor,
        observe: Observer,
    ) -> None:
        self._scenario, self._device, self._clock, self._observe = scenario, device, clock, observe
        self._name, self._processor = name, processor
        # The daemon knows a sample's time only from when its DMA period was handed over.
        self._tolerance = (scenario.dma_ms + LONGEST_JITTER * scenario.jitter_ms + 5) / 1000
        self.counts: Counter[str] = Counter()
        self.lost: defaultdict[str, float] = defaultdict(float)
        """Seconds, by reason."""
        self.latencies: Counter[int] = Counter()
        """Decisions, by milliseconds from the hop's last sample."""
        self.violations: Counter[str] = Counter()
        self.covered = 0.0
        self._covered_truly: float | None = None
        self._gap_seconds: float | None = 0.0
        self._open: set[str | None] = set()
        """The sounds that are on, and None during speech."""

    def close(self) -> None:
        pass

    def send(self, events: list[Event]) -> None:
        clock, scenario = self._clock, self._scenario
        for event in events:
            self.counts[event.type] += 1
            self._expect(event.source == self._name, "an event names another input")
            assert event.time is not None
            moment = event.time - clock.wall_offset
            match event:
                case Decided():
                    self._processor.work(clock, scenario.hop_ms * scenario.slowdown / 1000)
                    self.latencies[round(1000 * (clock.now - moment))] += 1
                    self._decision(event.t, moment)
                case Gap():
                    self._gap(event)
                case SpeechStart() | SpeechEnd() | SoundStart() | SoundEnd():
                    what, ends = (
                        getattr(event, "sound", None),
                        isinstance(event, SpeechEnd | SoundEnd),
                    )
                    self._expect((what in self._open) == ends, "a start or an end has no partner")
                    self._open ^= {what}
            self._observe(event, moment)

    def finish(self, seconds: float) -> None:
        self._expect(not self._open, "speech or a sound is left open")
        if self._covered_truly is not None:
            tail = seconds - self._covered_truly - (self._gap_seconds or 0)
            self._expect(tail <= IN_FLIGHT_SECONDS + self._tolerance, "the end is missing")

    def percentile(self, share: float) -> int:
        """Of the latencies, in milliseconds."""
        wanted, seen = share * self.latencies.total(), 0
        for milliseconds, count in sorted(self.latencies.items()):
            if (seen := seen + count) >= wanted:
                return milliseconds
        return 0

    @property
    def deadline_misses(self) -> int:
        return sum(n for ms, n in self.latencies.items() if ms > self._scenario.deadline_ms)

    def _decision(self, t: float, moment: float) -> None:
        gap, tolerance, rate = self._gap_seconds, self._tolerance, self._device.true_rate
        # The daemon cannot know that a run's first block was late until one comes on time.
        delay, arrival = self._device.held_up
        if moment < arrival + SEGMENT_SECONDS + self._scenario.buffer_ms / 1000:
            tolerance += delay
        step = HOP_SECONDS if gap is None else SEGMENT_SECONDS
        self._expect(t == self.covered + step, "t is neither decided nor in a gap")
        if self._covered_truly is not None:
            missing = moment - self._covered_truly - step - (gap or 0)
            allowed = tolerance + (0 if gap is None else GAP_TOLERANCE)
            self._expect(abs(missing) <= allowed, "lost audio is misreported")
        start = moment - SEGMENT_SECONDS * self._scenario.rate / rate
        whole = any(
            first / rate - tolerance <= start and moment <= end / rate + tolerance
            for first, end in reversed(self._device.runs)
        )
        self._expect(whole, "a segment spans lost audio, or is misdated")
        self.covered, self._covered_truly, self._gap_seconds = t, moment, None

    def _gap(self, event: Gap) -> None:
        self._expect(event.t == self.covered, "t is neither decided nor in a gap")
        self._expect(not self._open, "speech or a sound runs through a gap")
        self.lost[event.reason] += event.duration
        self.covered += event.duration
        self._gap_seconds = event.duration

    def _expect(self, condition: bool, violation: str) -> None:
        if not condition:
            self.violations[violation] += 1
