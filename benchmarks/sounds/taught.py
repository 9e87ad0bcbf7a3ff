"""Sounds that a user adds, with `train-sounds` and from the page, on unseen audio in unseen rooms.

An appliance is taught from one half of a recording, and tested on the other half. A kind of event
is taught from ten recordings, and tested on unseen ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import numpy as np
import soundfile
from edgeasc_export import augment
from edgeasc_export.bank import load_bank
from edgeasc_export.datasets import Recording
from edgeasc_export.features import View, extract
from edgeasc_export.sounds.mixing import HOP, RATE, encode
from edgeasc_export.sounds.passages import Passage, run_lengths
from edgeasc_export.sounds.scoring import HOPS_PER_HOUR, answers
from edgeasc_export.sounds.training import train_sounds
from edgeasc_export.teaching.examples import NamedStretch
from edgeasc_export.teaching.sounds import teach_sounds

from benchmarks.sounds import trials
from edgeasc.arrays import Floats
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import Encoder, SoundModel
from edgeasc.text import table
from export.recipes.corpus import seen, unseen
from export.recipes.soundscapes import audio_of

APPLIANCES = (
    *("air_conditioner", "blender", "boiling_water", "dishwasher", "dryer", "fan", "fridge"),
    *("frying_pan", "juicer", "machine", "microwave", "stove_fan", "washing_machine"),
)
PER_APPLIANCE = 3
EVENTS = (
    *("can_opening", "car_horn", "clapping", "door_wood_creaks", "keyboard_typing", "laughing"),
    *("rooster", "sneezing", "toilet_flush"),
)
EXAMPLES = 10
LABEL = "taught"
# The appliance runs alone, then under talk, television and music. Then the television goes on.
# In a second test it runs alone, and the room then falls quiet.
ALONE, COVERED, AFTER = 10 * RATE, 30 * RATE, 30 * RATE
RUN_HOPS, PROMPT_HOPS = (ALONE + 3 * COVERED) // HOP, 15 * RATE // HOP


class Trial(NamedTuple):
    name: str
    examples: list[Floats]
    room: Floats
    """The same room without the sound."""
    tests: list[Passage]


def appliances(corpus: Path, encoder: Encoder) -> Iterator[Trial]:
    groups: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for each in unseen(corpus, "esc50") + unseen(corpus, "everyday"):
        if each.label in APPLIANCES:
            groups[each.label][each.group].append(audio_of(each))
    rooms, rng = trials.Rooms(corpus), np.random.default_rng(0)
    talk, music = (trials.joined(unseen(corpus, name)) for name in ("speech", "music"))

    def part(audio: Floats, length: int) -> Floats:
        start = rng.integers(len(audio) - length)
        return augment.at_level(audio[start : start + length], 0)

    def television(length: int) -> Floats:
        mixed = augment.add_noise(part(talk, length), part(music, length), snr_db=6)
        return augment.at_level(augment.equalise(mixed, RATE, rng, low_hz=150), 0)

    for label, recordings in sorted(groups.items()):
        joined = (np.concatenate(parts) for parts in recordings.values())
        for audio in islice((each for each in joined if len(each) > 9 * RATE), PER_APPLIANCE):
            first, second = np.array_split(audio, 2)
            running = augment.at_level(np.resize(second, RUN_HOPS * HOP), 0)
            covers = [part(talk, COVERED), television(COVERED), part(music, COVERED)]
            run = running + np.concatenate([np.zeros(ALONE, np.float32), *covers])
            tests = np.concatenate([run, television(AFTER)]), np.pad(running[:ALONE], (0, AFTER))
            rooms.draw()
            yield Trial(
                label,
                [rooms.play(np.resize(first, trials.MINUTE))],
                rooms.hiss(trials.MINUTE),
                [encode(encoder, rooms.play(each), group=label, marks={}) for each in tests],
            )


def events(corpus: Path, encoder: Encoder) -> Iterator[Trial]:
    rooms, taught, tested = trials.Rooms(corpus), seen(corpus, "esc50"), unseen(corpus, "esc50")
    for label in EVENTS:
        groups = {each.group: each for each in taught if each.label == label}
        rooms.draw()
        examples = [rooms.play(each.read(RATE)) for each in islice(groups.values(), EXAMPLES)]
        clips = (rooms.play(each.read(RATE)) for each in tested if each.label == label)
        tests = [encode(encoder, each, group=label, marks={}) for each in clips]
        yield Trial(label, examples, rooms.hiss(trials.MINUTE), tests)


def stretch(encoder: Encoder, label: str, audio: Floats, room: Floats) -> NamedStretch:
    """What the daemon would store."""
    arrays = []
    for samples in (audio, room):
        features = extract([samples], RATE, [view := View(features=encoder)])
        level_dbfs = 10 * np.log10(features.power + augment.POWER_FLOOR)
        arrays += [features[view][features.sounding], level_dbfs[features.sounding]]
    return NamedStretch(label, None, *arrays)


def from_the_page(base: SoundModel, trial: Trial) -> SoundModel:
    stretches = [stretch(base.encoder, LABEL, each, trial.room) for each in trial.examples]
    return teach_sounds(base, stretches, load_bank(base.encoder))[0]


def from_files(base: SoundModel, trial: Trial) -> SoundModel:
    """Without a background, which is the harder case."""
    with TemporaryDirectory() as folder:
        recordings: list[Recording] = []
        for audio in trial.examples:
            soundfile.write(path := Path(folder, f"{len(recordings)}.flac"), audio, RATE)
            recordings.append(Recording(path, LABEL, path.stem))
        return train_sounds(base, recordings, load_bank(base.encoder)).model


def taught_on(model: SoundModel, passages: Sequence[Passage]) -> list[np.ndarray]:
    return [on[:, model.labels.index(LABEL)] for _, on in answers(model, passages)]


def alerts_per_hour(model: SoundModel, passages: Sequence[Passage]) -> float:
    alerts = sum(len(run_lengths(each)) for each in taught_on(model, passages))
    return alerts * HOPS_PER_HOUR / sum(map(len, passages))


def run_figures(model: SoundModel, trial: Trial) -> list[float]:
    """Whether it was one run, its share of the time, and whether it ended soon in each test."""
    tests = taught_on(model, trial.tests)
    settled = tests[0][ALONE // HOP : RUN_HOPS]
    late = [on[PROMPT_HOPS - AFTER // HOP :].any() for on in tests]
    return [float(settled.all()), settled.mean(), *np.logical_not(late)]


def recall(model: SoundModel, trial: Trial) -> float:
    return float(np.mean([each.any() for each in taught_on(model, trial.tests)]))


def summary(
    teach: Callable[[Trial], SoundModel],
    machines: Sequence[Trial],
    kinds: Sequence[Trial],
    others: Sequence[Sequence[Passage]],
) -> list[str]:
    models = [teach(each) for each in machines]
    cells = [
        f"{each:.0%}"
        for each in np.mean(list(map(run_figures, models, machines, strict=True)), axis=0)
    ]
    cells += [f"{np.mean([alerts_per_hour(m, each) for m in models]):.1f}" for each in others]
    models = [teach(each) for each in kinds]
    cells.append(f"{np.mean(list(map(recall, models, kinds, strict=True))):.0%}")
    return cells + [f"{np.mean([alerts_per_hour(m, each) for m in models]):.1f}" for each in others]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus: Path) -> None:
    base = load_model("sounds", SoundModel)
    machines, kinds = list(appliances(corpus, base.encoder)), list(events(corpus, base.encoder))
    others = {
        kind: [encode(base.encoder, x, group=kind, marks={}) for x in trials.minutes(corpus, kind)]
        for kind in ("talk", "music", "quiet")
    }
    alerts = [f"  false alerts an hour on {kind}" for kind in others]
    ends = [f"  off within 15 s, {then}" for then in ("under television", "in quiet")]
    names = ["", f"{len(machines)} appliances: one run", "  time on", *ends, *alerts]
    columns = [[*names, "events: recall", *alerts]]
    for name, teach in (("train-sounds", from_files), ("page", from_the_page)):
        columns.append([name, *summary(partial(teach, base), machines, kinds, [*others.values()])])
    click.echo(table(list(zip(*columns, strict=True))))


if __name__ == "__main__":
    main()
