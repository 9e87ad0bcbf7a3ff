"""The project's corpus, and the fifth of it that the encoder never hears."""

import hashlib
from dataclasses import replace
from pathlib import Path

from edgeasc_export.datasets import Recording, load_dataset

# Fixed for good, or figures would rest on audio that a released encoder has heard. This value
# gives every scene a held-out group; it was picked from the tables alone.
SALT = 1175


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
    listed = load_dataset(corpus / name / f"{name}.csv")
    return [replace(each, group=prefix + each.group) for each in listed]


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
    listed = recordings(corpus, name)
    heard = {each.group for each in listed if not is_unseen(each)}
    return [each for each in listed if each.group not in heard]
