"""The one channel by which the parts around an input say that something is wrong."""

import logging
from collections.abc import Callable

log = logging.getLogger(__name__)


class Faults:
    """A fault that lasts, such as a full disk, is announced when it starts and when it ends.

    Any thread may call it. `announce` also takes news that is no lasting fault.
    """

    def __init__(self, announce: Callable[[str], None] = log.info) -> None:
        self.announce = announce
        self._messages: dict[str, str | None] = {}

    @property
    def active(self) -> dict[str, str | None]:
        """Each part's fault, or None while it works."""
        return self._messages.copy()

    def watch(self, part: str) -> None:
        self._messages.setdefault(part)

    def report(self, part: str, message: str) -> None:
        if message != self._messages.get(part):
            self._messages[part] = message
            self.announce(message)

    def clear(self, part: str, news: str) -> None:
        self._messages[part] = None
        self.announce(news)
