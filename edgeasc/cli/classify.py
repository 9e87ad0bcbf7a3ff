"""`edgeasc classify`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeasc.cli.batch import Report, expand, jobs_option, start_of
from edgeasc.cli.options import decision_options, overwrite_option, settings_from, zone_option
from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
from edgeasc.engine import Engine
from edgeasc.errors import EdgeascError, needs_extra
from edgeasc.files import Output, fingerprint
from edgeasc.recordings.analysis import Analysis, analyse, dated
from edgeasc.recordings.batch import counted, run_batch
from edgeasc.recordings.journal import Journal
from edgeasc.recordings.rows import ROW_FORMATS
from edgeasc.recordings.span_files import SpanFiles
from edgeasc.recordings.workers import NoteRead
from edgeasc.sources.file import open_audio

if TYPE_CHECKING:
    from edgeasc.recordings.days import DaysPlot

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@dataclass
class _Classifier:
    settings: EngineSettings

    @cached_property
    def engine_at(self) -> Callable[[int], Engine]:
        return lru_cache(4)(EngineFactory.load(self.settings).engine)

    def __call__(self, path: str, note_read: NoteRead) -> Analysis:
        with open_audio(path) as audio:
            return analyse(
                self.engine_at(audio.rate), counted(audio, note_read), self.settings.hangover
            )


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@decision_options
@click.option(
    "--format",
    "row_format",
    type=click.Choice(list(ROW_FORMATS)),
    help="[default: table on a terminal, else json]",
)
@click.option("--timeline", type=_FILE, help="Write every scene, speech and sound span as CSV.")
@click.option("--audacity", type=_FOLDER, help="Write each file's spans as Audacity labels here.")
@click.option("--raven", type=_FOLDER, help="Write each file's spans as a Raven table here.")
@click.option("--rttm", type=_FILE, help="Write all files' speech to this RTTM file.")
@click.option("--plot", type=_FILE, help="Draw days against the time of day: PNG, SVG or PDF.")
@zone_option
@overwrite_option
@jobs_option
def command(
    paths: tuple[str, ...],
    row_format: str | None,
    timeline: Path | None,
    audacity: Path | None,
    raven: Path | None,
    rttm: Path | None,
    plot: Path | None,
    timezone: tzinfo | None,
    overwrite: bool,
    jobs: int | None,
    **options: Any,
) -> None:
    """Name the scene of each file, measure its speech, and write timelines. Folders are searched.

    A file that cannot be read is named on standard error, and the exit status is then 1. If a run
    is stopped, the same command goes on from there.
    """
    report, settings = Report(), settings_from(options)
    classify = _Classifier(settings)
    labels = classify.engine_at(16_000).model.labels  # A bad setting is refused here, once.
    files = [file for file, _ in expand(paths, report)]
    span_files = SpanFiles(files, timeline, audacity, raven, rttm, overwrite=overwrite)
    starts = {file: start_of(file, timezone, report) for file in files if timeline or plot}
    days = _days_plot(plot, starts, overwrite, report) if plot else None
    for refusal in span_files.refusals:
        report.fail(refusal)
    models = (settings.model, settings.speech_model, settings.sound_model)
    journal: Journal[Analysis] = Journal([paths, settings, [fingerprint(x) for x in models if x]])
    wholes = [*span_files.wholes, *([days.output] if days else [])]
    with (
        run_batch(classify, files, journal, jobs=jobs, progress=report) as results,
        span_files.writing() as write_spans,
    ):
        write_row = ROW_FORMATS[row_format or ("table" if sys.stdout.isatty() else "json")](labels)
        for path, analysis in results:
            if isinstance(analysis, EdgeascError):
                report.fail(analysis)
                for output in wholes:  # So that a run with this file mended may replace them.
                    output.inputs.discard(fingerprint(path))
                continue
            if sys.stdout.isatty():
                report.clear()
            write_row(path, analysis)
            write_spans(path, spans := dated(analysis.spans, start := starts.get(path)))
            if days and start:
                days.add(spans, timezone or start.tzinfo)
        if days:
            days.save()
    sys.exit(report.failed)


def _days_plot(
    path: Path, starts: dict[str, datetime | None], overwrite: bool, report: Report
) -> DaysPlot:
    with needs_extra("train", "--plot"):
        from edgeasc.recordings.days import DaysPlot

    plot = DaysPlot(Output(path, map(fingerprint, starts), overwrite=overwrite))
    if not any(starts.values()):
        raise EdgeascError(
            "--plot draws days, and no file says when it began: name them as YYYYMMDD_HHMMSS, "
            "or draw one with replay --plot"
        )
    for file in (file for file, start in starts.items() if not start):
        report.note(f"The plot leaves out {file}, which does not say when it began.")
    return plot
