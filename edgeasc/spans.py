"""A stretch of time with one label, as histories, plots and timelines hold it."""

from dataclasses import dataclass

SCENE, SPEECH, SOUND = "scene", "speech", "sound"


@dataclass(slots=True, eq=False)
class Span:
    kind: str
    label: str
    """Empty for speech."""
    start: float
    end: float
