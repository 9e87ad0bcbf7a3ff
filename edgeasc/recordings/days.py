"""A picture of many recordings: days against the time of day."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, tzinfo
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from edgeasc.arrays import Floats
from edgeasc.files import Output
from edgeasc.inference.models import SILENCE, UNKNOWN
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.sinks.plot import plot_format
from edgeasc.spans import SCENE, SOUND, SPEECH
from edgeasc.text import printable

CELL_SECONDS = 120
CELLS = 86_400 // CELL_SECONDS
# A longer break between recordings gets one empty row.
MOST_EMPTY_DAYS = 14
MOST_TICKS = 16
_TITLES = {SCENE: "The commonest scene", SOUND: "The commonest sound", SPEECH: "Speech"}
_NEUTRAL = {SILENCE: "0.85", UNKNOWN: "0.6"}
_RECORDED = "0.9"
_COLOURS = [
    colour
    for name, cut in (("tab20", np.s_[::2]), ("tab20", np.s_[1::2]), ("tab20b", np.s_[:]))
    for colour in map(tuple, colormaps[name](range(20))[cut])
    if len(set(colour[:3])) > 1  # Grey is for what has no label.
]


class DaysPlot:
    """Sums each label's seconds in cells of two minutes, on the recorders' own clocks."""

    def __init__(self, output: Output) -> None:
        self.output, self._format = output, plot_format(output.path)
        self._zones: set[str] = set()
        self._seconds: dict[tuple[str, str], dict[int, Floats]] = defaultdict(
            lambda: defaultdict(lambda: np.zeros(CELLS, np.float32))
        )

    def add(self, spans: Iterable[ScoredSpan], zone: tzinfo | None) -> None:
        for span in spans:
            if span.time:
                clock = span.time.astimezone(zone)
                self._zones.add(clock.tzname() or "")
                start = (clock - clock.replace(hour=0, minute=0, second=0)).total_seconds()
                start += clock.toordinal() * 86_400
                end, days = start + span.end - span.start, self._seconds[span.kind, span.label]
                for cell in range(int(start // CELL_SECONDS), int(-(-end // CELL_SECONDS))):
                    inside = min(end, (cell + 1) * CELL_SECONDS) - max(start, cell * CELL_SECONDS)
                    days[cell // CELLS][cell % CELLS] += inside

    def save(self) -> None:
        if self._seconds:
            with warnings.catch_warnings(), self.output.writing() as partial:
                warnings.filterwarnings("ignore", "Glyph .* missing")
                self.figure().savefig(partial, format=self._format, dpi=140)

    def figure(self) -> Figure:
        days = _rows({day for days in self._seconds.values() for day in days})
        kinds = [kind for kind in _TITLES if kind == SPEECH or self._labels(kind)]
        least = [0.6 + 0.21 * min(len(self._labels(kind)), 17) for kind in kinds]
        heights = [max(min(0.9 + 0.16 * len(days), 4.5), each) for each in least]
        figure = Figure(figsize=(12, sum(heights) + 0.5), layout="constrained")
        panels = figure.subplots(len(kinds), sharex=True, height_ratios=heights)
        cells = _cells_a_column(self._grid(SCENE, days, 1).sum(axis=0) > 0)
        recorded = self._grid(SCENE, days, cells).sum(axis=0) > 0
        for kind, axes in zip(kinds, panels, strict=True):
            self._draw(axes, kind, days, recorded)
        hours = range(0, 25, 2)
        panels[-1].set_xticks(hours, [f"{hour:02}:00" for hour in hours])
        zones, minutes = ", ".join(sorted(self._zones)), cells * CELL_SECONDS // 60
        panels[-1].set_xlabel(f"time of day ({zones}), in steps of {minutes} min; white: no audio")
        return figure

    def _labels(self, kind: str) -> list[str]:
        return sorted(label for each, label in self._seconds if each == kind)

    def _grid(self, kind: str, days: list[int | None], cells: int) -> Floats:
        """(labels, days, columns), with so many `cells` a column."""
        labels, empty = self._labels(kind), np.zeros(CELLS, np.float32)
        rows = [self._seconds[kind, label].get(day or 0, empty) for label in labels for day in days]
        return np.reshape(rows, (len(labels), len(days), CELLS // cells, cells)).sum(axis=-1)

    def _draw(self, axes: Axes, kind: str, days: list[int | None], recorded: np.ndarray) -> None:
        labels, grid = self._labels(kind), self._grid(kind, days, CELLS // recorded.shape[1])
        colours = [
            to_rgba(_NEUTRAL.get(label) or _COLOURS[index % len(_COLOURS)])
            for index, label in enumerate(labels)
        ]
        image = np.where(recorded[..., None], to_rgba(_RECORDED), 1.0)
        if labels:
            image[grid.any(axis=0)] = np.array(colours)[grid.argmax(axis=0)[grid.any(axis=0)]]
            legend = axes.legend(
                [Patch(color=colour) for colour in colours],
                [printable(label) for label in labels],
                loc="upper left",
                bbox_to_anchor=(1, 1),
                ncols=-(-len(labels) // 17),
                frameon=False,
                fontsize="small",
            )
            for text in legend.get_texts():
                text.set_parse_math(False)
        axes.imshow(image, aspect="auto", interpolation="none", extent=(0, 24, len(days), 0))
        ticks = [(row + 0.5, day) for row, day in enumerate(days) if day]
        ticks = ticks[:: -(-len(ticks) // MOST_TICKS)]
        axes.set_yticks([row for row, _ in ticks], [str(date.fromordinal(day)) for _, day in ticks])
        axes.set_title(_TITLES[kind], loc="left")


def _cells_a_column(recorded: np.ndarray) -> int:
    """Short recordings on a schedule are drawn as wide as its period, up to an hour."""
    starts = np.flatnonzero(np.diff(recorded.ravel().astype(int), prepend=0) > 0)
    if len(starts) < 2 or recorded.sum() > 5 * len(starts):
        return 1
    return max(cells for cells in (1, 2, 3, 5, 10, 15, 30) if cells <= np.median(np.diff(starts)))


def _rows(recorded: set[int]) -> list[int | None]:
    rows: list[int | None] = [min(recorded)]
    for day, following in pairwise(sorted(recorded)):
        is_far = following - day > MOST_EMPTY_DAYS + 1
        rows += [None, following] if is_far else range(day + 1, following + 1)
    return rows
