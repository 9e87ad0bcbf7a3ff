"""Time, so that a simulation can supply its own."""

from typing import Protocol


class Clock(Protocol):
    """The `time` module is the real one."""

    def monotonic(self) -> float: ...

    def time(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


def unix_time(clock: Clock, moment: float) -> float:
    """A moment on the monotonic clock, by the wall clock as it is set now."""
    return moment + clock.time() - clock.monotonic()
