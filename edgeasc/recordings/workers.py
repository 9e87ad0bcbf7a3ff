"""Worker processes that each take one file at a time.

The standard library's pools wait for ever for a worker that was killed, or give up on all files.
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from edgeasc.errors import EdgeascError
from edgeasc.signals import unwind_on_signals

_PROGRESS_SECONDS = 0.5
_STOPPING_SECONDS = 5
# A fork server would be one more process, and would hide the workers' CPU from `time`.
_SPAWN = multiprocessing.get_context("spawn")

type NoteRead = Callable[[float], None]
"""Takes the seconds of audio that were just read."""
type Attempt = Callable[[str, NoteRead], Any]


def _work(attempt: Attempt, pipe: Connection, seconds_read: Any) -> None:
    def note_read(seconds: float) -> None:
        seconds_read.value += seconds  # An update that is lost costs nothing.

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    unwind_on_signals()
    with suppress(EOFError, ConnectionError):  # The parent is done, or gone.
        while True:
            pipe.send(attempt(pipe.recv(), note_read))


def in_workers(
    attempt: Attempt, files: Sequence[str], jobs: int, note_read: NoteRead
) -> Generator[Any]:
    """Each file's result, in order. Closing the generator ends the workers."""
    seconds_read, noted = _SPAWN.RawValue("d"), 0.0
    workers: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, int] = {}
    results: dict[int, Any] = {}
    numbers = iter(range(len(files)))

    def give_next(pipe: Connection | None) -> None:
        if (number := next(numbers, None)) is None:
            return
        if pipe is None:
            pipe, own = _SPAWN.Pipe()
            worker = _SPAWN.Process(target=_work, args=(attempt, own, seconds_read))
            worker.start()
            workers[pipe] = worker
            own.close()
        busy[pipe] = number
        with suppress(ConnectionError):  # Reading from it will show that it is dead.
            pipe.send(files[number])

    try:
        for _ in range(jobs):
            give_next(None)
        for wanted in range(len(files)):
            while wanted not in results:
                ready = wait(list(busy), _PROGRESS_SECONDS)
                for pipe in [each for each in busy if each in ready]:
                    number = busy.pop(pipe)
                    try:
                        results[number] = pipe.recv()
                    except EOFError, OSError:
                        cause = "its worker was killed, perhaps for lack of memory"
                        results[number] = EdgeascError(f"cannot read {files[number]}: {cause}")
                        give_next(None)
                    else:
                        give_next(pipe)
                earlier, noted = noted, seconds_read.value
                note_read(noted - earlier)
            yield results.pop(wanted)
    finally:
        for pipe, worker in workers.items():
            pipe.close()
            if pipe in busy:
                worker.terminate()
        for worker in workers.values():
            worker.join(_STOPPING_SECONDS)
            worker.kill()
