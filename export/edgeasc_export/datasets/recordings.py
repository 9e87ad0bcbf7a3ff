"""What a dataset consists of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

MAX_RECORDINGS = 250_000


@dataclass(frozen=True)
class Recording:
    """An audio file, or a range of one. A `group` never parts between training and test."""

    path: Path
    label: str
    group: str
    fold: str | None = None
    """The given fold that tests it."""
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The table's other columns, by lower-case name."""
    roles: Mapping[str, bool] = field(default_factory=dict, compare=False)
    """For given splits that are no partition: by split, True to test and False to train."""
    same_as: Path | None = None
    """If several files hold this audio, the first of them."""
    start: float | None = None
    """In seconds. None is the start of the file."""
    end: float | None = None
    """In seconds. None is the end of the file."""


class Dataset(list[Recording]):
    """A list of readable recordings, with what the user should hear about the rest."""

    def __init__(
        self,
        recordings: Iterable[Recording],
        layout: str,
        notes: Iterable[str] = (),
        problems: Iterable[str] = (),
    ) -> None:
        super().__init__(recordings)
        self.layout = layout
        self.notes = list(notes)
        """What was mended, such as two spellings of a label."""
        self.problems = list(problems)
        """One line for each file that was left out. Commands then exit with status 1."""

    @property
    def labels(self) -> list[str]:
        return sorted({recording.label for recording in self})
