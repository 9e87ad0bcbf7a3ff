"""Results laid out as the paper's Tables 1 to 3, in Markdown."""

import numpy as np

from edgeasc_export.evaluation.measures import deviation
from edgeasc_export.evaluation.wording import percent
from edgeasc_export.label_tree.profile import SCENE_LTE
from edgeasc_export.label_tree.speech_lte import SPEECH_LTE
from edgeasc_export.label_tree.tables import FLAT_FOREST, FUSION_LTE, KERNELS, NO_SVM, Cell, Results

KERNEL_TITLES = ["Linear", "Chi-square", "Intersection", "RBF"]


def markdown_tables(results: Results, measure: str) -> str:
    """Each figure is the mean and the standard deviation over folds, in percent."""

    def figure(*cell: str | int | None) -> str:
        values = [fold[measure] for fold in results[Cell._make(cell)]]
        return percent(float(np.mean(values)), deviation(values))

    def by_kernel(system: str, top: int | None = None) -> list[str]:
        return [figure(system, top, kernel) for kernel in KERNELS]

    tables = {
        "Table 1: Scene-LTE, and a flat forest in its place": [
            ["Embedding", *KERNEL_TITLES, "No SVM"],
            ["Scene-LTE", *by_kernel(SCENE_LTE), ""],
            ["Flat forest", *by_kernel(FLAT_FOREST), figure(FLAT_FOREST, None, NO_SVM)],
        ]
    }
    if tops := sorted({cell.top for cell in results if cell.top}):
        tables["Table 2: Speech-LTE"] = [["N", *KERNEL_TITLES]] + [
            [str(top), *by_kernel(SPEECH_LTE, top)] for top in tops
        ]
        tables["Table 3: Fusion-LTE"] = [["N", "Equation 7"]] + [
            [str(top), figure(FUSION_LTE, top, "fusion")] for top in tops
        ]
    return "\n\n".join(f"{title}\n\n{_table(rows)}" for title, rows in tables.items())


def _table(rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in ruled)
