"""Labels as people type them."""

import re
import unicodedata
from collections.abc import Iterable

from edgeasc.errors import EdgeascError
from edgeasc.inference.models import SILENCE, UNKNOWN
from edgeasc.teaching.steps import Kind

LONGEST_LABEL = 64
NOTHING: dict[Kind, str] = {"scene": UNKNOWN, "sound": "background"}
"""The label of a stretch that is none of the scenes, or holds none of the sounds."""


def typed_label(text: str, kind: Kind, known: Iterable[str]) -> str:
    """A phone's `Running water ` is the known `running_water`, and not a second label."""
    label = unicodedata.normalize("NFC", " ".join(text.split()))
    for other in (*known, NOTHING[kind]):
        if _spelling(other) == _spelling(label):
            return other
    if not 0 < len(label) <= LONGEST_LABEL:
        raise EdgeascError(f"give a label of 1 to {LONGEST_LABEL} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise EdgeascError("the label holds a control character: type it again")
    if _spelling(label) in (SILENCE, UNKNOWN):
        raise EdgeascError(f"edgeasc gives '{label}' a meaning of its own: choose another label")
    return label


def _spelling(label: str) -> str:
    return re.sub("[ _-]+", " ", label).casefold()
