"""The experiment's results as a table, a CSV and the paper's Figure 3."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from edgeasc.text import table
from edgeasc_export.sparse_gp.experiment import (
    CLASSIFIERS,
    CLEAN,
    CONDITIONS,
    FEATURES,
    MFCC,
    NOISY,
    SPARSE,
    Results,
    Score,
)

PAPER_BEST, PAPER_DEVIATION = 96.11, 1.17
PAPER_NOISE_LOSS = {SPARSE: 0.56, MFCC: 3.22}
COLOURS = {SPARSE: "#0072b2", MFCC: "#d55e00"}

type Curve = tuple[str, str, str]
"""Features, classifier and condition."""


def percentages(scores: Sequence[Score]) -> tuple[list[int], dict[Curve, np.ndarray]]:
    """The dimensions, and each curve's accuracy in per cent: (dimensions, folds)."""
    dimensions = sorted({score.dimension for score in scores})
    cells = defaultdict(list)
    for score in scores:
        cells[score[:4]].append(100 * score.accuracy)
    return dimensions, {
        curve: np.array([cells[(*curve, dimension)] for dimension in dimensions])
        for curve in product(FEATURES, CLASSIFIERS, CONDITIONS)
    }


def summary(results: Results) -> str:
    dimensions, curves = percentages(results.scores)
    rows = [
        [*curve, *(f"{folds.mean():.2f} ± {folds.std(ddof=1):.2f}" for folds in values)]
        for curve, values in curves.items()
    ]
    ours = curves[SPARSE, "GP", CLEAN]
    best = ours.mean(axis=1).argmax()
    comparison = [
        [
            f"Sparse codes and GP, at their best dimension ({dimensions[best]})",
            f"{ours[best].mean():.2f} ± {ours[best].std(ddof=1):.2f}",
            f"{PAPER_BEST} ± {PAPER_DEVIATION}",
        ]
    ]
    for features, paper in PAPER_NOISE_LOSS.items():
        loss = np.mean(curves[features, "GP", CLEAN] - curves[features, "GP", NOISY])
        comparison.append([f"Points lost to noise, {features} and GP", f"{loss:.2f}", f"{paper}"])
    comparison.append(
        ["The test for a fundamental, with no classifier", f"{100 * results.voicing_alone:.2f}", ""]
    )
    return "\n\n".join(
        [
            "Clips right, in per cent, by feature dimension: mean ± deviation over the folds",
            table([["Features", "Classifier", "Speech", *map(str, dimensions)], *rows], left=3),
            table([["", "Here", "Paper"], *comparison]),
            "The paper used other recordings, so its figures are no like-for-like comparison.",
        ]
    )


def scores_csv(scores: Sequence[Score]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Score._fields, *scores])
    return text.getvalue().encode()


def plot_png(scores: Sequence[Score]) -> bytes:
    dimensions, curves = percentages(scores)
    figure = Figure(figsize=(9, 3.9), dpi=100, layout="constrained")
    titles = "Clean", "White noise at 20 dB on the test speech"
    panels = figure.subplots(1, 2, sharey=True)
    # The curves stand a little apart, so that their bars can be told from each other.
    nudges = np.linspace(-0.012, 0.012, 4) * max(int(np.ptp(dimensions)), 1)
    for axes, condition, title in zip(panels, CONDITIONS, titles, strict=True):
        for nudge, (features, name) in zip(nudges, product(FEATURES, CLASSIFIERS), strict=True):
            values = curves[features, name, condition]
            axes.errorbar(
                np.add(dimensions, nudge),
                values.mean(axis=1),
                values.std(axis=1, ddof=1),
                fmt="o-" if name == "GP" else "s--",
                color=COLOURS[features],
                markerfacecolor=None if name == "GP" else "white",
                markersize=5,
                elinewidth=0.7,
                label=f"{features}, {name}",
            )
        axes.axhline(PAPER_BEST, color="grey", linestyle=":", label="paper's best (other data)")
        axes.set(title=title, xlabel="Feature dimension", xticks=dimensions)
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_ylabel("Clips right (%), ± deviation over folds")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()
