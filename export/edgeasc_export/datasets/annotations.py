"""Audacity label tracks and Raven selection tables, which lie beside their recordings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from edgeasc.errors import EdgeascError
from edgeasc.spans import SCENE, SOUND, SPEECH
from edgeasc_export.datasets import rows
from edgeasc_export.datasets.ranges import parse_seconds
from edgeasc_export.datasets.recordings import Dataset, Recording
from edgeasc_export.datasets.table import OTHER_NAMES, row_recording
from edgeasc_export.datasets.text import listed, read_text, spelling_key

FILE_NAME = re.compile(r"(.+?)(\.labels|(?:\.table\.\d+)?\.selections)?\.txt")
TRACK_LINE = re.compile(r'[ "]*-?\d[^\s]*[ "]*\t[ "]*-?\d')
KIND_PREFIX = re.compile(rf"(?:({SCENE}|{SOUND})\s*:)?(.*)", re.IGNORECASE | re.DOTALL)
RAVEN_NAMES = {
    "start": OTHER_NAMES["start"],
    "end": OTHER_NAMES["end"],
    "label": ("annotation", *OTHER_NAMES["label"], "species", "common name", "tags"),
    "file": ("begin file", "begin path"),
    "offset": ("file offset (s)",),
}

type Row = tuple[str, dict[str, str], str]
"""Its place, its cells by column, and its table's delimiter."""


def read_annotations(root: Path, files: Sequence[Path], texts: Sequence[Path]) -> Dataset | None:
    """The ranges that `texts` mark in `files`. None if they are no annotations."""
    by_name, anywhere = defaultdict(list), defaultdict(list)
    for file in files:
        for name in {file.name, file.stem}:
            by_name[file.parent, spelling_key(name)].append(file)
            anywhere[spelling_key(name)].append(file)
    dataset = Dataset([], "annotations")
    marked: dict[Path, dict[Path, list[Recording]]] = defaultdict(dict)
    strays = []
    for text in texts:
        match = FILE_NAME.fullmatch(text.name.lower())
        if not match or not (match[2] or (text.parent, spelling_key(match[1])) in by_name):
            continue
        try:
            found = list(_rows(text, is_named=bool(match[2])))
        except EdgeascError as error:
            dataset.problems += [str(error)] if match[2] else []
            continue
        for where, row, delimiter in found:
            # A table of several files counts its times through all of them.
            name = PureWindowsPath(row["file"]).name if row.get("offset") else match[1]
            key = spelling_key(name)
            namesakes = by_name.get((text.parent, key)) or anywhere[key]
            if len(namesakes) != 1:
                strays.append(text)
                continue
            try:
                each = _recording(root, namesakes[0], where, row, delimiter)
            except EdgeascError as error:
                dataset.problems.append(str(error))
            else:
                marked[each.path].setdefault(text, []).append(each)
    dataset.problems += [
        f"{text} has no recording of its own beside it: give the two the same name"
        for text in dict.fromkeys(strays)
    ]
    for file, by_text in marked.items():
        dataset += _latest(file, by_text, dataset.notes)
    # Tracks of speech alone leave a folder of labels what it is.
    return dataset if dataset.problems or any(each.kind != SPEECH for each in dataset) else None


def _rows(path: Path, *, is_named: bool) -> Iterator[Row]:
    """`is_named` if the file's name promises annotations. Others may hold a transcript."""
    text = read_text(path)
    if header := rows.find_header(path, text, RAVEN_NAMES, ("start", "end")):
        yield from _raven_rows(path, text, *header)
    elif any(map(TRACK_LINE.match, text.split("\n")[: rows.MAX_TITLE_ROWS])):
        yield from _audacity_rows(path, text)
    elif is_named and text.strip():
        raise EdgeascError(
            f"{path} is neither an Audacity label track nor a Raven selection table: "
            "export it again, with tabs between the columns"
        )


def _raven_rows(path: Path, text: str, delimiter: str, header: rows.Line) -> Iterator[Row]:
    columns = rows.column_names(header[1], RAVEN_NAMES)
    if "label" not in columns:
        raise EdgeascError(f"{path} has no Annotation column: add one, with the labels")
    seen = set()
    for where, row in rows.rows_below(path, text, delimiter, header, columns):
        # Raven repeats a selection for each view and channel.
        key = tuple(row.get(name) for name in ("start", "end", "label", "kind", "file"))
        is_remark = not row["label"] and not (row.get("selection", "1").isdigit() and row["end"])
        if key not in seen and not is_remark:
            yield where, row if row.get("file") else row | {"offset": ""}, delimiter
        seen.add(key)


def _audacity_rows(path: Path, text: str) -> Iterator[Row]:
    found = []
    for number, line in enumerate(text.split("\n"), start=1):
        where = f"{path}, line {number}"
        cells = [cell.strip(' "') for cell in line.split("\t")]
        # A backslash starts a label's frequencies, and a lone cell is a remark.
        if sum(map(bool, cells)) > 1 and cells[0] != "\\":
            found.append((where, dict(zip(("start", "end", "label"), [*cells, ""], strict=False))))
        elif re.match(r"\s*\d\S*\s+\d", line):
            raise EdgeascError(f"{where} has spaces between its times and its label: use tabs")
    # Beside scenes and sounds, or alone, "speech" is what `classify` wrote. Else it is a label.
    labels = {spelling_key(row["label"]) for _, row in found}
    is_timeline = labels == {SPEECH} or any(_split_kind(label)[0] for label in labels)
    for where, row in found:
        is_speech = is_timeline and spelling_key(row["label"]) == SPEECH
        yield where, row | {"kind": SPEECH if is_speech else ""}, "\t"


def _split_kind(label: str) -> tuple[str, str]:
    match = KIND_PREFIX.fullmatch(label)
    assert match is not None
    return match[1] or "", match[2]


def _recording(
    root: Path, file: Path, where: str, row: dict[str, str], delimiter: str
) -> Recording:
    kind, label = _split_kind(row["label"])
    cells = {"path": file.relative_to(root).as_posix(), "label": label}
    cells |= {"kind": kind or row.get("kind", ""), "start": row["start"], "end": row["end"]}
    each = row_recording(cells, file, where, delimiter)
    if each.start is None or each.end is None:
        raise EdgeascError(f"{where} has no start or no end: fill it in")
    offset = parse_seconds(row.get("offset", ""), where=where, delimiter=delimiter)
    if offset is None:
        return each
    return replace(each, start=offset, end=round(offset + each.end - each.start, 6))


def _latest(file: Path, by_text: dict[Path, list[Recording]], notes: list[str]) -> list[Recording]:
    """Of a timeline's several copies, the one saved last was corrected. Raven's tables add up."""
    newest = max(by_text, key=lambda text: text.stat().st_mtime_ns)
    used = list(filter(_is_raven, by_text)) if _is_raven(newest) else [newest]
    ranges = [each for text in used for each in by_text[text]]
    if passed := [text.name for text, own in by_text.items() if not set(own) <= set(ranges)]:
        notes.append(f"{file.name}: {newest.name} is read, as it is newer than {listed(passed)}")
    return ranges


def _is_raven(text: Path) -> bool:
    return ".selection" in text.name.lower()
