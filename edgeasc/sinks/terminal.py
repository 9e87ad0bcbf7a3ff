"""The live view: a few rows that are redrawn in place, under a scrolling list of changes."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from heapq import nlargest
from typing import Any

import click

from edgeasc.events import Event, SceneChange, SpeechEnd
from edgeasc.sinks.latest import Latest
from edgeasc.text import duration_text, printable

TOP_SCENES = 4
METER_DBFS = -80.0
UNPACED_REDRAW_SECONDS = 0.1
END_ROW, ERASE_BELOW = "\x1b[K\n", "\r\x1b[J"
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"
INPUT_COLOURS = {"ok": "green", "waiting": "yellow", "clipping": "yellow", "dead": "red"}


class TerminalView:
    """Between frames the cursor rests above the view, so a resize or a log line cannot tear it."""

    def __init__(
        self,
        write: Callable[[str], None],
        size: Callable[[], tuple[int, int]],
        *,
        live: bool,
        colour: bool,
    ) -> None:
        self._write, self._size = write, size
        self._live = live
        self._colour = colour
        self._latest = Latest()
        self._changes: list[str] = []
        self._next_redraw = 0.0
        self._drawn = False
        for handler in logging.root.handlers:
            handler.addFilter(self._make_way)

    def send(self, events: list[Event]) -> None:
        for event in events:
            self._latest.push(event)
            if change := _change(event):
                self._changes.append(f" {self._when(event)}  {change}{END_ROW}")
        if self._live or time.monotonic() >= self._next_redraw:
            self._next_redraw = time.monotonic() + UNPACED_REDRAW_SECONDS
            self._draw(last=False)

    def close(self) -> None:
        for handler in logging.root.handlers:
            handler.removeFilter(self._make_way)
        if self._drawn:
            with suppress(OSError):  # The terminal has gone.
                self._draw(last=True)

    def _make_way(self, record: logging.LogRecord) -> bool:
        with suppress(OSError):
            self._write(ERASE_BELOW)
        return True

    def _draw(self, *, last: bool) -> None:
        columns, lines = self._size()
        rows = ["", *self._rows(bar_width=max(4, min(30, columns - 30)))][: max(1, lines - 1)]
        changes, self._changes = "".join(self._changes), []
        view = "".join(row + END_ROW for row in rows)
        back_up = "" if last else f"\x1b[{len(rows)}A"
        self._write(f"\r{changes}{WRAP_OFF}{view}{WRAP_ON}{ERASE_BELOW}{back_up}")
        self._drawn = True

    def _rows(self, bar_width: int) -> list[str]:
        latest = self._latest
        health = " input   " + self._style(latest.input, fg=INPUT_COLOURS[latest.input])
        if latest.gaps:
            health += f"  (gaps: {latest.gaps}, {latest.lost_seconds:g} s lost)"
        if latest.decision is None:
            return [health]

        def bar(fraction: float, colour: str | None) -> str:
            filled = round(min(max(fraction, 0), 1) * bar_width)
            rest = self._style("─" * (bar_width - filled), dim=True)
            return self._style("■" * filled, fg=colour) + rest

        decision, when = latest.decision.decision, self._when(latest.decision)
        scene, scores = decision.scene, decision.scene_scores
        rows = [f" scene   {self._style(printable(scene), bold=True)}  {when}"]
        for label in nlargest(
            TOP_SCENES, scores, key=lambda label: (label == scene, scores[label])
        ):
            meter = bar(scores[label], "cyan" if label == scene else None)
            rows.append(f"         {meter} {scores[label]:4.0%}  {printable(label)}")
        probability, level = decision.speech_prob, decision.level_dbfs
        lamp = self._style("● speaking", fg="green") if latest.speaking else "○"
        return [
            *rows,
            f" speech  {bar(probability, 'green')} {probability:4.0%}  {lamp}",
            f" level   {bar(1 - level / METER_DBFS, 'blue')} {level:4.0f}  dBFS",
            health,
        ]

    def _when(self, event: Event) -> str:
        if event.time is not None:
            when = f"{datetime.fromtimestamp(event.time):%H:%M:%S}"
        else:
            when = duration_text(event.t)
        return self._style(when, dim=True)

    def _style(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self._colour else text


def _change(event: Event) -> str | None:
    if isinstance(event, SceneChange):
        return f"scene: {printable(event.scene)}"
    if isinstance(event, SpeechEnd):
        return f"speech ended after {event.duration:g} s"
    return None
