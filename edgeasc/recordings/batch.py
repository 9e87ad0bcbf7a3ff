"""Running one job on many files: on all cores, past bad files, and on from where a run stopped."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, cast

from edgeasc.errors import EdgeascError
from edgeasc.recordings.journal import Journal
from edgeasc.recordings.workers import NoteRead, in_workers
from edgeasc.sources.audio import Audio, Piece, pieces


class Progress(Protocol):
    def begin(self, files: int, resumed: int) -> None:
        """Of all the `files`, so many were done by a run that was stopped."""

    def show(self, files: int, seconds: float) -> None:
        """This run has done so many, and read so much audio."""

    def clear(self) -> None: ...


def counted(audio: Audio, note_read: NoteRead) -> Iterator[Piece]:
    for piece in pieces(audio):
        note_read(len(piece[1]) / audio.rate)
        yield piece


def _attempt(job: Callable[[str, NoteRead], Any], path: str, note_read: NoteRead) -> Any:
    try:
        return job(path, note_read)
    except EdgeascError as error:
        return error
    except OSError as error:
        return EdgeascError(f"{error.filename or path}: {error.strerror}")


@contextmanager
def run_batch[Result](
    job: Callable[[str, NoteRead], Result],
    files: Sequence[str],
    journal: Journal[Result],
    *,
    jobs: int | None,
    progress: Progress,
    still_holds: Callable[[str, Result], bool] = lambda path, result: True,
) -> Iterator[Iterator[tuple[str, Result | EdgeascError]]]:
    """Each file with its result, in order.

    `job` is a dataclass: each worker gets one with the same fields, and loads its own models.
    """
    if len(files) > 1:
        journal.open()
    done = {path for path in files if (kept := journal.get(path)) and still_holds(path, kept)}
    waiting = [path for path in files if path not in done]
    jobs = min(jobs or os.process_cpu_count() or 1, len(waiting))
    count, seconds_read, is_complete = 0, 0.0, False

    def note_read(seconds: float) -> None:
        nonlocal seconds_read
        progress.show(count, seconds_read := seconds_read + seconds)

    def results() -> Iterator[tuple[str, Result | EdgeascError]]:
        nonlocal count
        for path in files:
            result: Any = journal.get(path) if path in done else next(fresh)
            if path not in done and not isinstance(result, EdgeascError):
                journal.add(path, result)
            yield path, result
            count += path not in done

    if jobs < 2 or "-" in files:  # A worker has no standard input.
        fresh = (_attempt(job, path, note_read) for path in waiting)
    else:
        fresh = in_workers(partial(_attempt, replace(cast(Any, job))), waiting, jobs, note_read)
    progress.begin(len(files), len(done))
    try:
        with closing(fresh):
            yield results()
        is_complete = True
    finally:
        progress.clear()
        journal.close(is_complete=is_complete)
