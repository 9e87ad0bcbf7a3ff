"""The results so far of a run over many files, from which it can be resumed."""

import hashlib
import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from edgeasc import __version__
from edgeasc.files import fingerprint, make_private_folder, state_folder
from edgeasc.inference.model_file import SHIPPED

KEPT_DAYS = 30


class Journal[Result]:
    """Kept in the user's state folder until the run is complete.

    `settings` are all that the results depend on, besides the files and the shipped models.
    """

    def __init__(self, settings: Sequence[object]) -> None:
        shipped = map(fingerprint, sorted(SHIPPED.glob("*.easc")))
        key = repr((__version__, Path.cwd(), *shipped, *settings))
        self._path = state_folder("runs") / hashlib.sha256(ascii(key).encode()).hexdigest()
        self._places: dict[str, int] = {}
        self._file: IO[bytes] | None = None

    def open(self) -> None:
        with suppress(OSError):  # With nowhere to keep it, a run cannot be resumed.
            make_private_folder(self._path.parent)
            for other in self._path.parent.iterdir():
                if other.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    other.unlink()
            self._file = file = self._path.open("a+b", buffering=0)
            place = file.seek(0)
            with suppress(Exception):  # Its end, or a record that a crash cut short.
                while True:
                    self._places[pickle.load(file)[0]] = place
                    place = file.tell()
            file.truncate(place)

    def get(self, path: str) -> Result | None:
        if self._file is None or (place := self._places.get(fingerprint(path))) is None:
            return None
        self._file.seek(place)
        return pickle.load(self._file)[1]

    def add(self, path: str, result: Result) -> None:
        if self._file:
            with suppress(OSError):
                self._file.write(pickle.dumps((fingerprint(path), result)))

    def close(self, *, is_complete: bool) -> None:
        if self._file:
            self._file.close()
            if is_complete:
                self._path.unlink(missing_ok=True)
