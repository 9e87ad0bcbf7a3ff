"""A file or a pipe as a pipeline's source."""

import time

from edgeasc.sources.audio import Audio, block_samples
from edgeasc.sources.source import AudioBlock, Source

# A pipe is paced a little fast, so that a fast sound card behind it builds no backlog.
PIPE_SPEED = 1.002


class Playback(Source):
    """With `realtime`, it keeps to the clock and dates its blocks."""

    timing = None

    def __init__(self, audio: Audio, name: str, *, realtime: bool = False) -> None:
        self.name = name
        self._blocked = False
        self._audio, self._realtime = audio, realtime
        self._origin = 0.0

    def start(self) -> None:
        self._origin = time.monotonic()

    def read(self, wait: float, due: int) -> AudioBlock:
        audio, count = self._audio, due
        # The first decision does not wait for a batch, and no decision waits for a pipe to fill.
        if not self._realtime and audio.position >= audio.rate // 2:
            batch = due + block_samples(audio.rate, audio.channels) - 1
            count = max(due, min(batch, audio.ready)) if audio.live else batch
        self._blocked = audio.live
        try:
            samples = audio.read(count)
        finally:
            self._blocked = False
        if not len(samples):
            raise EOFError
        captured = self._keep_pace(len(samples) / audio.rate) if self._realtime else None
        return AudioBlock(samples, audio.rate, captured, position=audio.position - len(samples))

    def stop(self) -> None:
        """Whoever opened the audio closes it."""

    def break_off(self) -> None:
        """For a signal handler: nothing but an exception ends a read that waits on a pipe."""
        if self._blocked:
            self._blocked = False
            raise EOFError

    def _keep_pace(self, step: float) -> float:
        now, t = time.monotonic(), self._audio.position / self._audio.rate
        if self._audio.live:
            self._origin = max(self._origin - step * (PIPE_SPEED - 1), now - t)
        time.sleep(max(self._origin + t - now, 0))
        return self._origin + t
