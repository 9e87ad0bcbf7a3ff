"""Where spans are written: in files for all recordings, and in files for each."""

import csv
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from edgeasc.errors import EdgeascError
from edgeasc.files import Output, fingerprint, remove_abandoned_parts
from edgeasc.recordings import annotations
from edgeasc.recordings.names import absolute, distinct_names, rttm_names
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.spans import SPEECH
from edgeasc.text import spreadsheet_text

SPEECH_LABELS, ALL_LABELS, RAVEN_TABLE = ".speech.txt", ".labels.txt", ".Table.1.selections.txt"


class SpanFiles:
    """Checks every output before the work. One that belongs to a single recording and may not be
    replaced, such as labels that someone has corrected, is left alone and listed in `refusals`.
    """

    def __init__(
        self,
        files: Sequence[str],
        timeline: Path | None,
        audacity: Path | None,
        raven: Path | None,
        rttm: Path | None,
        *,
        overwrite: bool,
    ) -> None:
        inputs = [fingerprint(file) for file in files]
        if timeline and rttm and timeline.resolve() == rttm.resolve():
            raise EdgeascError(f"--timeline and --rttm both name {rttm}: change one")
        self._timeline = timeline and Output(timeline, inputs, overwrite=overwrite)
        self._rttm = rttm and Output(rttm, inputs, overwrite=overwrite)
        self.wholes = [output for output in (self._timeline, self._rttm) if output]
        """The files for all recordings."""
        for output in self.wholes:
            remove_abandoned_parts(output.path.parent)
        names = distinct_names(files, (Path(file).stem for file in files))
        self._ids = rttm_names(names) if rttm else names
        self.refusals: list[EdgeascError] = []
        self._own: dict[tuple[str, str], Output] = {}
        stems = Counter(_without_suffix(path).casefold() for path in set(map(absolute, files)))
        folders = {SPEECH_LABELS: audacity, ALL_LABELS: audacity, RAVEN_TABLE: raven}
        for ending, folder in ((key, value) for key, value in folders.items() if value):
            for file, identity in zip(files, inputs, strict=True):
                base = str(folder / names[file])
                # Training finds labels that lie beside their recording.
                if ending != SPEECH_LABELS and absolute(file).is_relative_to(absolute(folder)):
                    is_alone = stems[_without_suffix(absolute(file)).casefold()] == 1
                    base = _without_suffix(Path(file)) if is_alone else file
                (path := Path(base + ending)).parent.mkdir(parents=True, exist_ok=True)
                try:
                    self._own[file, ending] = Output(path, [identity], overwrite=overwrite)
                except EdgeascError as error:
                    self.refusals.append(error)

    @contextmanager
    def writing(self) -> Iterator[Callable[[str, list[ScoredSpan]], None]]:
        """A function that takes each recording's spans. If it gets none, earlier results stay."""
        with ExitStack() as stack:
            opened: dict[Output, IO[bytes]] = {}

            def append(output: Output, lines: bytes, header: bytes = b"") -> None:
                if output not in opened:
                    partial = stack.enter_context(output.writing())
                    opened[output] = stack.enter_context(partial.open("wb"))
                    opened[output].write(header)
                opened[output].write(lines)

            def write(file: str, spans: list[ScoredSpan]) -> None:
                speech = [span for span in spans if span.kind == SPEECH]
                if self._timeline:
                    rows = annotations.csv_rows(_path_from(self._timeline.path, file), spans)
                    header = annotations.csv_lines([annotations.CSV_COLUMNS])
                    append(self._timeline, annotations.csv_lines(rows), header)
                if self._rttm:
                    append(self._rttm, annotations.rttm_lines(self._ids[file], speech))
                if output := self._own.get((file, SPEECH_LABELS)):
                    output.write(annotations.audacity_labels(speech))
                if output := self._own.get((file, ALL_LABELS)):
                    output.write(annotations.audacity_labels(spans))
                if output := self._own.get((file, RAVEN_TABLE)):
                    output.write(annotations.raven_table(Path(file).name, spans))

            yield write


@contextmanager
def updating(table: Output) -> Iterator[Callable[[str, list[ScoredSpan]], None]]:
    """A function that takes each recording's speech. The table keeps its rows for all others."""
    written = set()
    with table.writing() as partial, partial.open("wb") as file:

        def write(name: str, speech: list[ScoredSpan]) -> None:
            file.write(annotations.csv_lines(annotations.csv_rows(name, speech)))
            written.add(annotations.encoded(spreadsheet_text(name)).decode())

        file.write(annotations.csv_lines([annotations.CSV_COLUMNS]))
        yield write
        if table.path.is_file():
            with table.path.open(encoding="utf-8", errors="replace", newline="") as earlier:
                rows = (row for row in csv.reader(earlier) if row[1:2] == [SPEECH])
                file.write(annotations.csv_lines(row for row in rows if row[0] not in written))


def _path_from(table: Path, file: str) -> str:
    """How a CSV names a recording: as training reads it, from the CSV's own folder."""
    if file == "-" or Path(file).is_absolute() or (table.exists() and not table.is_file()):
        return file
    path = Path(file)
    return os.path.relpath(path.parent.resolve() / path.name, table.parent.resolve())


def _without_suffix(path: Path) -> str:
    return str(path.parent / path.stem)
