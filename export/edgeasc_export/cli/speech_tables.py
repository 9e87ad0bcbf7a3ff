"""`edgeasc speech-tables`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import joblib

from edgeasc.cli.options import overwrite_option
from edgeasc.errors import EdgeascError
from edgeasc.files import Output
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.recipe_options import jobs_option
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.sparse_gp import experiment, report

SOURCE = click.Path(exists=True, path_type=Path)
MAX_SUBSET = 4_000


@click.command()
@click.option(
    "--speech",
    type=SOURCE,
    multiple=True,
    required=True,
    help="A folder of speech, or a CSV of path,label,group. Repeatable.",
)
@click.option(
    "--other",
    type=SOURCE,
    multiple=True,
    required=True,
    help="The same for sounds without speech. Repeatable.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="speech-tables",
    show_default=True,
    help="The folder for accuracy.png and accuracy.csv.",
)
@click.option(
    "--dimension",
    "dimensions",
    type=int,
    multiple=True,
    default=(12, 24, 39, 60, 90),
    show_default=True,
    help="The NMF's rank, and the number of MFCCs and deltas. Repeatable.",
)
@click.option(
    "--subset",
    type=click.IntRange(2 * experiment.FEWEST_HOPS, MAX_SUBSET),
    default=800,
    show_default=True,
    help="The hops that each classifier trains on. Time grows with its cube.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@jobs_option
@overwrite_option
def command(
    speech: tuple[Path, ...],
    other: tuple[Path, ...],
    output: Path,
    dimensions: tuple[int, ...],
    subset: int,
    seed: int,
    jobs: int | None,
    overwrite: bool,
) -> None:
    """Repeat the sparse-GP paper's experiment.

    Scores sparse codes and MFCCs, each with a Gaussian process and an SVM, on clean speech and
    with white noise at 20 dB, over six folds. Use a CSV with a group column to keep a
    speaker's files in one fold.
    """
    for dimension in dimensions:
        experiment.check_dimension(dimension)
    recordings, problems = _load({experiment.SPEECH: speech, experiment.OTHER: other})
    output.mkdir(parents=True, exist_ok=True)
    scores, plot = (
        Output(output / name, speech + other, overwrite=overwrite)
        for name in ("accuracy.csv", "accuracy.png")
    )
    with joblib.parallel_config(n_jobs=jobs or -1):
        results = experiment.run_experiment(
            recordings, sorted(set(dimensions)), subset=subset, seed=seed
        )
    for label in experiment.SPEECH, experiment.OTHER:
        groups = [each.group for each in recordings if each.label == label]
        click.echo(f"{len(groups)} {label} clips in {len(set(groups))} groups")
    click.echo(f"\n{report.summary(results)}")
    scores.write(report.scores_csv(results.scores))
    plot.write(report.plot_png(results.scores))
    tell([f"Wrote accuracy.png and accuracy.csv in {output}"])
    if problems:
        raise EdgeascError(f"files that could not be read were left out: {problems}")


def _load(sources: dict[str, Sequence[Path]]) -> tuple[list[Recording], int]:
    """Each file once, with its side as its label and no given fold; and how many were lost."""
    found: dict[tuple, Recording] = {}
    problems = 0
    for label, paths in sources.items():
        for dataset in (load_dataset(path, most_labels=None) for path in paths):
            tell(dataset.notes, dataset.problems)
            problems += len(dataset.problems)
            for each in dataset:
                relabelled = replace(each, label=label, fold=None, roles={})
                audio = each.path.resolve(), each.start, each.end
                if found.setdefault(audio, relabelled).label != label:
                    raise EdgeascError(f"{each} is under both --speech and --other: keep it in one")
    return list(found.values()), problems
