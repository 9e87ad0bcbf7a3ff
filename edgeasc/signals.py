"""Ending on a signal: with a clean-up, but within a limit of time."""

import atexit
import os
import signal
import sys
from collections.abc import Callable, Iterable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOPPING_SECONDS = 0.9
UNWINDING_SECONDS = 10.0


def unwind_on_signals() -> None:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that all clean-up runs."""

    def unwind(number: int, _: object) -> None:
        if _set_limit(UNWINDING_SECONDS, status=128 + number):
            sys.exit(128 + number)

    _handle((signal.SIGTERM, signal.SIGHUP), unwind)


def on_stop(action: Callable[[], None], seconds: float = STOPPING_SECONDS) -> None:
    """For a stream, whose normal end is a signal: call `action`, and succeed within `seconds`."""

    def stop(*_: object) -> None:
        _set_limit(seconds, status=0)
        action()

    _handle(STOP_SIGNALS, stop)


def stop_now() -> None:
    """From any thread, do what a signal to stop would."""
    os.kill(os.getpid(), signal.SIGTERM)


# As Python ends, it gives up its handlers, and the limit would then kill it.
@atexit.register
def take_time() -> None:
    """Lift the limit for work that is worth waiting for. Another signal sets it again."""
    signal.setitimer(signal.ITIMER_REAL, 0)


def _handle(numbers: Iterable[int], handler: Callable[[int, object], None]) -> None:
    for number in numbers:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, handler)


def _set_limit(seconds: float, status: int) -> bool:
    """Leave after `seconds`, whatever is stuck by then. False if a limit is running already."""
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        return False
    signal.signal(signal.SIGALRM, lambda *_: os._exit(status))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    return True
