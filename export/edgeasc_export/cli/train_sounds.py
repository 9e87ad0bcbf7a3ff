"""`edgeasc train-sounds`."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from edgeasc.cli.options import overwrite_option
from edgeasc.files import Output
from edgeasc.inference.model_file import load_model, save_model
from edgeasc.inference.models import SoundModel
from edgeasc.text import duration_text, printable, table
from edgeasc_export.bank import load_bank
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.outputs import model_output_option
from edgeasc_export.datasets import Recording, load_dataset
from edgeasc_export.sounds.outcomes import Outcome
from edgeasc_export.sounds.passages import BACKGROUND
from edgeasc_export.sounds.training import respelt, train_sounds

MOST_LABELS = 100
LOW_RECALL = 0.7


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@model_output_option("my-sounds.easc")
@overwrite_option
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Of the mixtures.")
def command(data: Path, output: Path, overwrite: bool, seed: int) -> None:
    """Add the sounds in DATA to the shipped ones: a folder a sound, or a CSV of path,label.

    Give a minute or ten examples of each, and under the label `background` the room without them.
    A file that cannot be used is named and left out, and the exit status is then 1.
    """
    model_file = Output(output, [data], overwrite=overwrite)
    base = load_model("sounds", SoundModel)
    dataset = load_dataset(data, "sound", most_labels=MOST_LABELS)
    tell(dataset.notes, dataset.problems)
    recordings = respelt(dataset, base)
    model, outcomes, problems = train_sounds(base, recordings, load_bank(base.encoder), seed=seed)
    tell(problems=problems)
    with model_file.writing() as partial:
        save_model(model, partial)

    click.echo(_results(model, outcomes) + "\n")
    for line in _advice(recordings, outcomes):
        click.echo(printable(line))
    click.echo(printable(f"Wrote {output}, with {len(model.labels)} sounds, for --sound-model."))
    sys.exit(bool(dataset.problems or problems))


def _results(model: SoundModel, outcomes: Mapping[str, Outcome]) -> str:
    rows = [
        ["sound", "threshold", "hold", "recall", "in yours", "in talk, music", "in other sounds"]
    ]
    for sound in model.sounds:
        if result := outcomes.get(sound.label):
            own, stock = result.in_own, (result.in_talk_and_music, result.in_other_sounds)
            rows.append(
                [
                    sound.label,
                    f"{sound.threshold:.2f}",
                    f"{sound.hold_seconds:g} s",
                    "-" if result.recall is None else f"{result.recall:.0%}",
                    f"{own.starts} in {duration_text(own.seconds)}" if own.passages else "-",
                    *(f"{each.starts} of {each.passages}" for each in stock),
                ]
            )
    return table(rows)


def _advice(recordings: Sequence[Recording], outcomes: Mapping[str, Outcome]) -> list[str]:
    groups = defaultdict(set)
    for each in recordings:
        groups[each.label].add(each.group)
    lines = [
        "All figures are from audio that was held out. The last three columns count false alerts:",
        "in your other recordings, and in built-in excerpts of a few seconds each.",
    ]
    for label, result in outcomes.items():
        if result.recall is None:
            lines.append(f"{label} has too few examples to be tested: add some more.")
        elif result.recall < LOW_RECALL:
            lines.append(f"{label} is often missed: add examples in which it is the loudest sound.")
        elif len(groups[label]) == 1:
            lines.append(
                f"{label} was tested on other parts of the same recording, which flatters it: "
                "add a second one."
            )
        lines += [
            f"{share:.0%} of {label} also turns {other} on."
            for other, share in result.confused_with.items()
        ]
    if BACKGROUND not in groups:
        lines.append("Add a few minutes of the room without these sounds, as `background`.")
    return lines
