"""The capture process's pacing, on a driver in virtual time."""

from types import SimpleNamespace

import numpy as np
import pytest

from edgeasc.sources import capture


class Driver:
    """Hands over a period at a time. Every hundredth sleep lasts `oversleep` too long."""

    blocksize, samplerate = 12_000, 48_000

    def __init__(self, period, oversleep):
        self._period, self._oversleep = period, oversleep
        self.now, self.sleeps, self.delays = 0.0, 0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.sleeps += 1
        self.now += seconds + self._oversleep * (self.sleeps % 100 == 0)

    def start(self):
        pass

    @property
    def read_available(self):
        return (self.now // self._period - len(self.delays)) * self.blocksize

    def read(self, frames):
        if len(self.delays) == 1500:
            raise EOFError
        self.delays.append(self.now - (len(self.delays) + 1) * self._period)
        return b"", False


@pytest.mark.parametrize("drift", [-0.001, 0, 0.001])
@pytest.mark.parametrize(("oversleep", "most_sleeps"), [(0, 2), (0.2, 2), (1.6, 4)])
def test_blocks_leave_promptly_and_a_hold_up_leaves_no_lasting_delay(
    monkeypatch, drift, oversleep, most_sleeps
):
    driver = Driver(0.25 / (1 + drift), oversleep)
    monkeypatch.setattr(capture, "time", driver)
    monkeypatch.setattr(capture, "os", SimpleNamespace(writev=lambda *_: None))
    with pytest.raises(EOFError):
        capture.send_blocks(driver)
    late = np.count_nonzero(np.array(driver.delays) > 0.006)
    assert late <= driver.sleeps // 100 * np.ceil(4 * oversleep)
    assert driver.sleeps < most_sleeps * len(driver.delays)


class SharedCard(Driver):
    """Like dsnoop, it starts afresh when its buffer overflows, and then says so at a read."""

    def __init__(self, capacity):
        super().__init__(0.25, 0)
        self._capacity, self._emptied, self._overrun = capacity / self.samplerate, 0.0, False
        self.overruns = 0

    def sleep(self, seconds):
        super().sleep(seconds + 0.002)

    @property
    def read_available(self):
        if self.now - self._emptied > self._capacity:
            self._emptied, self._overrun = self.now, True
            raise RuntimeError("Input overflowed", capture.INPUT_OVERFLOWED)
        return (self.now - self._emptied) * self.samplerate

    def read(self, frames):
        if self.now > 60:
            raise EOFError
        self._emptied += 0.25
        self.now = max(self.now, self._emptied)
        self.delays.append(self.now - self._emptied)
        overrun, self._overrun = self._overrun, False
        self.overruns += overrun
        return b"", overrun


@pytest.mark.parametrize("capacity", [1024, 4096, 11_000, 12_100, 12_288, 16_384])
def test_a_buffer_of_any_size_delivers_its_audio(monkeypatch, capacity):
    card = SharedCard(capacity)
    monkeypatch.setattr(capture, "time", card)
    monkeypatch.setattr(capture, "os", SimpleNamespace(writev=lambda *_: None))
    with pytest.raises(EOFError):
        capture.send_blocks(card)
    assert len(card.delays) >= 236 and card.overruns <= 2
