"""A picture of a whole replay: the gammatonegram, with scenes, sounds and speech beneath it."""

import io
import math
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from edgeasc.errors import EdgeascError
from edgeasc.events import Decided, Event
from edgeasc.files import Output
from edgeasc.inference.models import SILENCE, UNKNOWN
from edgeasc.sinks.gammatonegram import BANK, decibels, frequency_ticks
from edgeasc.sinks.span_tracker import SpanTracker
from edgeasc.spans import SCENE, SOUND, SPEECH, Span
from edgeasc.text import duration_text, printable
from edgeasc.timing import HOPS_PER_SECOND

FORMATS = ("png", "svg", "pdf")
COLUMNS = 2560
LEAST_RANGE_DB, MOST_RANGE_DB = 40, 80

type Stretches = list[tuple[float, float]]
"""Starts and lengths."""


def plot_format(path: Path) -> str:
    """The format that `path` asks for. Call it before the work, to refuse a bad path early."""
    if (name := path.suffix[1:].lower()) not in FORMATS:
        raise EdgeascError(f"cannot plot to {path}: end its name in .png, .svg or .pdf")
    return name


class Columns:
    """Means of frames over equal stretches of time, which double in length as time goes on."""

    def __init__(self, width: int) -> None:
        self.frames_per_column = 1
        self._sums = np.zeros((COLUMNS, width))
        self._counts = np.zeros((COLUMNS, 1))

    def add(self, numbers: np.ndarray, frames: np.ndarray) -> None:
        """`numbers` are the frames' rising positions in the stream."""
        while numbers[-1] >= COLUMNS * self.frames_per_column:
            self.frames_per_column *= 2
            for table in (self._sums, self._counts):
                table[: COLUMNS // 2] = table[::2] + table[1::2]
                table[COLUMNS // 2 :] = 0
        columns, starts, counts = np.unique(
            numbers // self.frames_per_column, return_index=True, return_counts=True
        )
        self._sums[columns] += np.add.reduceat(frames, starts)
        self._counts[columns, 0] += counts

    def means(self) -> np.ndarray:
        """(columns, width), with NaN where nothing was heard."""
        return self._sums / np.where(self._counts, self._counts, np.nan)


class Plot:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._format = plot_format(output.path)
        self._bands, self._speech = Columns(BANK.bands), Columns(1)
        self._tracker = SpanTracker()
        self._spans: dict[Span, None] = {}

    def send(self, events: list[Event]) -> None:
        self._spans |= dict.fromkeys(self._tracker.push(events))
        if decisions := [event.decision for event in events if isinstance(event, Decided)]:
            hops = np.array([round(each.t * HOPS_PER_SECOND) - 1 for each in decisions])
            frames = hops[:, None] * BANK.frames_per_hop + np.arange(BANK.frames_per_hop)
            bands = np.concatenate([each.detail.bands for each in decisions if each.detail])
            self._bands.add(frames.ravel(), bands)
            self._speech.add(hops, np.array([[each.speech_prob] for each in decisions]))

    def close(self) -> None:
        if not self._spans:
            return
        picture = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure().savefig(picture, format=self._format, dpi=120)
        try:
            self._output.write(picture.getvalue())
        except OSError as error:
            raise EdgeascError(f"cannot plot to {self._output.path}: {error.strerror}") from error

    def figure(self) -> Figure:
        tracks: dict[str, dict[str, Stretches]] = defaultdict(lambda: defaultdict(list))
        for span in self._spans:
            tracks[span.kind][span.label].append((span.start, span.end - span.start))
        kinds = [kind for kind in (SCENE, SOUND) if tracks[kind]]
        heights = [3, *(0.3 + 0.24 * len(tracks[kind]) for kind in kinds), 0.9]
        figure = Figure(figsize=(12, sum(heights) + 0.7), layout="constrained")
        top, *middle, bottom = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        self._draw_bands(figure, top)
        for axes, kind in zip(middle, kinds, strict=True):
            _draw_labels(axes, kind, tracks[kind])
        self._draw_speech(bottom, tracks[SPEECH][""])
        _mark_time(bottom, max(span.end for span in self._spans))
        return figure

    def _draw_bands(self, figure: Figure, axes: Axes) -> None:
        levels = decibels(self._bands.means().T)
        seconds = COLUMNS * self._bands.frames_per_column * BANK.step / BANK.rate
        quiet, loud = np.nanpercentile(levels, [1, 99.9])
        image = axes.imshow(
            levels,
            origin="lower",
            aspect="auto",
            extent=(0, seconds, 0, 1),
            cmap="magma",
            vmin=np.clip(quiet, loud - MOST_RANGE_DB, loud - LEAST_RANGE_DB),
            vmax=loud,
        )
        ticks = frequency_ticks()
        axes.set_yticks(list(ticks.values()), list(ticks))
        axes.set_ylabel("band centre (Hz)")
        figure.colorbar(image, ax=axes, label="band level (dB)", pad=0.01)

    def _draw_speech(self, axes: Axes, stretches: Stretches) -> None:
        edges = np.arange(COLUMNS + 1) * self._speech.frames_per_column / HOPS_PER_SECOND
        axes.broken_barh(stretches, (0, 1), color="#b7e4c7", linewidth=0)
        axes.stairs(self._speech.means()[:, 0], edges, baseline=None, color="#1b6b40")
        axes.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1], ylabel="speech")


def _draw_labels(axes: Axes, kind: str, labels: dict[str, Stretches]) -> None:
    for row, (label, stretches) in enumerate(labels.items()):
        colour = "0.75" if label in (SILENCE, UNKNOWN) else f"C{row}" if kind == SCENE else "0.25"
        # The outline keeps a brief span in a long recording from vanishing between pixels.
        axes.broken_barh(stretches, (row - 0.4, 0.8), color=colour, linewidth=0.5)
    axes.set_yticks(
        range(len(labels)), [printable(label)[:60] for label in labels], parse_math=False
    )
    axes.set(ylim=(len(labels) - 0.4, -0.6), ylabel=kind)


def _mark_time(axes: Axes, seconds: float) -> None:
    unit = 60 ** min(2, max(0, int(math.log(seconds / 5, 60))))
    locator = MaxNLocator(integer=True, steps=[1, 2, 3, 5, 6, 10])
    ticks = unit * np.asarray(locator.tick_values(0, max(1, seconds / unit)))
    axes.set_xticks(ticks, [duration_text(tick) for tick in ticks])
    axes.set(xlim=(0, seconds), xlabel="time (h:mm:ss)")
