"""`edgeasc history`."""

import csv
import glob
import json
import sys
from functools import cache
from pathlib import Path

import click

from edgeasc.errors import EdgeascError
from edgeasc.sinks.history import queries
from edgeasc.sinks.history.queries import Period
from edgeasc.spans import SCENE, SOUND, SPEECH
from edgeasc.text import duration_text, spreadsheet_text, table


@cache
def _cell(ms: int) -> str:
    return duration_text(ms / 1000) if ms else "-"


def _table(columns: list[tuple[str, list[int]]], starts: list[str]) -> str:
    """`columns` are headings, each with its milliseconds in every period."""
    cells = [[heading, *map(_cell, [*ms, sum(ms)])] for heading, ms in columns]
    return table(list(zip(["start", *starts, "total"], *cells, strict=True)))


def _by_label(periods: list[dict[str, int]]) -> list[tuple[str, list[int]]]:
    """A column for each label, the commonest first."""
    labels = dict.fromkeys(label for period in periods for label in period)
    columns = [(label, [period.get(label, 0) for period in periods]) for label in labels]
    return sorted(columns, key=lambda column: -sum(column[1]))


def _print_table(periods: list[Period]) -> None:
    if not periods:
        click.echo("Nothing was heard in that time.")
        return
    starts = [period.start for period in periods]
    heard = ("heard", [sum(period.scene_ms.values()) for period in periods])
    speech = ("speech", [period.speech_ms for period in periods])
    click.echo(_table([heard, speech, *_by_label([each.scene_ms for each in periods])], starts))
    if sounds := _by_label([period.sound_ms for period in periods]):
        click.echo(f"\nSounds\n{_table(sounds, starts)}")


def _print_csv(periods: list[Period]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(["start", "kind", "label", "seconds"])
    for period in periods:
        kinds = {SCENE: period.scene_ms, SPEECH: {"": period.speech_ms}, SOUND: period.sound_ms}
        writer.writerows(
            (period.start, kind, spreadsheet_text(label), ms / 1000)
            for kind, durations in kinds.items()
            for label, ms in durations.items()
        )


def _print_json(periods: list[Period]) -> None:
    click.echo(json.dumps([period.to_json() for period in periods]))


_PRINTERS = {"table": _print_table, "csv": _print_csv, "json": _print_json}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--by",
    type=click.Choice(queries.PERIODS),
    default="day",
    show_default=True,
    help="The length of a row. A quarter is 15 minutes.",
)
@click.option("--since", metavar="TIME", help="Such as 2026-03-01T14:00, today, 24h or 7d.")
@click.option("--until", metavar="TIME", help="The first moment that is left out.")
@click.option("--format", "form", type=click.Choice(_PRINTERS), default="table", show_default=True)
def command(file: Path, by: str, since: str | None, until: str | None, form: str) -> None:
    """Sum up the scenes, speech and sounds that --history stored in FILE, in local time."""
    if not file.exists():
        alike = sorted(file.parent.glob(f"{glob.escape(file.stem)}-*{glob.escape(file.suffix)}"))
        hint = f"; with several inputs, each has its own, such as {alike[0]}" if alike else ""
        raise EdgeascError(f"the history {file} does not exist{hint}")
    with queries.open_history(file) as db:
        periods = queries.totals(db, by, *queries.parse_range(since, until))
    _PRINTERS[form](periods)
