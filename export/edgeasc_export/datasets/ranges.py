"""Time ranges in recordings: reading their times, and making them fit their files."""

import math
import re
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from edgeasc.errors import EdgeascError
from edgeasc.inference.models import SILENCE, UNKNOWN
from edgeasc.spans import SCENE
from edgeasc_export.datasets.recordings import Dataset, Recording
from edgeasc_export.datasets.text import listed, spelling_key

TIME = re.compile(r"([-+]?)((?:\d+:){0,2})((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(?:s|sec)?")
GROUPED_THOUSANDS = re.compile(r"(?<=\d)[ ']|,(?=\d{3}[\d,]*\.)|\.(?=\d{3}[\d.]*,)")
# People round a last range up, and drag neighbours a little over each other.
SLACK_SECONDS = 1.0


def parse_seconds(cell: str, *, where: str, delimiter: str) -> float | None:
    """Seconds with a decimal point or comma, or H:MM:SS. None for an empty cell."""
    text = GROUPED_THOUSANDS.sub("", spelling_key(cell).replace("\u2212", "-"))
    if text in ("", "na", "nan"):
        return None
    if delimiter == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise EdgeascError(f"{where} has the time {cell}, which has two readings: drop the comma")
    if match := TIME.fullmatch(text[:100]):
        seconds = 0.0
        for part in (match[2] + match[3]).split(":"):
            seconds = 60 * seconds + float(part.replace(",", "."))
        if math.isfinite(seconds):
            return -seconds if match[1] == "-" else seconds
    raise EdgeascError(f"{where} has {cell!r:.40} for a time: give seconds from the file's start")


def keep_kind(dataset: Dataset, kind: str) -> None:
    """Of a timeline, the rows of `kind` that name something. Other rows go by their label."""
    kinds = defaultdict(set)
    for each in dataset:
        if each.kind:
            kinds[spelling_key(each.label)].add(each.kind)

    def is_wanted(each: Recording) -> bool:
        name = spelling_key(each.label)
        if each.kind is None:
            return kind in kinds.get(name, {kind})
        return each.kind == kind and not (kind == SCENE and name in (SILENCE, UNKNOWN))

    if kinds:
        dataset[:] = filter(is_wanted, dataset)
        if not dataset:
            dataset.notes.insert(0, f"none of its rows names a {kind}")
        if bare := [label for label in dataset.labels if spelling_key(label) not in kinds]:
            dataset.notes.append(f"read as a {kind}, since no kind is given: {listed(bare)}")


def misfit(each: Recording, seconds: float) -> str | None:
    """Why the range cannot be taken from a file of that length."""
    start = each.start or 0
    if each.end is not None and each.end <= max(start, 0):
        fault = "does not end after it starts: give it a length"
    elif start < -SLACK_SECONDS or start >= seconds or (each.end or 0) > seconds + SLACK_SECONDS:
        fault = f"is outside the file, which lasts {seconds:.2f} s: mend its times"
    else:
        return None
    return f"{each.row}: {each.path.name}{each.range_text} {fault}"


def fitted(each: Recording, seconds: float) -> Recording:
    """With both times, and within a file of that length."""
    return replace(each, start=max(each.start or 0, 0), end=min(each.end or seconds, seconds))


def without_overlaps(ranges: Sequence[Recording], notes: list[str]) -> list[Recording]:
    """The scenes of one file, one at a time. The shorter of two is the correction, and wins."""
    kept: list[Recording] = []
    for each in sorted(ranges, key=lambda each: _end(each) - _start(each)):
        start, end = _start(each), _end(each)
        pieces = []
        for other in kept[bisect_right(kept, start, key=_end) : bisect_left(kept, end, key=_start)]:
            shared = min(end, _end(other)) - max(start, _start(other))
            if other.label != each.label and shared > SLACK_SECONDS:
                notes.append(
                    f"{each.row}: {each.label} gives way to {other.label}{other.range_text}, "
                    "since one scene holds at a time"
                )
            pieces.append((start, _start(other)))
            start = _end(other)
        pieces.append((start, end))
        for start, end in pieces:
            if start < end:
                insort(kept, replace(each, start=start, end=end), key=_start)
    return kept


def _start(each: Recording) -> float:
    return each.start or 0


def _end(each: Recording) -> float:
    return each.end or math.inf
