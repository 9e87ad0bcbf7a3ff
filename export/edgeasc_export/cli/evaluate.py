"""`edgeasc evaluate`."""

import json
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgeasc.cli.options import Number, overwrite_option
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel
from edgeasc.inference.pool import MAX_POOL_SECONDS
from edgeasc.timing import SEGMENT_SECONDS
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.outputs import TextOutputs, output_option
from edgeasc_export.cli.recipe_options import (
    chosen_profile,
    folds_option,
    recipe_options,
    with_phones,
    work_options,
    workers,
)
from edgeasc_export.datasets import load_dataset
from edgeasc_export.evaluation.report import render_report
from edgeasc_export.evaluation.runs import evaluate_model, evaluate_recipe
from edgeasc_export.evaluation.wording import summary


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--model", help="Score this file, or 'scenes' for the shipped model.")
@click.option(
    "--clip",
    type=Number(SEGMENT_SECONDS, MAX_POOL_SECONDS),
    help="The seconds of audio behind each scored answer. [default: the model's pool]",
)
@folds_option
@output_option("--json", "json_path", help="Write all figures; - prints them.")
@output_option("--report", help="Write one HTML page.")
@overwrite_option
@recipe_options
@work_options
def command(
    data: Path,
    model: str | None,
    clip: float | None,
    folds: int,
    json_path: Path | None,
    report: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Score a --model on DATA or, without one, cross-validate a recipe on it.

    DATA is a folder a label, a CSV of path,label[,group][,fold], or a public dataset as it
    unpacks. A file that cannot be read is named and left out, and the exit status is then 1.
    """
    recipe = {name: options[name] for name in _recipe_names()}
    if report and report == json_path:
        raise click.UsageError(f"--json and --report both name {report}: change one")
    if model:
        _refuse_given(recipe)
    inputs = [data, Path(model)] if model and Path(model).is_file() else [data]
    outputs = TextOutputs([json_path, report], inputs, overwrite=overwrite)
    finished = load_model(model, SceneModel) if model else None
    dataset = load_dataset(data)
    tell(dataset.notes, dataset.problems)
    told = {*dataset.notes, *dataset.problems}
    settings = {"seconds": clip, "folds": folds, "seed": options["seed"]}
    with workers(options) as cache:
        if finished:
            title = f"{model} on {data.resolve().name}"
            figures = evaluate_model(finished, dataset, **settings)
        else:
            title = f"The {options['profile']} recipe, cross-validated on {data.resolve().name}"
            profile = with_phones(chosen_profile(options), options, dataset, cache)
            figures = evaluate_recipe(profile, dataset, cache=cache, **settings)
    subject = {"model": model} if model else {"recipe": recipe}
    figures = {"title": title, "data": str(data), **subject, "seed": options["seed"], **figures}
    tell(*([line for line in figures[kind] if line not in told] for kind in ("notes", "problems")))
    files = {
        json_path: lambda: json.dumps(figures, indent=1, default=str),
        report: lambda: render_report(figures),
    }
    outputs.write(summary(figures), files)
    sys.exit(bool(figures["problems"]))


def _recipe_names() -> list[str]:
    recipe_options(holder := click.Command("recipe"))
    return [str(option.name) for option in holder.params]


def _refuse_given(recipe: dict[str, Any]) -> None:
    for name in recipe:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            option = name.replace("_", "-")
            raise click.UsageError(f"--{option} is for a recipe, and --model is trained: drop one")
