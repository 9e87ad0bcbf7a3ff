"""`edgeasc evaluate`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgeasc.cli.options import Number, overwrite_option
from edgeasc.inference.model_file import read_model
from edgeasc.inference.models import SoundModel, SpeechModel
from edgeasc.inference.pool import MAX_POOL_SECONDS
from edgeasc.spans import SCENE, SOUND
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
from edgeasc_export.evaluation import sounds
from edgeasc_export.evaluation.report import render_report
from edgeasc_export.evaluation.runs import evaluate_model, evaluate_recipe
from edgeasc_export.evaluation.wording import summary


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "--model",
    "--sound-model",
    help="Score this scene or sound model: a file, or 'scenes' or 'sounds' for a shipped one.",
)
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

    DATA is a folder a label, a CSV of path,label[,group][,fold][,start,end], recordings with
    Audacity or Raven files beside them, or a public dataset as it unpacks. A file or range that
    cannot be read is named and left out, and the exit status is then 1.
    """
    recipe = {name: options[name] for name in _recipe_names()}
    if report and report == json_path:
        raise click.UsageError(f"--json and --report both name {report}: change one")
    finished = read_model(model) if model else None
    if isinstance(finished, SpeechModel):
        raise click.UsageError(f"{model} is a speech model: name a scene model or a sound model")
    if finished:
        _refuse_given(recipe, "is for a recipe, and --model is trained")
    if is_sounds := isinstance(finished, SoundModel):
        _refuse_given(["clip", "folds"], "is for scenes, and --model is a sound model")
    inputs = [data, Path(model)] if model and Path(model).is_file() else [data]
    outputs = TextOutputs([json_path, report], inputs, overwrite=overwrite)
    dataset = load_dataset(data, SOUND if is_sounds else SCENE)
    tell(dataset.notes, dataset.problems)
    told = {*dataset.notes, *dataset.problems}
    settings = {"seconds": clip, "folds": folds, "seed": options["seed"]}
    with workers(options) as cache:
        if isinstance(finished, SoundModel):
            figures = sounds.evaluate_sounds(finished, dataset, cache)
        elif finished:
            figures = evaluate_model(finished, dataset, **settings)
        else:
            profile = with_phones(chosen_profile(options), options, dataset, cache)
            figures = evaluate_recipe(profile, dataset, cache=cache, **settings)
    name = model or f"The {options['profile']} recipe, cross-validated"
    title = f"{name} on {data.resolve().name}"
    subject = {"model": model} if model else {"recipe": recipe}
    figures = {"title": title, "data": str(data), **subject, "seed": options["seed"], **figures}
    tell(*([line for line in figures[kind] if line not in told] for kind in ("notes", "problems")))
    files = {
        json_path: lambda: json.dumps(figures, indent=1, default=str),
        report: lambda: (sounds.render_report if is_sounds else render_report)(figures),
    }
    outputs.write((sounds.summary if is_sounds else summary)(figures), files)
    sys.exit(bool(figures["problems"]))


def _recipe_names() -> list[str]:
    recipe_options(holder := click.Command("recipe"))
    return [str(option.name) for option in holder.params]


def _refuse_given(names: Iterable[str], reason: str) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            option = name.replace("_", "-")
            raise click.UsageError(f"--{option} {reason}: drop one")
