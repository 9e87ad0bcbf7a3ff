"""What a dataset consists of."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from edgeasc.arrays import Floats
from edgeasc.sources.file import Audio, open_audio, read_mono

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
    """Its row's cells besides the path and the label, by lower-case column."""
    roles: Mapping[str, bool] = field(default_factory=dict, compare=False)
    """For given splits that are no partition: by split, True to test and False to train."""
    same_as: Path | None = None
    """If several files hold this audio, the first of them."""
    start: float | None = None
    """In seconds. None is the start of the file."""
    end: float | None = None
    """In seconds. None is the end of the file."""
    kind: str | None = None
    """Whether its row says that the label is a scene, a sound or speech."""
    row: str = field(default="", compare=False)
    """The file and line that list it, for messages."""

    @property
    def is_range(self) -> bool:
        return self.start is not None or self.end is not None

    @property
    def range_text(self) -> str:
        """To follow the file's name. It is empty for a whole file."""
        end = "its end" if self.end is None else f"{self.end:.10g} s"
        return f" from {self.start or 0:.10g} s to {end}" if self.is_range else ""

    def __str__(self) -> str:
        return f"{self.path}{self.range_text}"

    def open(self) -> AbstractContextManager[Audio]:
        return open_audio(self.path, start=self.start or 0, end=self.end)

    def read(self, rate: int) -> Floats:
        """All of it in memory, (n,), at `rate` Hz."""
        return read_mono(self.path, rate, start=self.start or 0, end=self.end)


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
        """One line for each file or range that was left out. Commands then exit with status 1."""

    @property
    def labels(self) -> list[str]:
        return sorted({recording.label for recording in self})
