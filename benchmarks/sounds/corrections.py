"""What "that was wrong" does to a shipped sound's false alerts, and to its true ones.

One clip that set a sound off wrongly is corrected. The other clips of its recording, in the same
room, should then stay quiet, and real examples of the sound should still be heard.
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from edgeasc_export.bank import Bank, load_bank
from edgeasc_export.sounds.extension import add_sounds
from edgeasc_export.sounds.mixing import RATE, encode
from edgeasc_export.sounds.passages import Passage
from edgeasc_export.sounds.scoring import answers

from benchmarks.sounds import trials
from benchmarks.sounds.accuracy import clip_marks
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import Encoder, SoundModel
from export.recipes.corpus import unseen
from export.recipes.sounds.labels import UNLABELLED


def groups(corpus: Path, encoder: Encoder) -> list[list[Passage]]:
    """The clips of each unseen recording, in a room of its own."""
    listed = defaultdict(list)
    for each in unseen(corpus, "esc50") + unseen(corpus, "everyday") + unseen(corpus, "music"):
        if each.label != UNLABELLED:
            listed[each.group, each.label].append(each)
    rooms, heard = trials.Rooms(corpus), []
    for members in listed.values():
        rooms.draw()
        played = [(each, rooms.play(trials.middle(each.read(RATE)))) for each in members]
        heard.append([encode(encoder, x, group=e.group, marks=clip_marks(e)) for e, x in played])
    return heard


def alerts(model: SoundModel, column: int, passages: list[Passage]) -> list[bool]:
    return [bool(on[:, column].any()) for _, on in answers(model, passages)]


def measure(base: SoundModel, bank: Bank, heard: list[list[Passage]]) -> str:
    again, lost = [], []
    for column, label in enumerate(base.labels):
        genuine = [each for group in heard for each in group if each.holds(label)]
        genuine = [e for e, hit in zip(genuine, alerts(base, column, genuine), strict=True) if hit]
        for group in (group for group in heard if group[0].lacks(label)):
            wrong = [e for e, hit in zip(group, alerts(base, column, group), strict=True) if hit]
            if wrong:
                model, _ = add_sounds(base, [], bank, mistakes=[(label, wrong[0].embedding)])
                again.append(alerts(model, column, wrong))
                lost += [1 - np.mean(alerts(model, column, genuine))] if genuine else []
    later = [each for flags in again for each in flags[1:]]
    return (
        f"{len(again)} corrections: {sum(not each[0] for each in again)} silence their own clip, "
        f"and {later.count(False)} of {len(later)} other false alerts from the same recordings. "
        f"Each loses {np.mean(lost):.1%} of that sound's true alerts."
    )


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus: Path) -> None:
    base = load_model("sounds", SoundModel)
    click.echo(measure(base, load_bank(base.encoder), groups(corpus, base.encoder)))


if __name__ == "__main__":
    main()
