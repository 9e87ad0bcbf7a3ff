"""Deciding on many inputs back to back, while the models are still in the processor's cache."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from edgeasc.timing import HOP_SECONDS

FEWEST_INPUTS = 3
"""With fewer, the saving is not worth the delay."""


class Beat:
    """Comes once a hop, and does on one thread the work that is ready. It waits for no input."""

    def __init__(self) -> None:
        self._ready: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        threading.Thread(target=self._run, daemon=True).start()

    def call[Result](self, work: Callable[[], Result]) -> Result:
        future: Future[Result] = Future()
        self._ready.append((work, future))
        return future.result()

    def _run(self) -> None:
        while True:
            time.sleep(-time.monotonic() % HOP_SECONDS)
            answers = []
            while self._ready:
                work, future = self._ready.popleft()
                try:
                    answers.append(partial(future.set_result, work()))
                except Exception as error:
                    answers.append(partial(future.set_exception, error))
            # Only now, so that the threads which they wake do not break into the work.
            for answer in answers:
                answer()
