"""`edgeasc record`."""

import math
import sys
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeasc.cli.options import Number, input_options, source_from
from edgeasc.cli.rooms import Options, file_name_part
from edgeasc.cli.settings import config_option, inputs_from
from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event, Status

if TYPE_CHECKING:
    from edgeasc.daemon.recording import WavRecorder

METER_DBFS = -80
METER_WIDTH = 30


@click.command()
@click.argument("label")
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The training folder, which gets a folder for each label.",
)
@click.option(
    "--seconds", type=Number(1, 3600), default=120, show_default=True, help="How long to record."
)
@click.option(
    "--countdown",
    type=click.IntRange(0, 3600),
    metavar="SECONDS",
    help="Time to step away first; by default 3 on a terminal, or else 0.",
)
@config_option
@click.option("--input", metavar="NAME", help="Which of the settings' inputs to record.")
@input_options
@click.pass_context
def command(
    ctx: click.Context, label: str, into: Path, seconds: float, countdown: int | None, **given: Any
) -> None:
    """Record the place LABEL for training, into a new WAV file.

    It takes its input as `listen` does, from flags, variables or a settings file. Ctrl-C, or losing
    the microphone, ends it early and keeps what it has.
    """
    from edgeasc.daemon.engine_factory import EngineFactory, EngineSettings
    from edgeasc.daemon.pipeline import Pipeline
    from edgeasc.daemon.recording import WavRecorder
    from edgeasc.signals import UNWINDING_SECONDS, on_stop

    options = _one_input(ctx, given)
    folder, source = _label_folder(into, label), source_from(options)
    delay = 3 * sys.stderr.isatty() if countdown is None else countdown
    recorder = WavRecorder(folder, seconds, delay)
    factory = EngineFactory.load(EngineSettings())
    pipeline = Pipeline(source, factory, channel=options["channel"], tap=recorder.push)
    pipeline.sinks.add(_Progress(recorder, pipeline.stop))
    on_stop(pipeline.stop, UNWINDING_SECONDS)  # A slow card must not cost the file its header.
    pipeline.run()


class _Progress:
    """The sink that draws the meter, ends the recording, and says how it went."""

    def __init__(self, recorder: WavRecorder, stop: Callable[[], None]) -> None:
        self._recorder, self._stop = recorder, stop
        self._warnings: dict[str, str] = {}
        self._failure = ""

    def send(self, events: list[Event]) -> None:
        recorder = self._recorder
        for event in events:
            match event:
                case Decided(decision=decision) if recorder.delay > 0:
                    _show(f"Starting in {math.ceil(recorder.delay)}  {_meter(decision.level_dbfs)}")
                case Decided(decision=decision):
                    minutes, rest = divmod(math.ceil(recorder.seconds_left), 60)
                    _show(f"Recording, {minutes}:{rest:02} left  {_meter(decision.level_dbfs)}")
                case Status(input="waiting"):
                    self._failure = event.message.replace("waiting for", "cannot record from", 1)
                case Status(input="dead" | "clipping"):
                    self._warnings[event.input] = event.message
        if self._failure or not recorder.seconds_left:
            self._stop()

    def close(self) -> None:
        recorder = self._recorder
        recorder.close()
        if skips := recorder.skips:
            self._warnings["skips"] = f"the recording skips in {skips} places: the machine was busy"
        _show("")
        with suppress(OSError):  # After SIGHUP, there is no terminal to tell.
            if recorder.path:
                click.echo(f"Saved {recorder.seconds:.1f} s in {recorder.path}")
            for warning in self._warnings.values():
                click.echo(f"Warning: {warning}", err=True)
        if self._failure or not recorder.path:
            nothing = "stopped before the recording began: nothing was saved"
            raise EdgeascError(self._failure or nothing)


def _one_input(ctx: click.Context, given: Options) -> Options:
    inputs, wanted = inputs_from(ctx, given), given["input"]
    if wanted is None and len(inputs) == 1:
        return inputs[0]
    named = {each["source"]: each for each in inputs if "source" in each}
    for name, options in named.items():
        if file_name_part(name) == file_name_part(wanted or ""):
            return options
    if not named:
        raise EdgeascError("--input names an [[input]] table: add --config FILE, or use --device")
    raise EdgeascError(f"choose an input with --input: they are {', '.join(named)}")


def _label_folder(into: Path, label: str) -> Path:
    """The folder for `label`: one that differs only in case, if there is one."""
    label = label.strip()
    if not label or label.startswith(".") or "/" in label or not label.isprintable():
        raise EdgeascError(
            f"{label!r} cannot name a folder: use printable text with no / and no leading dot"
        )

    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", name.strip()).casefold()

    if plain(label) in ("silence", "unknown"):
        raise EdgeascError(f"{label!r} is an answer that every model has: choose another label")
    same = (path for path in sorted(into.glob("*/")) if plain(path.name) == plain(label))
    return next(same, into / label)


def _meter(level: float) -> str:
    lit = round(METER_WIDTH * min(max(1 - level / METER_DBFS, 0), 1))
    return f"[{'#' * lit:{METER_WIDTH}}] {level:4.0f} dBFS"


def _show(line: str) -> None:
    if sys.stderr.isatty():
        with suppress(OSError):
            click.echo(f"\r\x1b[K{line}", nl=False, err=True)
