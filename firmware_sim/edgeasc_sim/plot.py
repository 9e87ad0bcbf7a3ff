"""A simulation as a timeline."""

from collections.abc import Iterator, Mapping

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from edgeasc.files import Output
from edgeasc.sinks.plot import plot_format
from edgeasc.timing import HOP_SECONDS
from edgeasc_sim.report import Answer, Trace

NEUTRAL = {"silence": "0.85", "unknown": "0.55"}
LOST = "crimson"


def save_timelines(traces: Mapping[str, Trace], recording: str, output: Output) -> None:
    figure = Figure(figsize=(11, 6 * len(traces)), layout="constrained")
    scenes = sorted({x.scene for trace in traces.values() for x in trace.clean + trace.simulated})
    panels = figure.subfigures(len(traces), squeeze=False)[:, 0]
    for panel, (name, trace) in zip(panels, traces.items(), strict=True):
        panel.suptitle(f"{recording}: {name}", parse_math=False)
        answers, faults, latency = panel.subplots(3, sharex=True, height_ratios=(3, 2, 3))
        _draw_answers(answers, trace, scenes)
        _draw_faults(faults, trace)
        _draw_latency(latency, trace)
    with output.writing() as partial:
        figure.savefig(partial, format=plot_format(output.path), dpi=110)


def _draw_latency(axes: Axes, trace: Trace) -> None:
    times, delays = ([getattr(each, n) for each in trace.simulated] for n in ("t", "latency_ms"))
    axes.plot(times, delays, ".", markersize=3, rasterized=True)
    deadline = trace.scenario.deadline_ms
    axes.axhline(deadline, color=LOST, linestyle="--", linewidth=1, label="deadline")
    axes.set(xlabel="Seconds of the recording", ylabel="Latency (ms)", xlim=(0, trace.seconds))
    axes.set_ylim(bottom=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_answers(axes: Axes, trace: Trace, scenes: list[str]) -> None:
    palette = colormaps["tab10" if len(scenes) <= 10 else "tab20"]
    colours = {name: NEUTRAL.get(name, palette(i % palette.N)) for i, name in enumerate(scenes)}
    for row, answers in enumerate((trace.clean, trace.simulated)):
        for scene in scenes:
            spans = list(_spans([each for each in answers if each.scene == scene]))
            axes.broken_barh(spans, (row - 0.4, 0.8), facecolor=colours[scene])
        spans = list(_spans([each for each in answers if each.speech]))
        axes.broken_barh(spans, (row + 1.6, 0.8), facecolor="0.15")
    axes.set_yticks(range(4), ["Scene, clean", "Scene, device", "Speech, clean", "Speech, device"])
    axes.set_ylim(3.6, -0.6)
    legend = axes.legend(
        [Patch(color=colours[scene]) for scene in scenes],
        scenes,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=1 + len(scenes) // 7,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_faults(axes: Axes, trace: Trace) -> None:
    kinds = sorted({fault.kind for fault in trace.faults})
    for row, kind in enumerate(kinds):
        lasts = kind not in ("clock_step", "reload")
        spans = [(each.at, each.seconds * lasts) for each in trace.faults if each.kind == kind]
        axes.broken_barh(spans, (row - 0.35, 0.7), color="darkorange")
    axes.broken_barh(trace.gaps, (len(kinds) - 0.35, 0.7), color=LOST)
    axes.set_yticks(range(len(kinds) + 1), [*kinds, "Reported gaps"])
    axes.set_ylim(len(kinds) + 0.6, -0.6)


def _spans(answers: list[Answer]) -> Iterator[tuple[float, float]]:
    """The start and the length of each run of neighbouring hops."""
    start = 0.0
    for index, answer in enumerate(answers):
        if not index or answer.t - answers[index - 1].t > 1.5 * HOP_SECONDS:
            start = answer.t - HOP_SECONDS
        if index + 1 == len(answers) or answers[index + 1].t - answer.t > 1.5 * HOP_SECONDS:
            yield start, answer.t - start
