"""Spans as the files that other programs read: a tidy CSV, Audacity labels, Raven tables, RTTM."""

import csv
import io
from collections.abc import Iterable, Sequence

from edgeasc.recordings.spans import ScoredSpan
from edgeasc.spans import SPEECH
from edgeasc.text import printable, spreadsheet_text

CSV_COLUMNS = ("path", "kind", "label", "start", "end", "score", "time")
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin File", "Kind", "Annotation", "Score"),
)
# The band that the models hear.
_RAVEN_BAND_HZ = (0, 8000)


def encoded(text: str) -> bytes:
    """UTF-8, whatever bytes a file's name holds."""
    return text.encode(errors="backslashreplace")


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return encoded(text.getvalue())


def csv_rows(path: str, spans: Iterable[ScoredSpan]) -> list[list[str]]:
    return [
        [
            spreadsheet_text(path),
            span.kind,
            spreadsheet_text(span.label),
            f"{span.start:.3f}",
            f"{span.end:.3f}",
            f"{span.score:.4f}",
            span.time.isoformat(timespec="milliseconds") if span.time else "",
        ]
        for span in spans
    ]


def audacity_labels(spans: Iterable[ScoredSpan]) -> bytes:
    def text(span: ScoredSpan) -> str:
        return SPEECH if span.kind == SPEECH else f"{span.kind}: {printable(span.label)}"

    return encoded("".join(f"{span.start:.6f}\t{span.end:.6f}\t{text(span)}\n" for span in spans))


def raven_table(file_name: str, spans: Iterable[ScoredSpan]) -> bytes:
    rows: list[Sequence[object]] = [_RAVEN_COLUMNS]
    for number, span in enumerate(spans, start=1):
        name, label = (spreadsheet_text(printable(text)) for text in (file_name, span.label))
        box = f"{span.start:.3f}", f"{span.end:.3f}", *_RAVEN_BAND_HZ
        rows.append((number, "Spectrogram 1", 1, *box, name, span.kind, label, f"{span.score:.4f}"))
    return encoded("".join("\t".join(map(str, row)) + "\n" for row in rows))


def rttm_lines(name: str, speech: Iterable[ScoredSpan]) -> bytes:
    turns = (f"{span.start:.3f} {span.end - span.start:.3f}" for span in speech)
    lines = (f"SPEAKER {name} 1 {turn} <NA> <NA> speech <NA> <NA>\n" for turn in turns)
    return encoded("".join(lines))
