"""A CSV that lists recordings, or time ranges in them."""

import os
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from edgeasc.errors import EdgeascError
from edgeasc.spans import SCENE, SOUND, SPEECH
from edgeasc_export.datasets import rows
from edgeasc_export.datasets.ranges import parse_seconds
from edgeasc_export.datasets.recordings import Dataset, Recording
from edgeasc_export.datasets.text import listed, read_text, spelling_key, tidy

COLUMNS = ("path", "label", "group", "fold")
UNITS = ("", " (s)", " s", " [s]", " sec", " (sec)", " seconds", " (seconds)")


def _timed(*words: str) -> tuple[str, ...]:
    return tuple(word + time + unit for word in words for time in ("", " time") for unit in UNITS)


OTHER_NAMES = {
    "path": ("filename", "file name", "filepath", "file path", "file", "slice file name"),
    "label": ("labels", "scene label", "category", "class", "scene", "event label", "annotation"),
    "group": ("groups", "group id"),
    "fold": ("folds",),
    "start": _timed("start", "begin", "onset"),
    "end": _timed("end", "stop"),
    "duration": _timed("duration"),
}
GROUP_STAND_INS = ("site", "location", "session", "speaker")
MAX_CELL_LENGTH = 1_024
FAILED_FORMULA = re.compile(r"#(N/A|[A-Z/0]+[!?])")
# What `edgeasc.text.spreadsheet_text` adds.
FORMULA_GUARD = re.compile(r"^'(?=\s*[-=+@])")


def read_csv(path: Path) -> Dataset:
    """A user's table, with a note of what is assumed where it gives no groups or no ranges."""
    dataset = Dataset(read_table(path), "CSV")
    if not dataset:
        return dataset
    columns = dataset[0].columns
    if not any(each.is_range for each in dataset) and (
        unread := [name for name in columns if re.match("start|begin|end|offset|from", name)]
    ):
        dataset.notes.append(
            f"{path.name}: whole files are used, and {listed(unread)} ignored; "
            "for ranges, name two columns start and end, in seconds"
        )
    if "group" in columns or dataset[0].fold:
        return dataset
    for name in GROUP_STAND_INS:
        # If no label spans two values, the column only repeats the labels.
        if len({(each.label, each.columns.get(name)) for each in dataset}) > len(dataset.labels):
            dataset[:] = [replace(e, group=tidy(e.columns[name]) or e.group) for e in dataset]
            dataset.notes.append(f"{path.name} has no group column, so each {name} is a group")
            return dataset
    dataset.notes.append(
        f"{path.name} has no group column, so each file is taken to be independent of the others: "
        "give files from one place or day the same group, or the accuracy will be too high"
    )
    return dataset


def read_table(path: Path, *, group: str = "group") -> list[Recording]:
    """One recording a row. `group` names that column."""
    text = read_text(path)
    delimiter, header = _header(path, text)
    names = {**OTHER_NAMES, "group": (spelling_key(group), *OTHER_NAMES["group"])}
    if "onset" in map(spelling_key, header[1]):
        names["end"] += ("offset",)
    columns = rows.column_names(header[1], names)
    for name in (*COLUMNS, "start", "end"):
        if columns.count(name) > 1:
            raise EdgeascError(f"{path} has two columns named {name}: remove one")
    if "end" in columns and "start" not in columns:
        raise EdgeascError(f"{path} has an end column but no start column: add it, in seconds")

    find = cache(partial(locate, path.parent))
    recordings = [
        row_recording(row, find(_unguarded(row["path"])), where, delimiter)
        for where, row in rows.rows_below(path, text, delimiter, header, columns)
        if not _is_remark(row)
    ]
    if any(each.fold for each in recordings):
        for each in recordings:
            if not each.fold:
                raise EdgeascError(f"{path} gives no fold for {each.path.name}: fill all or none")
    return recordings


def listed_files(path: Path) -> list[str]:
    """The names of the audio files in a table of any columns, without their folders."""
    text = read_text(path)
    lines = rows.lines(path, text, max(rows.DELIMITERS, key=text.count))
    return [PureWindowsPath(c).name for _, cells in lines for c in cells if rows.names_audio(c)]


def row_recording(row: Mapping[str, str], file: Path, where: str, delimiter: str) -> Recording:
    """From cells by column. Without a group, the text of the path is one."""
    for column in COLUMNS:
        if "\n" in (cell := row.get(column, "")):
            raise EdgeascError(f"{where} has a line break inside a cell: check its quotes")
        if len(cell) > MAX_CELL_LENGTH:
            raise EdgeascError(f"{where} has a {column} of over {MAX_CELL_LENGTH} characters")
        if FAILED_FORMULA.fullmatch(cell):
            raise EdgeascError(f"{where} has {cell} for its {column}: mend the formula")
    start = end = kind = None
    if "start" in row:
        seconds = partial(parse_seconds, where=where, delimiter=delimiter)
        start, end = seconds(row["start"]), seconds(row.get("end", ""))
        if start is None and end is not None:
            raise EdgeascError(f"{where} has an end but no start: fill it in")
        if "end" not in row and (length := seconds(row.get("duration", ""))) is not None:
            end = (start or 0) + length
        said = spelling_key(row.get("kind", "")).removesuffix("s")
        kind = said if said in (SCENE, SOUND, SPEECH) else None
    label = SPEECH if kind == SPEECH else tidy(_unguarded(row["label"]))
    if not row["path"] or not label:
        raise EdgeascError(f"{where} has no {'label' if row['path'] else 'path'}: fill it in")
    group, fold = tidy(row.get("group", "")) or row["path"], _fold(row.get("fold", ""))
    columns = {name: cell for name, cell in row.items() if name not in ("", "path", "label")}
    return Recording(file, label, group, fold, columns, start=start, end=end, kind=kind, row=where)


def _unguarded(cell: str) -> str:
    return FORMULA_GUARD.sub("", cell)


def _is_remark(row: Mapping[str, str]) -> bool:
    """A title, a note or a total: no audio file, and no label or nothing else."""
    alone = not row["label"] or sum(map(bool, row.values())) == 1
    return alone and not any(map(rows.names_audio, row.values()))


def _fold(cell: str) -> str | None:
    """Spreadsheets write fold 1 as 1.0, 1,00 or 1E+00, and R and NumPy a gap as NA or nan."""
    name = spelling_key(cell)
    with suppress(ValueError):
        name = f"{float(name.replace(',', '.')):.15g}"
    return None if name in ("", "na", "nan") else name


def locate(folder: Path, name: str) -> Path:
    """Tables made on Windows have backslashes, and macOS stores accents decomposed."""
    portable = name.replace("\\", "/")
    forms = (name, unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable))
    paths = (folder / os.path.expanduser(form) for form in forms)  # noqa: PTH111 - never raises.
    return next(filter(os.path.exists, paths), folder / portable)


def _header(path: Path, text: str) -> tuple[str, rows.Line]:
    """The delimiter is the one that shows a header, or else an audio file before a label."""
    if found := rows.find_header(path, text, OTHER_NAMES, ("path", "label")):
        return found
    for delimiter in rows.DELIMITERS:
        top = rows.top_lines(path, text, delimiter)
        first = next((cells for _, cells in top if sum(map(bool, cells)) > 1), [""])
        if rows.names_audio(first[0]):
            if sum(bool(re.fullmatch(r"\d*[.,:][\d.,:]+", cell)) for cell in first) > 1:
                raise EdgeascError(f"{path} seems to hold times: start it with a header row")
            return delimiter, (0, list(COLUMNS))
    missing = "header row"
    for present, absent in ("path", "label"), ("label", "path"):
        if rows.find_header(path, text, OTHER_NAMES, [present]):
            missing = f"{absent} column"
    raise EdgeascError(f"{path} has no {missing}: start it with path,label[,group][,start,end]")
