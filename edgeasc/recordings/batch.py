"""Running one job on many files: on all cores, past bad files, and on from where a run stopped."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_double
from dataclasses import replace
from typing import Any, Protocol, cast

from edgeasc.errors import EdgeascError
from edgeasc.recordings.journal import Journal, Result
from edgeasc.sources.audio import Audio, Piece, pieces

_job: Callable[[str], Any]
_note_read: Callable[[float], None] | None = None


class Progress(Protocol):
    def begin(self, files: int, resumed: int) -> None:
        """Of all the `files`, so many were done by a run that was stopped."""

    def show(self, files: int, seconds: float) -> None:
        """This run has done so many, and read so much audio."""

    def clear(self) -> None: ...


def counted(audio: Audio) -> Iterator[Piece]:
    """The pieces of `audio`, which count toward the progress of the run."""
    for piece in pieces(audio):
        if _note_read:
            _note_read(len(piece[1]) / audio.rate)
        yield piece


def _attempt(path: str) -> Any:
    try:
        return _job(path)
    except EdgeascError as error:
        return error
    except OSError as error:
        return EdgeascError(f"{error.filename or path}: {error.strerror}")


def _start_worker(job: Callable[[str], Any], seconds_read: Any) -> None:
    def note_read(seconds: float) -> None:
        seconds_read.value += seconds  # An update that is lost costs nothing.

    global _job, _note_read
    _job, _note_read = job, note_read
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.


@contextmanager
def run_batch(
    job: Callable[[str], Result],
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
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = min(jobs or cores or 1, len(waiting))
    progress.begin(len(files), len(done))
    count, seconds_read, is_complete = 0, c_double(), False

    def tick(seconds: float = 0) -> None:
        seconds_read.value += seconds
        progress.show(count, seconds_read.value)

    def results(fresh: Iterator[Any]) -> Iterator[tuple[str, Result | EdgeascError]]:
        nonlocal count
        for path in files:
            result: Any = journal.get(path) if path in done else next(fresh)
            if path not in done and not isinstance(result, EdgeascError):
                journal.add(path, result)
            yield path, result
            count += path not in done
            tick()

    try:
        if jobs < 2 or "-" in files:  # A worker has no standard input.
            global _job, _note_read
            _job, _note_read = job, tick
            yield results(map(_attempt, waiting))
        else:
            import multiprocessing

            seconds_read = multiprocessing.RawValue(c_double)
            setup = replace(cast(Any, job)), seconds_read
            with multiprocessing.Pool(jobs, _start_worker, setup) as pool:
                workers = multiprocessing.active_children()
                yield results(_watched(pool.imap(_attempt, waiting), workers, tick))
        is_complete = True
    finally:
        progress.clear()
        journal.close(is_complete=is_complete)


def _watched(coming: Any, workers: list[Any], tick: Callable[[], None]) -> Iterator[Any]:
    """A pool waits for ever for the file that a dead worker had."""
    import multiprocessing

    while True:
        try:
            yield coming.next(timeout=0.5)
        except multiprocessing.TimeoutError:
            if not all(worker.is_alive() for worker in workers):
                raise EdgeascError(
                    "a worker was killed, perhaps for lack of memory: try --jobs 1"
                ) from None
            tick()
