"""Readiness and the watchdog: each notification is one Unix datagram."""

import os
import socket
from contextlib import suppress


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        limit = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self.watchdog_seconds = limit / 4 or None
        """How often to feed it, if there is one."""

    def send(self, state: str) -> None:
        if self._address:
            # The watchdog is the remedy if systemd cannot be reached.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(state.encode(), self._address)
