"""`edgeasc train-speech`."""

import sys
from pathlib import Path

import click
import numpy as np

from edgeasc.cli.options import Number, overwrite_option
from edgeasc.engine import Engine
from edgeasc.errors import EdgeascError
from edgeasc.files import Output
from edgeasc.inference.model_file import save_model
from edgeasc.inference.models import SpeechModel
from edgeasc.text import duration_text, printable, table
from edgeasc_export.cli.dataset_messages import tell
from edgeasc_export.cli.outputs import model_output_option
from edgeasc_export.sparse_gp.training import train_sparse_gp
from edgeasc_export.speech.folders import ONE_FILE_IN, Folder, audio_files, read_folder
from edgeasc_export.speech.scoring import false_speech, speech_found
from edgeasc_export.speech.training import MAX_MIXED_HOURS, train_detector

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
# By default, so many hours of mixtures for an hour of recordings, within these bounds.
MIXED_HOURS_AN_HOUR, USUAL_HOURS = 10, (1, 10)


@click.command()
@click.argument("speech", type=FOLDER)
@click.argument("other", type=FOLDER)
@model_output_option("voices.easc")
@click.option(
    "--method", type=click.Choice(["default", "sparse-gp"]), default="default", show_default=True
)
@click.option(
    "--from-scratch",
    is_flag=True,
    help="Fit the head on these folders alone, instead of adapting the shipped one.",
)
@click.option(
    "--hours",
    type=Number(0.1, MAX_MIXED_HOURS),
    help="Hours of mixtures to make and train on. [default: grows with the recordings]",
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@overwrite_option
def command(
    speech: Path,
    other: Path,
    output: Path,
    method: str,
    from_scratch: bool,
    hours: float | None,
    seed: int,
    overwrite: bool,
) -> None:
    """Train a speech detector on a folder of SPEECH and a folder of OTHER sounds.

    Speech may have pauses, but should be the loudest thing in its recordings. The other sounds
    must hold no talk. One file in five is set aside to test on. A file that cannot be read is
    named and left out, and the exit status is then 1.
    """
    model_file = Output(output, [speech, other], overwrite=overwrite)
    if hours and method != "default":
        raise EdgeascError("--hours is for the default method: leave it out with sparse-gp")
    rng = np.random.default_rng(seed)
    speech_files, other_files = audio_files(speech, other)
    spoken, speech_problems = read_folder(speech_files, "speech", rng)
    others, other_problems = read_folder(other_files, "non-speech", rng)
    problems = speech_problems + other_problems
    read = f"Read {_amount(spoken)} of speech and {_amount(others)} of other sounds."
    tell([read], problems)

    (spoken, test_speech), (others, test_others) = spoken.split(rng), others.split(rng)
    if method == "sparse-gp":
        model = train_sparse_gp(spoken.paths, others.paths, seed=seed)
    else:
        recorded = (spoken.seconds + others.seconds) / 3600
        hours = hours or float(np.clip(MIXED_HOURS_AN_HOUR * recorded, *USUAL_HOURS))
        tell([f"Making {hours:.1f} h of mixtures to learn from."])
        if not (utterances := list(spoken.utterances())):
            raise EdgeascError("the speech files hold only clicks: add some seconds of talk")
        sounds = [piece.samples for piece in others.pieces]
        model = train_detector(utterances, sounds, hours=hours, seed=seed, adapt=not from_scratch)
    with model_file.writing() as partial:
        save_model(model, partial)

    click.echo(_results(model, test_speech, test_others))
    size = output.stat().st_size / 1e6
    click.echo(printable(f"Wrote {output} ({size:.1f} MB). Use it with --speech-model."))
    sys.exit(bool(problems))


def _amount(sounds: Folder) -> str:
    files = len(sounds.paths)
    return f"{duration_text(sounds.seconds)} ({files} file{'s' * (files != 1)})"


def _results(model: SpeechModel, speech: Folder, others: Folder) -> str:
    if not (speech.pieces or others.pieces):
        return f"Not tested: that takes {ONE_FILE_IN} files of like length in a folder."
    rows = [["On the files set aside", "speech found", "false speech"]]
    for name, each in ("this model", model), ("shipped default", None):
        engine = Engine(speech_model=each)
        shares = speech_found(engine, speech), false_speech(engine, others)
        rows.append([name, *("-" if share is None else f"{share:.1%}" for share in shares)])
    return table(rows)
