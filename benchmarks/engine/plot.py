"""Draw accuracy against CPU.

    python -m benchmarks engine plot SPEED.json PLOT.png --scenes NAME PERCENT --speech NAME AUC

SPEED.json comes from `benchmarks.engine.speed`, whose row names these are, and the accuracies from
`benchmarks.scenes.accuracy`, `benchmarks.scenes.levers` and `benchmarks.speech.accuracy`.
"""

import json
from pathlib import Path

import click
from matplotlib.figure import Figure

from benchmarks.engine.speed import OURS, PAIR

Points = tuple[tuple[str, float], ...]


@click.command(help=__doc__)
@click.argument("speed", type=click.Path(exists=True, path_type=Path))
@click.argument("plot", type=Path)
@click.option("--scenes", type=(str, float), multiple=True, required=True)
@click.option("--speech", type=(str, float), multiple=True, required=True)
def main(speed: Path, plot: Path, scenes: Points, speech: Points) -> None:
    costs = json.loads(speed.read_text())
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = {"Scenes: balanced accuracy on places, %": scenes, "Speech: AUC on meetings": speech}
    for axes, (title, points) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, accuracy in points:
            place = costs[name]["tight"], accuracy
            axes.plot(*place, "o", color="C0" if name.startswith(OURS) else "C1")
            axes.annotate(name, place, (0, 7), textcoords="offset points", ha="center")
        axes.axvline(costs[PAIR]["tight"], color="C1", linestyle=":", label=f"CPU of {PAIR}")
        axes.legend(loc="lower right")
        axes.set(title=title, xlabel="CPU in a tight loop, ms a second of audio")
        axes.margins(0.22)
        axes.grid(alpha=0.3)
    figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    main()
