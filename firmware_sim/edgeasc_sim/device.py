"""A sound card in virtual time, as a source for the real daemon."""

import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from edgeasc.daemon.settings import MOST_INPUTS
from edgeasc.sources.microphone import TIMING
from edgeasc.sources.source import AudioBlock, InputLost, Source
from edgeasc_sim.scenario import Fault, Scenario
from edgeasc_sim.signal_path import Converter, Room

OPENING_SECONDS = 0.3


class VirtualClock:
    """`now` is the true time, in seconds after the recording's first sample."""

    def __init__(self) -> None:
        self.now = 0.0
        self.wall_offset = datetime(2040, 1, 1, tzinfo=UTC).timestamp()

    def monotonic(self) -> float:
        return self.now

    def time(self) -> float:
        return self.now + self.wall_offset

    def sleep(self, seconds: float, /) -> None:
        self.now += seconds


class Processor:
    """One core, on which the inputs' decisions take turns."""

    def __init__(self) -> None:
        # Inputs' clocks are a little apart, so work is booked out of order.
        self._booked: deque[tuple[float, float]] = deque(maxlen=4 * MOST_INPUTS)

    def work(self, clock: VirtualClock, seconds: float) -> None:
        start = clock.now
        for begin, end in sorted(span for span in self._booked if span[1] > start):
            if begin < start + seconds:
                start = max(start, end)
        self._booked.append((start, start + seconds))
        clock.now = start + seconds


class Device(Source):
    """DMA moves periods into a finite buffer, from which a capture process takes whole blocks.

    Its first stream begins `lead_in` samples before the recording does.
    """

    name = "the simulated microphone"

    def __init__(
        self,
        scenario: Scenario,
        room: Room,
        clock: VirtualClock,
        lead_in: int,
        on_fault: Callable[[Fault], None],
    ) -> None:
        self._scenario, self._room, self._clock, self._on_fault = scenario, room, clock, on_fault
        slack = (scenario.buffer_ms - scenario.read_ms) / 1000
        self.timing = replace(TIMING, jitter=slack)
        self._convert = Converter(scenario)
        self._random = random.Random(scenario.seed)
        self.true_rate = scenario.rate * (1 + scenario.drift_ppm / 1e6)
        self._period, self._block, self._capacity = (
            math.ceil(ms * scenario.rate / 1000)
            for ms in (scenario.dma_ms, scenario.read_ms, scenario.buffer_ms)
        )
        clock.now = -lead_in / self.true_rate - OPENING_SECONDS
        self._schedule = scenario.schedule()
        self._coming = next(self._schedule, None)
        self._until = dict.fromkeys(("unplug", "hang", "mute"), -math.inf)
        self._opened = self._next = 0
        self._unplugged = self._hung = self._overrun = False
        self._delay = 0.0
        self._stalls: deque[tuple[float, float]] = deque(maxlen=8)
        self.runs: deque[list[int]] = deque(maxlen=8)
        """The first and the end sample of the latest runs of unbroken audio that were delivered."""
        self.held_up = (0.0, 0.0)
        """How long a stall held up the first block of the latest run, and when that came."""

    def start(self) -> None:
        self._suffer()
        now = self._clock.now
        self._opened = self._next = round((now + OPENING_SECONDS) * self.true_rate)
        self._unplugged, self._hung = now < self._until["unplug"], now < self._until["hang"]
        self._overrun = False

    def stop(self) -> None:
        self._hung = True

    def read(self, wait: float, due: int) -> AudioBlock | None:
        clock = self._clock
        deadline = clock.now + wait
        while True:
            self._suffer()
            if self._unplugged and not self._hung:
                raise InputLost("it is unplugged")
            arrival = math.inf if self._hung else self._arrival()
            if arrival <= clock.now:
                return self._deliver(arrival)
            if deadline <= clock.now:
                return None
            coming = max(self._coming.at, clock.now) if self._coming else math.inf
            clock.now = min(arrival, deadline, coming)

    def _arrival(self) -> float:
        """When the capture process gets the next block."""
        periods = -(-(self._next + self._block - self._opened) // self._period)
        moment = (self._opened + periods * self._period) / self.true_rate + self._delay
        for begin, end in self._stalls:
            if begin <= moment < end:
                moment = end
        return moment

    def _deliver(self, arrival: float) -> AudioBlock:
        scenario, first = self._scenario, self._next
        if arrival < self._until["mute"]:
            samples = np.full((self._block, scenario.channels), scenario.dc_offset, np.float32)
        else:
            samples = self._convert(self._room(first, self._block))
        self._next += self._block
        if self.runs and self.runs[-1][1] == first:
            self.runs[-1][1] = self._next
        else:
            self.runs.append([first, self._next])
            stalled = any(end == arrival for _, end in self._stalls)
            self.held_up = (stalled * (arrival - self._next / self.true_rate), arrival)
        overrun, self._overrun = self._overrun, False
        if (written := round(arrival * self.true_rate)) - first > self._capacity:
            # Like ALSA, start again with an empty buffer.
            self._opened = self._next = written
            overrun = True
        self._delay = self._random.expovariate(1000) * scenario.jitter_ms
        return AudioBlock(samples, scenario.rate, arrival, overrun)

    def _suffer(self) -> None:
        clock = self._clock
        now = clock.now  # Or stalls that overlap could keep this going for ever.
        while (fault := self._coming) and fault.at <= now:
            self._coming = next(self._schedule, None)
            end = fault.at + fault.seconds
            match fault.kind:
                case "stall" | "busy":
                    clock.now = max(clock.now, end)
                    if fault.kind == "stall":
                        self._stalls.append((fault.at, end))
                case "overrun" | "dropout":
                    self._next += round(fault.seconds * self.true_rate)
                    self._overrun |= fault.kind == "overrun"
                case "clock_step":
                    clock.wall_offset += fault.seconds
                case "unplug" | "hang" | "mute":
                    self._until[fault.kind] = max(self._until[fault.kind], end)
                    self._unplugged |= fault.kind == "unplug"
                    self._hung |= fault.kind == "hang"
            self._on_fault(fault)
