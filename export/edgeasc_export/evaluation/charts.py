"""The charts of a scene report, as SVG."""

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from edgeasc_export.evaluation.measures import Figures

BLUE, ORANGE, GREY = "#1f62b0", "#c9620c", "#8a929c"


def seconds_chart(points: list[Figures]) -> str:
    axes = _axes("Seconds of audio", "Clips right")
    seconds = [each["seconds"] for each in points]
    axes.plot(seconds, [each["best_score"] for each in points], color=BLUE, label="Best score")
    axes.plot(seconds, [each["answer"] for each in points], color=ORANGE, label="Published scene")
    axes.set_xlim(left=0)
    return _svg(axes)


def calibration_chart(bins: list[Figures]) -> str:
    axes = _axes("Best score", "Clips right")
    scores, right, clips = ([b[key] for b in bins] for key in ("confidence", "accuracy", "clips"))
    axes.plot((0, 1), (0, 1), color=GREY, linestyle="--", label="Perfect")
    axes.plot(scores, right, color=BLUE, label="Measured; area shows clips")
    sizes = [200 * count / max(clips) for count in clips]
    axes.scatter(scores, right, sizes, color=BLUE, clip_on=False)
    axes.set_xlim(0, 1)
    return _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(5, 3.4), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _svg(axes: Axes) -> str:
    """The charts hold none of the user's text, so the page can take them as they are."""
    axes.legend(frameon=False)
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure is not None
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": axes.get_xlabel()}):
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]
