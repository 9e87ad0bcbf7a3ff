"""The evaluation of a sound model."""

from dataclasses import asdict, replace
from pathlib import Path

from edgeasc.inference.models import SoundModel
from edgeasc.text import printable, table
from edgeasc_export.datasets import Dataset
from edgeasc_export.datasets.text import listed, spelling_key
from edgeasc_export.evaluation.measures import Figures, dataset_figures
from edgeasc_export.evaluation.report import render_page
from edgeasc_export.evaluation.wording import OWN_DATA, percent
from edgeasc_export.sounds.passages import BACKGROUND
from edgeasc_export.sounds.scoring import SoundScore, mean_of, score_recordings, score_rows

PROTOCOL = f"A sound is found if it comes on in a recording or range that has its label.{OWN_DATA}"


def evaluate_sounds(model: SoundModel, dataset: Dataset, cache: Path | None = None) -> Figures:
    """Each sound against all the audio that is not labelled with it."""
    spelling = {spelling_key(label): label for label in model.labels}
    recordings = [replace(e, label=spelling.get(spelling_key(e.label), e.label)) for e in dataset]
    scores, problems = score_recordings(model, recordings, cache)
    rates = [each.false_alerts_per_hour for each in scores]
    figures: Figures = dataset_figures(dataset, problems) | {
        "mean_average_precision": mean_of(scores, "average_precision"),
        "recall": mean_of(scores, "recall"),
        "false_alerts_per_hour": sum(filter(None, rates)) if set(rates) != {None} else None,
        "sounds": [asdict(each) for each in scores],
    }
    known = {*spelling, BACKGROUND}
    if others := [label for label in dataset.labels if spelling_key(label) not in known]:
        figures["notes"].append(
            f"counted as background, as the model has no such sound: {listed(others)}"
        )
    return figures


def summary(figures: Figures) -> str:
    """For the terminal."""
    title = f"{printable(figures['title'])}\n{PROTOCOL}"
    return "\n\n".join((title, table(_headline(figures)), table(_rows(figures))))


def render_report(figures: Figures) -> str:
    return render_page(
        "sounds.html", figures, protocol=PROTOCOL, headline=_headline(figures), rows=_rows(figures)
    )


def _headline(figures: Figures) -> list[list[str]]:
    rate = figures["false_alerts_per_hour"]
    return [
        ["Mean average precision, %", percent(figures["mean_average_precision"])],
        ["Mean recall, %", percent(figures["recall"])],
        ["False alerts an hour, in all", "-" if rate is None else f"{rate:.1f}"],
    ]


def _rows(figures: Figures) -> list[list[str]]:
    return score_rows([SoundScore(**each) for each in figures["sounds"]])
