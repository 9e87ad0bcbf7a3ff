"""A user's own labels in one room: what is named rightly, and what is named though untaught.

python -m benchmarks scenes own_models SHARED [--draws N]
"""

import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import soundfile
from edgeasc_export.datasets import load_dataset
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.teaching import extend_model
from edgeasc_export.scenes.training import fit_scenes, hear_for

from benchmarks.processes import EDGEASC, cost_of
from benchmarks.scenes.conditions import RATE, talk_over
from benchmarks.scenes.households import LATER_SECONDS, QUIET, TAUGHT_SECONDS, Room, draw, states
from edgeasc import Engine
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel
from edgeasc.text import table
from export.recipes.corpus import unseen
from export.recipes.soundscapes import audio_of, in_turn

SETTLING_SECONDS, UNTAUGHT, TALK_SECONDS = 5, 12, 60


def write(folder: Path, taught: dict[str, np.ndarray]) -> Path:
    for label, audio in taught.items():
        (folder / label).mkdir(parents=True)
        soundfile.write(folder / label / "take.wav", audio, RATE, "FLOAT")
    return folder


def answers(engine: Engine, audio: np.ndarray) -> np.ndarray:
    engine.reset()
    return np.array([each.scene for each in engine.push(audio) if each.t > SETTLING_SECONDS])


def training_seconds(taught: dict[str, np.ndarray]) -> float:
    """The CPU time of the whole command."""
    with TemporaryDirectory() as folder:
        data = write(Path(folder, "data"), taught)
        command = [*EDGEASC, "train", data, "-o", f"{folder}/m.easc", "--no-cache", "-j1"]
        return cost_of(command).cpu_seconds


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--draws", default=10, show_default=True)
def main(shared: Path, draws: int) -> None:
    corpus, profile, shipped = shared / "corpus", edge(), load_model("scenes", SceneModel)
    listed, speech, view = states(corpus), unseen(corpus, "speech"), profile.encoder_channel.view
    shares: dict[tuple[str, str], list[float]] = defaultdict(list)
    for number in range(draws):
        rng = np.random.default_rng(1_000 + number)
        room, (chosen, others) = Room(corpus, rng), draw(listed, rng)
        taught = {each.name: room.hear(each.earlier, TAUGHT_SECONDS) for each in chosen}
        later = {each.name: room.hear(each.later, LATER_SECONDS) for each in chosen}
        voices = [room.echo(audio_of(speech[n])) for n in rng.integers(len(speech), size=12)]
        talked_over = {name: talk_over(voices, audio, rng) for name, audio in later.items()}
        taught[QUIET], later[QUIET] = (
            room.hear(None, TAUGHT_SECONDS),
            room.hear(None, LATER_SECONDS),
        )
        talk = room.hear(in_turn(speech, TALK_SECONDS * RATE, rng, pause=0.4), TALK_SECONDS)
        untaught = [room.hear(each.later, LATER_SECONDS) for each in others[:UNTAUGHT]]

        with TemporaryDirectory() as folder:
            examples = hear_for(load_dataset(write(Path(folder), taught)), profile)
        fitted = fit_scenes(examples, profile)
        vectors = [(each.label, each.features[view][each.features.sounding]) for each in examples]
        models = {"train": export_model(fitted), "teaching": extend_model(shipped, vectors)[0]}
        shares["train", "printed accuracy"].append(fitted.balanced_accuracy)
        for way, model in models.items():
            engine = Engine(model, sounds=[])
            for row, audio in (("later audio, right", later), ("under talk, right", talked_over)):
                shares[way, row] += [np.mean(answers(engine, audio[n]) == n) for n in audio]
            for row, some in (("talk, named", [talk]), ("other sounds, named", untaught)):
                shares[way, row] += [np.isin(answers(engine, x), list(taught)).mean() for x in some]
            engine.reset()
            start = {each.scene for each in engine.push(room.hear(None, 3))}
            shares[way, "quiet starts with another label"].append(bool(start - {QUIET, "unknown"}))
    print(table([[*key, f"{np.mean(values):.1%}"] for key, values in shares.items()], left=2))

    five = dict(list(taught.items())[:5])
    print(f"train, five labels of {TAUGHT_SECONDS} s: {training_seconds(five):.1f} s of CPU")
    hour = [(label, np.tile(rows, (3, 1))) for label, rows in (vectors * 2)[:10]]
    start_time = time.process_time()
    extend_model(shipped, [(f"scene {n}", rows) for n, (_, rows) in enumerate(hour)])
    print(f"teaching, ten labels and an hour: {time.process_time() - start_time:.1f} s of CPU")


if __name__ == "__main__":
    main()
