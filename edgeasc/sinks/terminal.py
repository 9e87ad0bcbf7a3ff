"""The live view: a few rows that are redrawn in place, under a scrolling list of changes."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from heapq import nlargest
from typing import Any

import click

from edgeasc.events import Event, SceneChange, SoundEnd, SoundStart, SpeechEnd
from edgeasc.sinks.latest import Latest
from edgeasc.text import duration_text, printable, table

TOP_SCENES = 4
METER_DBFS = -80.0
UNPACED_REDRAW_SECONDS = 0.1
END_ROW, ERASE_BELOW = "\x1b[K\n", "\r\x1b[J"
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"
INPUT_COLOURS = {"ok": "green", "waiting": "yellow", "clipping": "yellow", "dead": "red"}


class TerminalView:
    """Between frames the cursor rests above the view, so a resize or a log line cannot tear it.

    One input gets meters. Several, named in `sources`, get a row each.
    """

    def __init__(
        self,
        write: Callable[[str], None],
        size: Callable[[], tuple[int, int]],
        sources: Sequence[str | None] = (None,),
        *,
        live: bool,
        colour: bool,
    ) -> None:
        self._write, self._size = write, size
        self._live = live
        self._colour = colour
        self._inputs = {source: Latest() for source in sources}
        self._changes: list[str] = []
        self._next_redraw = 0.0
        self._drawn = False
        for handler in logging.root.handlers:
            handler.addFilter(self._make_way)

    def send(self, events: list[Event]) -> None:
        for event in events:
            self._inputs[event.source].push(event)
            if change := _change(event):
                line = f"{event.source}  {change}" if len(self._inputs) > 1 else change
                self._changes.append(f" {self._when(event)}  {printable(line)}{END_ROW}")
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
        first, *others = self._inputs.values()
        rows = self._overview() if others else self._meters(first, max(4, min(30, columns - 30)))
        rows = ["", *rows][: max(1, lines - 1)]
        changes, self._changes = "".join(self._changes), []
        view = "".join(row + END_ROW for row in rows)
        back_up = "" if last else f"\x1b[{len(rows)}A"
        self._write(f"\r{changes}{WRAP_OFF}{view}{WRAP_ON}{ERASE_BELOW}{back_up}")
        self._drawn = True

    def _overview(self) -> list[str]:
        rows = [["name", "input", "scene", "dBFS", "speech", "sounds"]]
        for source, latest in self._inputs.items():
            scene = level = ""
            if latest.decision and (decision := latest.decision.decision):
                scene, level = decision.scene, f"{decision.level_dbfs:4.0f}"
            lamp = "●" if latest.speaking else "○"
            rows.append([str(source), latest.input, scene, level, lamp, ", ".join(latest.sounds)])
        heading, *rest = (f" {row}" for row in table(rows, left=6).split("\n"))
        return [self._style(heading, dim=True), *rest]

    def _meters(self, latest: Latest, bar_width: int) -> list[str]:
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
        rows.append(f" speech  {bar(probability, 'green')} {probability:4.0%}  {lamp}")
        if decision.sound_scores:
            on = "  ".join(f"● {printable(sound)}" for sound in latest.sounds)
            rows.append(f" sounds  {self._style(on, fg='magenta') if on else '○'}")
        return [*rows, f" level   {bar(1 - level / METER_DBFS, 'blue')} {level:4.0f}  dBFS", health]

    def _when(self, event: Event) -> str:
        if event.time is not None:
            when = f"{datetime.fromtimestamp(event.time):%H:%M:%S}"
        else:
            when = duration_text(event.t)
        return self._style(when, dim=True)

    def _style(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self._colour else text


def _change(event: Event) -> str | None:
    match event:
        case SceneChange():
            return f"scene: {event.scene}"
        case SpeechEnd():
            return f"speech ended after {event.duration:g} s"
        case SoundStart():
            return f"sound: {event.sound}"
        case SoundEnd():
            return f"{event.sound} ended after {event.duration:g} s"
    return None
