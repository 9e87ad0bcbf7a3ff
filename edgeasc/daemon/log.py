"""The daemon's news on standard error, at a rate that a flapping input cannot raise."""

import logging
import time

from edgeasc.events import Event, Gap, Status

BURST = 10
SECONDS_PER_LINE = 60.0

logger = logging.getLogger(__name__)


class Log:
    """A sink for `status` and `gap` events: a burst of lines, and then one a minute."""

    EVENTS = (Status, Gap)

    def __init__(self) -> None:
        self._allowance = float(BURST)
        self._checked = time.monotonic()
        self._held: str | None = None
        self._left_out = 0

    def send(self, events: list[Event]) -> None:
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._checked) / SECONDS_PER_LINE, BURST)
        self._checked = now
        for event in events:
            where = f"{event.source}: " if event.source else ""
            if isinstance(event, Status):
                self._add(where + event.message)
            elif isinstance(event, Gap):
                self._add(f"{where}lost {event.duration:g} s of audio ({event.reason})")
        if self._allowance >= 1:
            self._write()

    def close(self) -> None:
        self._write()

    def _add(self, line: str) -> None:
        self._left_out += self._held is not None
        self._held = line
        if self._allowance >= 1:
            self._write()

    def _write(self) -> None:
        if self._held is not None:
            note = f" [{self._left_out} earlier messages left out]" if self._left_out else ""
            logger.info("%s%s", self._held, note)
            self._held, self._left_out = None, 0
            self._allowance -= 1
