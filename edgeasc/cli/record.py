"""`edgeasc record`."""

import itertools
import math
import os
import sys
import threading
import time
import unicodedata
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgeasc.cli.options import Number, input_options, source_from
from edgeasc.errors import EdgeascError
from edgeasc.files import create_private

if TYPE_CHECKING:
    from soundfile import SoundFile

    from edgeasc.sources.live import Block, Source

METER_DBFS = -80
METER_WIDTH = 30
# WAV holds 4 GiB.
MOST_BYTES = 2**32 - 2**24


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
@input_options
def command(label: str, into: Path, seconds: float, countdown: int | None, **options: Any) -> None:
    """Record the place LABEL for training, into a new WAV file.

    Ctrl-C, or losing the microphone, ends it early and keeps what it has.
    """
    from edgeasc.daemon.health import ADVICE, Health
    from edgeasc.daemon.signals import on_stop
    from edgeasc.inference.sounding import dbfs

    folder, source, health = _label_folder(into, label), source_from(options), Health()
    delay = 3.0 * sys.stderr.isatty() if countdown is None else countdown
    stop = threading.Event()
    on_stop(stop.set)
    file, kept, overruns, faults = None, 0.0, 0, set()
    with ExitStack() as stack:
        stack.callback(_show, "")
        for block in stack.enter_context(closing(_blocks(source, options["channel"], stop))):
            level = dbfs(float(block.samples.var(axis=0).max()))
            if delay > 0:
                _show(f"Starting in {math.ceil(delay)}  {_meter(level)}")
                delay -= len(block.samples) / block.rate
                continue
            if file is None:
                file = stack.enter_context(_create(folder, block))
                stack.callback(_report, file)
            most = min(round(seconds * block.rate), MOST_BYTES // (3 * file.channels))
            _append(file, block, most)
            overruns += block.overrun
            faults.add(health.push(block.samples, [level]))
            if (kept := file.frames) >= most:
                break
            minutes, rest = divmod(math.ceil((most - kept) / block.rate), 60)
            _show(f"Recording, {minutes}:{rest:02} left  {_meter(level)}")
    for fault in sorted(faults & set(ADVICE)):
        click.echo(f"Warning: {source.name} {ADVICE[fault]}", err=True)
    if overruns:
        click.echo(
            f"Warning: the recording skips in {overruns} places: the machine was busy", err=True
        )
    if not kept:
        raise EdgeascError("stopped before the recording began: nothing was saved")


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


def _blocks(
    source: "Source", channel: int | None, stop: threading.Event
) -> Generator["Block", None, None]:
    from edgeasc.daemon.clock import SYSTEM_CLOCK
    from edgeasc.daemon.loop import pick_channel
    from edgeasc.daemon.supervisor import Supervisor
    from edgeasc.sources.live import InputLost

    with closing(Supervisor(source, SYSTEM_CLOCK)) as supervisor:
        try:
            while not stop.is_set():
                if block := supervisor.read():
                    yield pick_channel(block, channel)
        except InputLost as error:
            raise EdgeascError(f"cannot record from {source.name}: {error}") from error


def _create(folder: Path, block: "Block") -> "SoundFile":
    import soundfile

    folder.mkdir(parents=True, exist_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        path = folder / (f"{stamp}.wav" if attempt == 1 else f"{stamp}-{attempt}.wav")
        if create_private(path):
            break
    try:
        # As bytes, because soundfile cannot encode a name that is not UTF-8.
        name, channels = os.fsencode(path), block.samples.shape[1]
        return soundfile.SoundFile(name, "w", block.rate, channels, "PCM_24")
    except soundfile.LibsndfileError as error:
        path.unlink()
        raise EdgeascError(f"cannot write {path}: is the disk full?") from error


def _append(file: "SoundFile", block: "Block", most: int) -> None:
    import soundfile

    try:
        file.write(block.samples[: most - file.frames])
    except (soundfile.LibsndfileError, AssertionError) as error:  # The latter is a short write.
        name = os.fsdecode(file.name)
        raise EdgeascError(f"cannot write more of {name}: is the disk full?") from error


def _report(file: "SoundFile") -> None:
    _show("")
    click.echo(f"Saved {file.frames / file.samplerate:.1f} s in {os.fsdecode(file.name)}")


def _meter(level: float) -> str:
    lit = round(METER_WIDTH * min(max(1 - level / METER_DBFS, 0), 1))
    return f"[{'#' * lit:{METER_WIDTH}}] {level:4.0f} dBFS"


def _show(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)
