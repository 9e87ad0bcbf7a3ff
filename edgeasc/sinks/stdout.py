"""The sink on standard output: a live view for people, JSON lines for programs."""

import os
import sys
import threading
from collections.abc import Sequence

from edgeasc.errors import EdgeascError
from edgeasc.events import Event
from edgeasc.sinks import Sink, Stream
from edgeasc.sinks.json_lines import JsonLines


class _Shared:
    """One sink for several inputs, whose threads take turns. The last to leave closes it."""

    def __init__(self, sink: Sink, inputs: int) -> None:
        self._sink, self._inputs, self._lock = sink, inputs, threading.Lock()

    def send(self, events: list[Event]) -> None:
        with self._lock:
            self._sink.send(events)

    def close(self) -> None:
        with self._lock:
            self._inputs -= 1
            if not self._inputs:
                self._sink.close()


def open_stdout(streams: Sequence[Stream]) -> Sink:
    """The sink of all `streams`, each of which closes it once."""
    if sys.stdout is None:
        raise EdgeascError("standard output is closed: add --quiet")
    sink: Sink = JsonLines(_write)
    if sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from edgeasc.sinks.terminal import TerminalView

        sources, colour = [each.name for each in streams], not os.environ.get("NO_COLOR")
        sink = TerminalView(_write, _size, sources, live=streams[0].live, colour=colour)
    return _Shared(sink, len(streams)) if len(streams) > 1 else sink


def _size() -> tuple[int, int]:
    columns, lines = os.get_terminal_size(sys.stdout.fileno())
    return columns or 80, lines or 24  # A serial console reports zeros.


def _write(text: str) -> None:
    # Unbuffered, so a thread that is stuck on a full pipe holds no lock that the exit waits for.
    left = memoryview(text.encode(sys.stdout.encoding, "replace"))
    while left:
        left = left[os.write(sys.stdout.fileno(), left) :]
