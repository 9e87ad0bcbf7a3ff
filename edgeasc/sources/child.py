"""A process that writes audio, read so that its hanging or dying cannot hang us."""

import ctypes
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edgeasc.sources.pipes import enlarge, waiting_bytes

KEPT_ERROR_BYTES = 1 << 16
DYING_SECONDS = 0.2
_PR_SET_PDEATHSIG = 1
_prctl = getattr(ctypes.CDLL(None), "prctl", None)


def _die_with_parent() -> None:
    """Linux then ends a process that is stuck on its input even if the daemon is killed."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Child:
    """While `stdin` is left open, its end tells the process that we are gone."""

    def __init__(self, command: Sequence[str]) -> None:
        # In a session of its own, Ctrl-C does not reach it and look like an unplug.
        self._process = process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
        assert process.stdin and process.stdout and process.stderr
        self.stdin, self._pipes = process.stdin, (process.stdin, process.stdout, process.stderr)
        self._audio, self._errors = process.stdout.fileno(), process.stderr.fileno()
        enlarge(self._audio)
        self._poll = select.poll()
        for pipe in (self._audio, self._errors):
            self._poll.register(pipe, select.POLLIN)
        self._partial = memoryview(b"")
        self._filled = 0
        self._complaints = self._counters = b""

    def read(self, count: int, wait: float) -> memoryview | None:
        """Exactly `count` bytes, or None after `wait` seconds: then ask for the same again.

        They are valid until the next call. Raises `EOFError` once it has closed its output.
        """
        if len(self._partial) != count:
            self._partial = memoryview(bytearray(count))
        deadline = time.monotonic() + wait
        while self._filled < count:
            ready = dict(self._poll.poll(1000 * max(deadline - time.monotonic(), 0)))
            if self._errors in ready:
                self._read_errors()
            if self._audio in ready:
                got = os.readv(self._audio, [self._partial[self._filled :]])
                if not got:
                    raise EOFError
                self._filled += got
            elif time.monotonic() >= deadline:
                return None
        self._filled = 0
        return self._partial

    def lacking(self, count: int) -> int:
        """How many bytes have yet to come before `read(count)` can return."""
        return max(count - self._filled - waiting_bytes(self._audio), 0)

    def working(self) -> bool:
        """Whether it has run or loaded anything since the last call. Only Linux tells."""
        before = self._counters
        with suppress(OSError):
            self._counters = Path(f"/proc/{self._process.pid}/stat").read_bytes()
        return self._counters != before or b") R " in before

    def last_words(self) -> list[str]:
        """The last lines that it wrote on standard error: at least one, which may be empty."""
        # ffmpeg closes its output first, and then says why.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(DYING_SECONDS)
            self._read_errors()
        return self._complaints.decode(errors="replace").strip().split("\n")

    def kill(self) -> None:
        self._process.kill()
        for pipe in self._pipes:
            pipe.close()
        # One that is stuck in a driver cannot die yet. The next Popen reaps it.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(DYING_SECONDS)

    def _read_errors(self) -> None:
        if text := os.read(self._errors, KEPT_ERROR_BYTES):
            self._complaints = (self._complaints + text)[-KEPT_ERROR_BYTES:]
        else:
            with suppress(KeyError):
                self._poll.unregister(self._errors)
