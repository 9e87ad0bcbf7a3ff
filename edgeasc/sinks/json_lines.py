"""One JSON object a line."""

import json
from collections.abc import Callable

from edgeasc.events import Event

_encode = json.JSONEncoder(check_circular=False).encode


def to_json(event: Event) -> str:
    """One line of ASCII."""
    return _encode(event.to_dict())


class JsonLines:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write

    def send(self, events: list[Event]) -> None:
        if events:
            self._write("\n".join(map(to_json, events)) + "\n")

    def close(self) -> None:
        pass
