"""What the commands that take many files share: finding them, and telling how the run goes."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

import click

from edgeasc.sources.file import find_audio
from edgeasc.sources.start_time import recording_start
from edgeasc.text import duration_text, printable

jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(1), help="Files at a time. [default: all cores]"
)


class Report:
    """Standard error: failures and notes, and on a terminal a line of progress below them."""

    def __init__(self) -> None:
        self.failed = False
        self._notes: set[str] = set()
        self._files = self._resumed = 0
        self._began = self._shown = 0.0

    def fail(self, error: object) -> None:
        self.failed = True
        self.note(f"Error: {error}")

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self.clear()
            click.echo(printable(text), err=True)

    def begin(self, files: int, resumed: int) -> None:
        self._files, self._resumed = files, resumed
        self._began = self._shown = time.monotonic()
        if resumed:
            self.note(f"Resuming a run that was stopped after {resumed:,} of {files:,} files.")

    def show(self, files: int, seconds: float) -> None:
        now, done = time.monotonic(), self._resumed + files
        if now - self._shown < 0.25 or not sys.stderr.isatty():
            return
        self._shown = now
        line = f"{done:,} of {self._files:,} files, {duration_text(seconds)} of audio"
        if files:
            left = (now - self._began) / files * (self._files - done)
            line += f", about {duration_text(left)} left"
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)

    def clear(self) -> None:
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", nl=False, err=True)


def expand(paths: Sequence[str], report: Report) -> Iterator[tuple[str, str]]:
    """Each file, with its path under the folder that was named, or else its name."""

    def unreadable(error: OSError) -> None:
        report.fail(f"cannot search {error.filename}: {error.strerror}")

    def passed_over(path: Path) -> None:
        report.note(f"Passed over {path}: if it is audio, name the file itself.")

    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises under a closed folder)
            yield path, Path(path).name
        elif found := find_audio(Path(path), onerror=unreadable, passed_over=passed_over):
            yield from ((str(file), str(file.relative_to(path))) for file in found)
        else:
            report.fail(f"{path} holds no audio files: name another folder, or the files")


def start_of(path: str, zone: tzinfo | None, report: Report) -> datetime | None:
    """When a recording began. It says so, once, if this machine's zone has to stand in."""
    start = recording_start(path, zone)
    if start and not start.tzinfo:
        report.note(
            "A recording gives its time without a zone, so this machine's is assumed. "
            "If the recorder's clock was set to another, add --timezone."
        )
    return start
