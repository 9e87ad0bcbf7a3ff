"""`edgeasc train`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import overwrite_option
from edgeasc.files import Output
from edgeasc.inference.model_file import save_model
from edgeasc.text import draw_tree, printable, table
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.outputs import model_output_option
from edgeasc_export.cli.recipe_options import (
    chosen_profile,
    recipe_options,
    with_phones,
    work_options,
    workers,
)
from edgeasc_export.datasets import load_dataset
from edgeasc_export.features import Example, problems_of
from edgeasc_export.scenes.advice import audio_advice, fit_advice
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.segments import sounding_seconds
from edgeasc_export.scenes.training import FittedScenes, fit_scenes, hear_for


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@model_output_option("home.easc")
@overwrite_option
@recipe_options
@work_options
def command(data: Path, output: Path, overwrite: bool, **options: Any) -> None:
    """Train a scene model on DATA: a folder a label, or a CSV of path,label[,group][,fold].

    A file that cannot be read is named and left out, and the exit status is then 1.
    """
    model_file = Output(output, [data], overwrite=overwrite)
    dataset = load_dataset(data)
    profile = chosen_profile(options)
    with workers(options) as cache:
        profile = with_phones(profile, options, dataset, cache)
        tell(dataset.notes, dataset.problems)
        examples = hear_for(dataset, profile, cache)
        tell(problems=(damaged := problems_of(examples)))
        examples = [each for each in examples if not each.problem]
        fitted = fit_scenes(examples, profile, seed=options["seed"])
    model = export_model(fitted)
    with model_file.writing() as partial:
        save_model(model, partial)

    click.echo(f"{_results(examples, fitted)}\n\nLabel tree:\n{draw_tree(model.tree)}\n")
    click.echo(
        f"Cross-validated accuracy: {fitted.accuracy:.1%} "
        f"({fitted.balanced_accuracy:.1%} balanced), "
        f"on clips of up to {profile.pool_seconds:g} s."
    )
    for line in fit_advice(fitted) + audio_advice(examples):
        click.echo(printable(line))
    click.echo(printable(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB)."))
    sys.exit(bool(dataset.problems or damaged))


def _results(examples: Sequence[Example], fitted: FittedScenes) -> str:
    counts = Counter(each.label for each in examples)
    seconds = sounding_seconds(examples)
    rows = [["label", "recordings", "sound", "right"]]
    for label, recall in zip(fitted.labels, fitted.recalls, strict=True):
        rows.append([label, str(counts[label]), f"{seconds[label]:.0f} s", f"{recall:.0%}"])
    return table(rows)
