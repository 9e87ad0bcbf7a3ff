"""Keeping a source open: timeouts, and retries with a capped back-off."""

import math

from edgeasc.daemon.clock import Clock
from edgeasc.sources.source import AudioBlock, InputLost, Source, Timing

# Longer than a hop, so it adds no wake-ups. Short enough to act on a signal in time.
WAIT_SECONDS = 0.3
FIRST_PAUSE = 0.25
# Added to the timeout while a process starts and opens the input.
OPENING_SECONDS = 1.0
# A small or busy board can need far longer, and gets this much while it is seen to work.
SLOWEST_OPENING_SECONDS = 30.0
# An input that worked this long is retried from the first pause again.
STEADY_SECONDS = 5.0
_WITHOUT_LIMIT = Timing(timeout=math.inf, jitter=math.inf, longest_pause=0)


class Supervisor:
    def __init__(self, source: Source, clock: Clock) -> None:
        self._source, self._clock = source, clock
        self._timing = source.timing or _WITHOUT_LIMIT
        self._running = self._delivered = False
        self._started = self._deadline = self._next_start = clock.monotonic()
        self._pause = FIRST_PAUSE
        self.reconnects = 0
        """How often the input was opened again after it had worked."""

    def drop(self) -> None:
        """Close the input, and open it afresh after a pause."""
        self.close()
        now = self._clock.monotonic()
        if self._delivered and now - self._started > STEADY_SECONDS:
            self._pause = FIRST_PAUSE
        self._next_start = self._started + self._pause
        self._pause = min(2 * self._pause, self._timing.longest_pause)
        self.reconnects += self._delivered
        self._delivered = False

    def close(self) -> None:
        self._source.stop()
        self._running = False

    def read(self, due: int) -> AudioBlock | None:
        """The next block, or None after a short wait. After `InputLost`, call `drop`."""
        timeout = self._timing.timeout
        if not self._running:
            now = self._clock.monotonic()
            if now < self._next_start:
                self._clock.sleep(min(self._next_start - now, WAIT_SECONDS))
                return None
            self._started, self._deadline = now, now + timeout + OPENING_SECONDS
            try:
                self._source.start()
            except OSError as error:  # Out of memory or processes, which may pass.
                raise InputLost(str(error)) from error
            self._running = True
        asked = self._clock.monotonic()
        block = self._source.read(WAIT_SECONDS, due)
        if block is not None:
            self._delivered, self._deadline = True, self._clock.monotonic() + timeout
        elif asked < self._started + SLOWEST_OPENING_SECONDS and self._source.opening():
            self._deadline = max(self._deadline, self._clock.monotonic() + timeout)
        elif asked > self._deadline - WAIT_SECONDS:
            raise InputLost(f"no audio came for {timeout:g} s")
        return block
