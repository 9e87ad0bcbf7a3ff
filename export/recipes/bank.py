"""Rebuild the package's bank of the rest of the world, with the shipped speech model's encoder.

python -m export.recipes.bank CORPUS export/edgeasc_export/bank.npz
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
from edgeasc_export import augment
from edgeasc_export.bank import Bank, make_bank, shipped_encoder
from edgeasc_export.datasets import Recording
from edgeasc_export.features import View, extract
from numpy.random import Generator
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.files import atomic_write
from edgeasc.inference.models import Encoder
from export.recipes.corpus import seen
from export.recipes.soundscapes import RATE, Soundscapes, in_turn

LENGTH = 7 * RATE
# The encoder's first hops are left out, since a stream is past them.
SKIPPED_HOPS = 4
TALK, MUSIC, SONG, TELEVISION, PLACES, SYNTHETIC = 260, 110, 20, 110, 200, 50
PER_EVENT, PER_SHIPPED_SOUND = 7, 12
SHIPPED_SOUNDS = (
    *("clock_alarm", "baby_cry", "cat", "coughing", "dog", "glass_breaking", "door_wood_knock"),
    *("running_water", "siren", "snoring", "vacuum_cleaner"),
)

type Excerpt = tuple[str, str, str, Floats]
"""Its kind, label, group and audio."""


def _by_group(recordings: list[Recording], count: int, rng: Generator) -> Iterator[list[Recording]]:
    """The recordings of `count` groups, all different until they run out."""
    groups = defaultdict(list)
    for index in rng.permutation(len(recordings)):
        groups[recordings[index].group].append(recordings[index])
    return islice(cycle(groups.values()), count)


def excerpts(corpus: Path, rng: Generator) -> Iterator[Excerpt]:
    sounds = Soundscapes(corpus, seen)

    def indoors(sound: Floats) -> Floats:
        return sounds.indoors(sound, rng, snr_db=(10, 45))

    def recorded(kind: str, listed: list[Recording], count: int) -> Iterator[Excerpt]:
        for group in _by_group(listed, count, rng):
            sound = in_turn(group, LENGTH, rng, pause=float(rng.choice([0, 0, 0.7])))
            yield (
                kind,
                group[0].label,
                group[0].group,
                indoors(sound) if rng.random() < 0.7 else sound,
            )

    for number in range(TALK):
        talk = sounds.conversation(LENGTH, rng)
        heard = sounds.indoors(talk, rng, snr_db=(3, 40)) if number % 5 else talk
        yield "talk", "talk", f"talk-{number}", heard
    for number in range(TELEVISION):
        yield "television", "television", f"tv-{number}", indoors(sounds.television(LENGTH, rng))
    yield from recorded("music", sounds.pieces, MUSIC)
    yield from recorded("music", seen(corpus, "song"), SONG)
    yield from recorded("place", seen(corpus, "places"), PLACES)
    for label in sorted({each.label for each in sounds.events}):
        listed = sounds.named(label)
        count = PER_SHIPPED_SOUND if label in SHIPPED_SOUNDS else min(PER_EVENT, 2 * len(listed))
        yield from recorded("household", listed, count)
    for number in range(SYNTHETIC):
        yield "hiss", "hiss", f"hiss-{number}", augment.hiss(LENGTH, rng)
        yield "tones", "tones", f"tones-{number}", augment.tones(LENGTH, rng)
        if number % 2:
            yield "tones", "alarm", f"beeps-{number}", indoors(augment.beeps(LENGTH, rng))
        else:
            yield "music", "music", f"music-{number}", augment.music(LENGTH, rng)


def build(corpus: Path, encoder: Encoder) -> Bank:
    rng, view = np.random.default_rng(0), View(features=encoder)
    equipment = augment.Installation(room_chance=0)
    rows = []
    for kind, label, group, sound in tqdm(excerpts(corpus, rng), "Excerpts", disable=None):
        heard = equipment(sound, RATE, rng) if rng.random() < 0.5 else sound
        features = extract([augment.at_level(heard, -35)], RATE, [view])
        features = features.cut(SKIPPED_HOPS, len(features))
        if features.sounding.any():
            rows.append((features[view][features.sounding], kind, label, group))
    embeddings, kinds, labels, groups = zip(*rows, strict=True)
    return make_bank(encoder, embeddings, kinds=kinds, labels=labels, groups=groups)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    data = build(corpus, shipped_encoder()).to_bytes()
    with atomic_write(output) as file:
        file.write(data)


if __name__ == "__main__":
    main()
