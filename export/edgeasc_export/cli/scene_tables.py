"""`edgeasc scene-tables`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from edgeasc.cli.options import overwrite_option
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.outputs import TextOutputs, output_option
from edgeasc_export.cli.recipe_options import (
    folds_option,
    phones_option,
    trees_option,
    work_options,
    workers,
)
from edgeasc_export.datasets import load_dataset
from edgeasc_export.datasets.folds import fold_notes, learnable_folds
from edgeasc_export.evaluation.measures import MEASURES
from edgeasc_export.evaluation.wording import TITLES
from edgeasc_export.features import extract_examples, problems_of
from edgeasc_export.label_tree.markdown import markdown_tables
from edgeasc_export.label_tree.profile import CEPSTRA, paper, scene_channel, with_trees
from edgeasc_export.label_tree.speech_lte import check_size
from edgeasc_export.label_tree.tables import run_tables
from edgeasc_export.label_tree.triplets import PHONETIC, load_triplets


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@phones_option
@click.option(
    "--top",
    "tops",
    type=click.IntRange(1),
    multiple=True,
    default=(5, 10, 15, 20, 25),
    show_default=True,
    help="The paper's N: phone triplets for each scene. Repeatable.",
)
@trees_option
@click.option("--measure", type=click.Choice(MEASURES), default="accuracy", show_default=True)
@folds_option
@output_option("--json", "json_path", help="Write every fold's every measure.")
@overwrite_option
@work_options
def command(
    data: Path,
    phones: Path | None,
    tops: tuple[int, ...],
    trees: int | None,
    measure: str,
    folds: int,
    json_path: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Print the label-tree paper's Tables 1 to 3 for DATA, in Markdown, with a flat baseline.

    Tables 2 and 3 need --phones. A stopped run resumes after its last finished fold.
    """
    outputs = TextOutputs([json_path], [data], overwrite=overwrite)
    dataset, seed = load_dataset(data), options["seed"]
    parts = learnable_folds(dataset, count=folds, seed=seed)
    profile = with_trees(paper(), trees) if trees else paper()
    triplets = None
    with workers(options) as cache:
        if phones:
            check_size(profile, top=max(tops), labels=len(dataset.labels))
            triplets, problems = load_triplets(phones, cache)
            dataset.problems += problems
        else:
            dataset.notes.append("Tables 2 and 3 are left out: they need --phones")
        examples = extract_examples(
            dataset, [CEPSTRA, PHONETIC] if phones else [CEPSTRA], cache=cache
        )
        dataset.problems += problems_of(examples)
        tell(dataset.notes + fold_notes(dataset, parts), dataset.problems)
        chosen = sorted(set(tops))
        results = run_tables(examples, parts, profile, triplets, chosen, seed=seed, cache=cache)
    trees = scene_channel(profile).embedding.n_estimators
    heading = (
        f"{TITLES[measure]} in %, mean ± standard deviation over {len(parts)} folds, "
        f"on clips of up to {profile.pool_seconds:g} s, with {trees} trees a forest."
    )
    cells = [cell._asdict() | {"folds": figures} for cell, figures in results.items()]
    document = {"data": str(data), "trees": trees, "seed": seed, "cells": cells}
    outputs.write(
        f"{heading}\n\n{markdown_tables(results, measure)}",
        {json_path: lambda: json.dumps(document, indent=1)},
    )
    sys.exit(bool(dataset.problems))
