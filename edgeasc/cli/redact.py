"""`edgeasc redact`."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import click

from edgeasc.cli.batch import Report, expand, jobs_option, start_of
from edgeasc.cli.options import Number, overwrite_option, zone_option
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.errors import EdgeascError
from edgeasc.files import Output, fingerprint, remove_abandoned_parts
from edgeasc.inference.sounding import LOWEST_DBFS
from edgeasc.recordings import redaction
from edgeasc.recordings.analysis import dated
from edgeasc.recordings.batch import counted, run_batch
from edgeasc.recordings.journal import Journal
from edgeasc.recordings.names import distinct_names
from edgeasc.recordings.silencing import write_silenced
from edgeasc.recordings.span_files import updating
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.recordings.workers import NoteRead
from edgeasc.sources.file import open_audio
from edgeasc.text import printable

LIST_NAME = "redactions.csv"


class Redacted(NamedTuple):
    spans: list[ScoredSpan]
    seconds: float
    copy: str
    """Its fingerprint."""


@dataclass
class _Redactor:
    into: Path
    names: dict[str, str]
    speech_model: str | None
    threshold: float
    margin: float
    overwrite: bool

    @cached_property
    def factory(self) -> EngineFactory:
        settings = EngineSettings(
            speech_model=self.speech_model, sounds=(), silence_dbfs=LOWEST_DBFS
        )
        return EngineFactory.load(settings)

    def __call__(self, path: str, note_read: NoteRead) -> Redacted:
        output = Output(self.into / self.names[path], [fingerprint(path)], overwrite=self.overwrite)
        with open_audio(path) as audio:
            if audio.live or path == "-":
                raise EdgeascError(f"cannot redact {path}: it is read twice, so save it as a file")
            spans = redaction.find_speech(
                partial(self.factory.engine, audio.rate),
                counted(audio, note_read),
                threshold=self.threshold,
                margin=self.margin,
            )
        original = Path(path).stat()
        with output.writing() as copy:
            if not original.st_mode & 0o044:
                copy.chmod(0o600)
            try:
                write_silenced(Path(path), copy, spans)
            except EdgeascError as error:
                raise EdgeascError(f"cannot redact {path}: {error}") from error
            os.utime(copy, ns=(original.st_atime_ns, original.st_mtime_ns))
        return Redacted(spans, audio.position / audio.rate, fingerprint(output.path))

    def is_there(self, path: str, done: Redacted) -> bool:
        return done.copy == fingerprint(self.into / self.names[path])


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--into",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help=f"The folder for the copies, and for {LIST_NAME}, which lists what was removed.",
)
@click.option("--speech-model", metavar="FILE", help="The speech model. [default: the shipped one]")
@click.option(
    "--speech-threshold",
    type=Number(0, 1, min_open=True),
    default=redaction.THRESHOLD,
    show_default=True,
    metavar="P",
    help="The probability, over about a second, that counts as speech. A lower one removes more.",
)
@click.option(
    "--margin",
    type=Number(0, 3600),
    default=redaction.MARGIN_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="Also remove this much before and after.",
)
@zone_option
@overwrite_option
@jobs_option
def command(
    paths: tuple[str, ...],
    into: Path,
    speech_model: str | None,
    speech_threshold: float,
    margin: float,
    timezone: tzinfo | None,
    overwrite: bool,
    jobs: int | None,
) -> None:
    """Copy recordings with their speech replaced by silence. Folders are searched.

    A file that cannot be copied is named on standard error, and the exit status is then 1. If a
    run is stopped, the same command goes on from there.
    """
    report = Report()
    names = _copy_names(paths, into, report)
    redact = _Redactor(into, names, speech_model, speech_threshold, margin, overwrite)
    redact.factory.try_out()
    for folder in {into, *((into / name).parent for name in names.values())}:
        folder.mkdir(parents=True, exist_ok=True)
        remove_abandoned_parts(folder)
    listing = Output(into / LIST_NAME, [], overwrite=overwrite)

    settings = [paths, into, speech_threshold, margin, speech_model and fingerprint(speech_model)]
    journal: Journal[Redacted] = Journal(settings)
    with (
        run_batch(
            redact, list(names), journal, jobs=jobs, progress=report, still_holds=redact.is_there
        ) as results,
        updating(listing) as list_removed,
    ):
        for path, done in results:
            if isinstance(done, EdgeascError):
                report.fail(done)
                continue
            list_removed(names[path], dated(done.spans, start_of(path, timezone, report)))
            removed = sum(span.end - span.start for span in done.spans)
            report.clear()
            line = f"{into / names[path]}: removed {removed:.1f} s of {done.seconds:.1f} s"
            click.echo(printable(line))
    sys.exit(report.failed)


def _copy_names(paths: Sequence[str], into: Path, report: Report) -> dict[str, str]:
    """Each recording's name under `into`. Copies that lie in a searched folder are left out."""
    target = into.resolve()
    if any(Path(path).resolve() == target for path in paths):
        raise EdgeascError(f"the copies would replace the originals in {into}: name another folder")
    is_searched = any(target.is_relative_to(Path(path).resolve()) for path in paths)
    found = {
        file: name
        for file, name in expand(paths, report)
        if not (is_searched and Path(file).resolve().is_relative_to(target)) or file in paths
    }
    names = distinct_names(list(found), found.values())
    originals = {Path(file).resolve() for file in names}
    for name in names.values():
        if (into / name).resolve() in originals:
            raise EdgeascError(f"a copy would replace the original {into / name}: change --into")
    return names
