"""The rows of a text table, as spreadsheets save them."""

import csv
import io
import os
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path

from edgeasc.errors import EdgeascError
from edgeasc.sources.file import AUDIO_SUFFIXES
from edgeasc_export.datasets.recordings import MAX_RECORDINGS
from edgeasc_export.datasets.text import spelling_key, tidy

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 20

type Line = tuple[int, list[str]]
"""A row's line number, and its cells."""
type OtherNames = Mapping[str, tuple[str, ...]]
"""For each column, what else a header may call it."""


def find_header(
    path: Path, text: str, names: OtherNames, needed: Collection[str]
) -> tuple[str, Line] | None:
    """The delimiter that shows a row with the `needed` columns, and that row."""
    for delimiter in DELIMITERS:
        for line in top_lines(path, text, delimiter):
            if set(column_names(line[1], names)).issuperset(needed):
                return delimiter, line
    return None


def rows_below(
    path: Path, text: str, delimiter: str, header: Line, columns: list[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, for messages, and its cells by column. A repeated header is passed over."""
    below = (line for line in lines(path, text, delimiter) if line[0] > header[0])
    found = list(islice(below, MAX_RECORDINGS + 1))
    if len(found) > MAX_RECORDINGS:
        raise EdgeascError(f"{path} has over {MAX_RECORDINGS} rows: use a part of it")
    repeat = [cell.casefold() for cell in header[1]]
    for number, cells in found:
        if any(cells[len(columns) :]) and sum(map(bool, cells)) > 1:
            raise EdgeascError(
                f"{path}, line {number} has more cells than there are columns: check its quotes"
            )
        if [cell.casefold().lstrip("\ufeff") for cell in cells] != repeat:
            row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
            yield f"{path}, line {number}", row


def lines(path: Path, text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    """Those that hold anything."""
    # Blanks around a quoted cell would break the parse.
    stripped = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(stripped, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise EdgeascError(f"{path}, line {number}: {error}: check its quotes") from error


def top_lines(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    return islice(lines(path, text, delimiter, strict=False), MAX_TITLE_ROWS)


def column_names(header: list[str], names: OtherNames) -> list[str]:
    """In lower case, and each of `names` by that name."""
    columns, keys = [tidy(cell).casefold() for cell in header], list(map(spelling_key, header))
    for name, others in names.items():
        if found := next((each for each in (name, *others) if each in keys), None):
            columns[keys.index(found)] = name
    return columns


def names_audio(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in AUDIO_SUFFIXES  # noqa: PTH122 - far quicker.
