"""Rebuild the shipped scene model. The bank must be of the same encoder.

python -m export.recipes.scenes CORPUS edgeasc/models/scenes.easc
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from edgeasc_export import augment
from edgeasc_export.datasets import Recording
from edgeasc_export.features import Example, extract_copies
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.profiles import Profile, edge
from edgeasc_export.scenes.training import fit_scenes
from numpy.random import Generator
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.inference.model_file import save_model
from edgeasc.inference.models import SceneModel
from export.recipes.corpus import is_shippable, recordings
from export.recipes.soundscapes import RATE, Soundscapes, audio_of, in_turn

CLIP = 10 * RATE
PLACE_CLIPS = 6
# Sound events that stand for a scene, by their labels in `everyday` and ESC-50.
EVENTS = {
    "cafe": ("crowd", "shop"),
    "home": (
        *("air_conditioner", "blender", "boiling_water", "book", "chopping", "clean_dishes"),
        *("clock_tick", "dishwasher", "drawer", "dryer", "fan", "frying_pan", "keyboard_typing"),
        *("kitchen", "microwave", "mouse_click", "office", "room_tone", "vacuum_cleaner"),
        "washing_machine",
    ),
    "night": ("crickets", "frog"),
    "park": ("birds", "chirping_birds", "crow"),
    "rain": ("rain",),
    "street": ("street", "engine_idling", "car_horn", "children_playing", "siren"),
    "transport": ("train", "airplane", "station"),
    "water": ("sea_waves", "water"),
    "wind": ("wind",),
}
GROUPS_PER_EVENT = 16
MADE = 40
# Most of home's examples are simulated and easy, so calibration slights its real recordings.
HOME_LOG_ODDS = 1.25


def profile(sounds: Soundscapes, plain: Profile) -> Profile:
    installation = sounds.installation

    def talked_over(samples: Floats, rate: int, rng: Generator) -> Floats:
        return installation(sounds.talk_over(samples, rate, rng), rate, rng)

    indoors = replace(installation, room_chance=1)
    # Any place or household is some scene, so only the rest is to be unknown.
    bank = plain.bank.only(~np.isin(plain.bank.kinds, ["place", "household", "hiss"]))
    augmentations = (installation, installation, indoors, talked_over)
    # Talk is a part of these places, so it drowns none of them.
    return replace(
        plain, bank=bank, augmentations=augmentations, max_pools=2_700, drowned_pools=0
    ).with_svm(C=0.3, max_support=225)


def _example(
    label: str, group: str, audio: Floats, recipe: Profile, seed: int, copies: int | None = None
) -> Example:
    audio = augment.at_level(audio, -35)
    blocks = np.split(audio, range(CLIP, len(audio), CLIP))
    features, *augmented = extract_copies(
        blocks, RATE, recipe.views, recipe.augmentations[:copies], seed=seed
    )
    return Example(label, group, features, tuple(augmented))


def place_examples(listed: Sequence[Recording], recipe: Profile) -> list[Example]:
    return [
        _example(each.label, each.group, audio_of(each)[: PLACE_CLIPS * CLIP], recipe, number)
        for number, each in enumerate(tqdm(listed, "Places", disable=None))
    ]


def _added(sounds: Soundscapes, rng: Generator) -> Iterator[tuple[str, str, Floats]]:
    """The scene, group and audio of each. A group counts as much as one place."""
    places = {each.group for each in recordings(sounds.corpus, "places")}
    for scene, labels in EVENTS.items():
        for label in labels:
            listed = [each for each in sounds.named(label) if each.group not in places]
            groups = rng.permutation(sorted({each.group for each in listed}))[:GROUPS_PER_EVENT]
            for group in groups.tolist():
                own = [each for each in listed if each.group == group]
                length = min(sum(len(audio_of(each)) for each in own), 3 * CLIP)
                sound = in_turn(own, max(length, CLIP // 2), rng)
                if scene == "home" and rng.random() < 0.7:
                    sound = sounds.indoors(sound, rng, snr_db=(5, 35))
                yield scene, label, sound
    for number in range(MADE):
        yield "cafe", f"babble-{number % 2}", sounds.babble(CLIP, rng)
        yield "home", f"quiet-{number % 2}", sounds.room_tone(CLIP, rng)
        fidgeting = sounds.indoors(sounds.fidgeting(CLIP, rng), rng, snr_db=(-12, 12))
        yield "home", f"fidgeting-{number % 2}", fidgeting
        bumped = augment.add_noise(fidgeting, sounds.bumps(CLIP, rng), snr_db=rng.uniform(-25, 0))
        yield "home", f"bumps-{number % 2}", bumped
        talk = sounds.indoors(sounds.conversation(CLIP, rng), rng, snr_db=(0, 30))
        yield "home", f"talk-{number % 2}", talk
        talk = np.roll(
            sounds.conversation(CLIP, rng) * (np.arange(CLIP) < rng.uniform(0.2, 1) * CLIP),
            rng.integers(CLIP),
        )
        meeting = augment.add_noise(talk, sounds.fidgeting(CLIP, rng), snr_db=rng.uniform(5, 25))
        yield "home", f"meeting-{number % 2}", sounds.indoors(meeting, rng, snr_db=(-5, 15))


def added_examples(sounds: Soundscapes, recipe: Profile) -> list[Example]:
    added = tqdm(_added(sounds, np.random.default_rng(0)), "Added", disable=None)
    return [
        _example(scene, group, audio, recipe, seed, 1)
        for seed, (scene, group, audio) in enumerate(added)
    ]


def fit(examples: Sequence[Example], recipe: Profile) -> SceneModel:
    fitted = fit_scenes(examples, recipe)
    fitted.favour(["home"], HOME_LOG_ODDS)
    model = export_model(fitted)
    # That figure is over the added examples too, which are not places.
    del model.provenance["balanced_accuracy"]
    return model


def train(corpus: Path, keep: Callable[[str], bool] = lambda group: True) -> SceneModel:
    """On the shippable rows of the groups to `keep`."""

    def table(corpus: Path, name: str) -> list[Recording]:
        return [
            each for each in recordings(corpus, name) if is_shippable(each) and keep(each.group)
        ]

    sounds = Soundscapes(corpus, table)
    recipe = profile(sounds, edge())
    places = place_examples(table(corpus, "places"), recipe)
    return fit(places + added_examples(sounds, recipe), recipe)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    save_model(train(corpus), output)


if __name__ == "__main__":
    main()
