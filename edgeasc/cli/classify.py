"""`edgeasc classify`."""

import os
import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import choices_from, decision_options, overwrite_option
from edgeasc.clip_reports import ROW_FORMATS, audacity_labels, rttm_lines, rttm_name
from edgeasc.clips import Clip, summarise_clip
from edgeasc.daemon.deciding import Choices, Decider
from edgeasc.errors import EdgeascError
from edgeasc.files import Output, fingerprint
from edgeasc.sources.file import find_audio, open_audio
from edgeasc.text import printable


class _Classifier:
    """Holds the models, and an engine for each of the last few sample rates."""

    def __init__(self, choices: Choices) -> None:
        decider = Decider.load(choices)
        self.labels = decider.model.labels
        self._hangover = choices.hangover
        self._engine = lru_cache(4)(decider.engine)

    def __call__(self, path: str) -> Clip | EdgeascError:
        try:
            with open_audio(path) as audio:
                return summarise_clip(self._engine(audio.rate), audio, self._hangover)
        except EdgeascError as error:
            return error


_worker: _Classifier


def _start_worker(choices: Choices) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _worker = _Classifier(choices)


def _work(path: str) -> Clip | EdgeascError:
    return _worker(path)


def _in_parallel(
    files: list[str], choices: Choices, jobs: int
) -> Generator[Clip | EdgeascError, None, None]:
    import multiprocessing

    with multiprocessing.Pool(jobs, _start_worker, (choices,)) as pool:
        workers, results = multiprocessing.active_children(), pool.imap(_work, files)
        while True:
            try:
                yield results.next(timeout=1)
            except StopIteration:
                return
            except multiprocessing.TimeoutError:
                # A pool waits for ever for the file that a dead worker had.
                if sum(worker.is_alive() for worker in workers) < jobs:
                    raise EdgeascError(
                        "a worker was killed, perhaps for lack of memory: try --jobs 1"
                    ) from None


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@decision_options
@click.option(
    "--format",
    "row_format",
    type=click.Choice(list(ROW_FORMATS)),
    help="[default: table on a terminal, else json]",
)
@click.option(
    "--audacity",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each file's speech as Audacity labels, NAME.speech.txt, in this folder.",
)
@click.option(
    "--rttm",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write all files' speech to this RTTM file.",
)
@overwrite_option
@click.option("-j", "--jobs", type=click.IntRange(1), help="Files at a time. [default: all cores]")
def command(
    paths: tuple[str, ...],
    row_format: str | None,
    audacity: Path | None,
    rttm: Path | None,
    jobs: int | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Name the scene of each file, and measure its speech. Folders are searched.

    A file that cannot be read is named on standard error, and the exit status is then 1.
    """
    failures = []

    def fail(error: object) -> None:
        click.echo(f"Error: {printable(str(error))}", err=True)
        failures.append(error)

    choices = choices_from(options)
    classify = _Classifier(choices)
    files = list(_expand(paths, fail))
    names = _unique_names(files) if audacity or rttm else files
    turns_file = rttm and Output(rttm, map(fingerprint, files), overwrite=overwrite)
    jobs = min(jobs or os.cpu_count() or 1, len(files))
    turns = []
    with ExitStack() as stack:
        results: Iterator[Clip | EdgeascError] = map(classify, files)
        if jobs > 1 and "-" not in files:
            results = stack.enter_context(closing(_in_parallel(files, choices, jobs)))
        row_format = row_format or ("table" if sys.stdout.isatty() else "json")
        write_row = ROW_FORMATS[row_format](classify.labels)
        for path, name, clip in zip(files, names, results, strict=True):
            if isinstance(clip, EdgeascError):
                fail(clip)
                continue
            write_row(path, clip)
            if rttm:
                turns.append(os.fsencode(rttm_lines(name, clip)))
            if audacity:
                labels = audacity / f"{name}.speech.txt"
                labels.parent.mkdir(parents=True, exist_ok=True)
                output = Output(labels, [fingerprint(path)], overwrite=overwrite)
                output.write(audacity_labels(clip).encode())
    if turns_file and turns:  # If no file could be read, earlier results stay.
        turns_file.write(b"".join(turns))
    sys.exit(bool(failures))


def _expand(paths: tuple[str, ...], fail: Callable[[str], None]) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        fail(f"cannot search {error.filename}: {error.strerror}")

    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises under a closed folder)
            yield path
        elif found := find_audio(Path(path), onerror=unreadable):
            yield from map(str, found)
        else:
            fail(f"{path} holds no audio files: name another folder, or the files")


def _unique_names(files: list[str]) -> list[str]:
    """Stems where they differ, as RTTM's readers expect, or else paths under the common folder."""
    paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100  (links keep their names)
    if len({rttm_name(path.stem).casefold() for path in paths}) == len(set(paths)):
        return [path.stem for path in paths]
    root = os.path.commonpath([path.parent for path in paths])
    names = [str(path.relative_to(root)) for path in paths]
    if len({rttm_name(name) for name in names}) < len(set(paths)):
        raise EdgeascError("two file names differ only by spaces and underscores: rename one")
    return names
