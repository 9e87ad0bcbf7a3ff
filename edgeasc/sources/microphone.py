"""A microphone, through the capture process."""

import json
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from edgeasc.errors import EdgeascError
from edgeasc.sources import capture
from edgeasc.sources.child import Child
from edgeasc.sources.source import AudioBlock, InputLost, Source, Timing

# The driver's buffer lets a block be this late with nothing lost.
SLACK_SECONDS = (capture.BUFFER_BLOCKS - 1) / capture.BLOCKS_PER_SECOND
TIMING = Timing(timeout=2.0, jitter=SLACK_SECONDS, longest_pause=2.0)
LISTING_SECONDS = 10


class _Capture:
    """One run of the capture process."""

    def __init__(self, **request: Any) -> None:
        self.child = Child([sys.executable, "-P", capture.__file__, json.dumps(request)])
        self._length: int | None = None

    def answer(self, wait: float) -> dict[str, Any] | None:
        if self._length is None:
            if (prefix := self.read(capture.LENGTH.size, wait)) is None:
                return None
            (self._length,) = capture.LENGTH.unpack(prefix)
        if (text := self.read(self._length, wait)) is None:
            return None
        answer = json.loads(bytes(text))
        if "fatal" in answer:
            raise EdgeascError(answer["fatal"])
        return answer

    def read(self, count: int, wait: float) -> memoryview | None:
        try:
            return self.child.read(count, wait)
        except EOFError:
            raise InputLost(self.child.last_words()[-1] or "the capture process ended") from None


class Microphone(Source):
    """`device` is a name or a part of one, and is looked up at every start."""

    def __init__(
        self,
        device: str | None = None,
        *,
        rate: int | None = None,
        least_channels: int = 1,
        timeout: float | None = None,
    ) -> None:
        self.name = "the default input" if device is None else repr(device)
        self.timing = replace(TIMING, timeout=timeout or TIMING.timeout)
        self._request = {"device": device, "rate": rate, "least_channels": least_channels}
        self._capture: _Capture | None = None
        self._format: dict[str, Any] | None = None

    def start(self) -> None:
        self._capture, self._format = _Capture(**self._request), None

    def opening(self) -> bool:
        assert self._capture
        return self._format is None and self._capture.child.working()

    def read(self, wait: float, due: int) -> AudioBlock | None:
        assert self._capture
        if self._format is None:
            self._format = self._capture.answer(wait)
            return None
        rate, frames, channels = (self._format[key] for key in ("rate", "frames", "channels"))
        record = self._capture.read(capture.STAMP.size + 4 * frames * channels, wait)
        if record is None:
            return None
        samples = np.ndarray((frames, channels), np.float32, record, capture.STAMP.size)
        return AudioBlock(samples, rate, *capture.STAMP.unpack_from(record))

    def stop(self) -> None:
        if self._capture:
            self._capture.child.kill()
            self._capture = None


def list_inputs() -> list[capture.Device]:
    """Each input's `name`, `channels` and `rate`, and whether it is the `default`."""
    listing = _Capture()
    try:
        answer = listing.answer(LISTING_SECONDS)
    finally:
        listing.child.kill()
    if answer is None:
        raise EdgeascError("the sound system does not answer: restart it, or replug the microphone")
    return answer["inputs"]
