"""The row that `classify` prints for each recording."""

import csv
import json
import sys
from collections.abc import Callable, Sequence

from edgeasc.recordings.analysis import Analysis
from edgeasc.text import printable, spreadsheet_text

TOO_SHORT = "too short: under 0.5 s"

type RowWriter = Callable[[str, Analysis], None]


def json_rows(labels: Sequence[str]) -> RowWriter:
    def write(path: str, found: Analysis) -> None:
        row = {
            "path": path,
            "seconds": round(found.seconds, 3),
            "scene": found.scene,
            "scene_scores": {label: round(p, 4) for label, p in found.scene_scores.items()},
            "speech_seconds": found.speech_seconds,
        }
        print(json.dumps(row if found.scene else {**row, "note": TOO_SHORT}))

    return write


def csv_rows(labels: Sequence[str]) -> RowWriter:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    scores = [f"score_{label}" for label in labels]
    writer.writerow(["path", "seconds", "scene", "speech_seconds", *scores, "note"])

    def write(path: str, found: Analysis) -> None:
        scores = [f"{p:.4f}" for p in found.scene_scores.values()] or [""] * len(labels)
        path, scene = spreadsheet_text(path), spreadsheet_text(found.scene or "")
        note = "" if scene else TOO_SHORT
        writer.writerow([path, f"{found.seconds:.3f}", scene, found.speech_seconds, *scores, note])

    return write


def table_rows(labels: Sequence[str]) -> RowWriter:
    width = max(len(printable(label)) for label in (*labels, "silence"))
    print(f"{'scene':{width}}  score  speech  seconds  file")

    def write(path: str, found: Analysis) -> None:
        score = found.scene_scores.get(found.scene or "")
        share = f"{found.speech_seconds / found.seconds:.0%}" if found.scene else "-"
        shown = "-" if score is None else f"{score:.2f}"
        print(
            f"{printable(found.scene or '-'):{width}}  {shown:>5}"
            f"  {share:>6}  {found.seconds:7.1f}  {printable(path)}"
            + ("" if found.scene else f" ({TOO_SHORT})")
        )

    return write


ROW_FORMATS = {"table": table_rows, "json": json_rows, "csv": csv_rows}
