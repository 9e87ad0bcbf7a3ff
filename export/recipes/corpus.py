"""The project's corpus, and the fifth of it that the encoder never hears."""

import csv
import hashlib
from pathlib import Path

from edgeasc_export.datasets import Recording

# Fixed for good, or figures would rest on audio that a released encoder has heard. This value
# gives every scene a held-out group; it was picked from the tables alone.
SALT = 1175
# One Freesound recording may be in several of these.
FROM_FREESOUND = ("places", "esc50", "everyday")


def is_held_out(group: str) -> bool:
    """True for one group in five."""
    return hashlib.sha256(f"{SALT}:{group}".encode()).digest()[0] < 256 // 5


def recordings(corpus: Path, name: str) -> list[Recording]:
    """All rows of places, esc50, everyday, rooms, song, speech, music or phones.

    A group has the same name in every one of them.
    """
    if name == "phones":
        return [
            Recording(path, "speech", f"librispeech-{path.parent.name}", columns={"ship": "yes"})
            for path in sorted(corpus.glob("phones/*/*.ogg"))
        ]
    prefix = "freesound-" if name == "esc50" else ""
    with (corpus / name / f"{name}.csv").open(encoding="utf-8", newline="") as table:
        return [
            Recording(
                corpus / name / row["path"],
                row["label"],
                prefix + row["group"],
                row.get("fold"),
                row,
            )
            for row in csv.DictReader(table)
        ]


def is_shippable(recording: Recording) -> bool:
    """Whether its licence lets a shipped model learn from it."""
    return recording.columns["ship"] == "yes"


def is_unseen(recording: Recording) -> bool:
    """Whether no step of the encoder's training may hear it."""
    return is_held_out(recording.group) or not is_shippable(recording)


def seen(corpus: Path, name: str) -> list[Recording]:
    """What the encoder learns from."""
    return [each for each in recordings(corpus, name) if not is_unseen(each)]


def unseen(corpus: Path, name: str) -> list[Recording]:
    """The recordings of the groups that the encoder has heard nothing of."""
    heard = {each.group for table in {name, *FROM_FREESOUND} for each in seen(corpus, table)}
    return [each for each in recordings(corpus, name) if each.group not in heard]
