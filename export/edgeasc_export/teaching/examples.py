"""The stretches that a user has named, as the daemon stores them."""

from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError

ARRAYS = ("embedding", "level_dbfs", "room_embedding", "room_level_dbfs")


class NamedStretch(NamedTuple):
    label: str
    wrong: str | None
    """The answer that the daemon gave, if the user said that it was wrong."""
    embedding: Floats
    """Of its sounding hops, in their order."""
    level_dbfs: Floats
    room_embedding: Floats
    """A sample of the rest of that hour, which may hold anything."""
    room_level_dbfs: Floats


def read_stretch(label: str, wrong: str | None, file: str) -> NamedStretch:
    try:
        with Path(file).open("rb") as opened, np.load(opened) as stored:
            return NamedStretch(label, wrong, *(stored[name].astype(np.float32) for name in ARRAYS))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise EdgeascError(
            f"{file}, an example of {label}, is missing or damaged: delete that example"
        ) from error
