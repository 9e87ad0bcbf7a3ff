"""The scene that users see, on unseen places joined by cuts and by fades.

    python -m benchmarks engine streams CORPUS [--model FILE] [--folds N]

The shipped recipe is fitted without the places that the encoder never heard, and those are played.
With --folds, every place is played, each to a model that was fitted without it. A place lasts 90 s,
looped if need be, and a fade takes 20 s of that. A delay is timed from the middle of a fade, and a
place counts as settled from 15 s after the end of one fade to the start of the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np
from edgeasc_export.datasets import Recording

from edgeasc import Decision, Engine
from edgeasc.arrays import Floats
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel
from edgeasc.text import table
from edgeasc.timing import HOPS_PER_SECOND, RATE
from export.recipes import corpus as splits
from export.recipes import scenes as recipe

PLACE_SECONDS, SETTLED_SECONDS, LOOP_FADE_SECONDS = 90, 15, 1
FADE_SECONDS = {"cuts": 0, "20 s fades": 20}
LEVEL = 10 ** (-35 / 20)


def _cross_fade(ending: Floats, beginning: Floats) -> Floats:
    rise = np.linspace(0, 1, len(ending), dtype=np.float32)
    return ending * np.sqrt(1 - rise) + beginning * np.sqrt(rise)


def _looped(samples: Floats, length: int) -> Floats:
    if len(samples) < length:
        fade = LOOP_FADE_SECONDS * RATE
        seam = _cross_fade(samples[-fade:], samples[:fade])
        samples = np.concatenate((samples[fade:-fade], seam))
    return np.resize(samples * np.float32(LEVEL / samples.std()), length)


def shuffled(places: Sequence[Recording], seed: int) -> list[Recording]:
    """In a random order, with two of one label in a row only where no other is left."""
    left = [places[index] for index in np.random.default_rng(seed).permutation(len(places))]
    order = [left.pop()]
    while left:
        others = (index for index, each in enumerate(left) if each.label != order[-1].label)
        order.append(left.pop(next(others, 0)))
    return order


def joined(places: Sequence[Recording], fade_seconds: int) -> Iterator[Floats]:
    """Blocks of one stream, in which place number n has its turn from n times `PLACE_SECONDS`."""
    fade, length = fade_seconds * RATE, PLACE_SECONDS * RATE
    tail = None
    for place in places:
        samples = _looped(place.read(RATE), length + fade)
        yield samples[fade // 2 : fade] if tail is None else _cross_fade(tail, samples[:fade])
        yield samples[fade:length]
        tail = samples[length:]
    yield samples[length : length + fade // 2]


@dataclass
class Tally:
    """A value for each decision, each settled decision, or each change of place."""

    named_top: list[bool] = field(default_factory=list)
    share_of_top: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    settled_right: list[bool] = field(default_factory=list)
    settled_top_right: list[bool] = field(default_factory=list)
    settled_change: list[bool] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)
    """Until the answer is right, or infinite if it never is."""

    def add(self, decisions: Sequence[Decision], labels: Sequence[str], fade_seconds: int) -> None:
        last, turn, awaited = "", 0, False
        for decision in decisions:
            now, since = divmod(decision.t - 1 / HOPS_PER_SECOND, PLACE_SECONDS)
            scene, scores, label = decision.scene, decision.scene_scores, labels[int(now)]
            if now != turn:
                turn, awaited = int(now), label != labels[turn]
                self.delays += [np.inf] * awaited
            if awaited and scene == label:
                self.delays[-1], awaited = since + 1 / HOPS_PER_SECOND, False
            top = max(scores, key=scores.__getitem__)
            self.right.append(scene == label)
            if scene in scores:
                self.named_top.append(scene == top)
                self.share_of_top.append(scores[scene] / scores[top])
            if SETTLED_SECONDS + fade_seconds / 2 <= since < PLACE_SECONDS - fade_seconds / 2:
                self.settled_right.append(scene == label)
                self.settled_top_right.append(top == label)
                self.settled_change.append(scene != last)
            last = scene

    def figures(self) -> dict[str, str]:
        followed = [delay for delay in self.delays if delay < np.inf]
        hourly = np.mean(self.settled_change) * HOPS_PER_SECOND * 3600
        return {
            "Right, of all the time": f"{np.mean(self.right):.1%}",
            "Right, from 15 s after a change": f"{np.mean(self.settled_right):.1%}",
            "Top score right, in that time": f"{np.mean(self.settled_top_right):.1%}",
            "Changes an hour, in that time": f"{hourly:.1f}",
            "New places ever named rightly": f"{len(followed)} of {len(self.delays)}",
            "Their delay, median": f"{np.median(followed):.1f} s",
            "Their delay, 90th percentile": f"{np.percentile(followed, 90):.1f} s",
            "A named scene has the top score": f"{np.mean(self.named_top):.1%}",
            "Its least share of the top score": f"{min(self.share_of_top):.2f}",
        }


def _held_out(corpus: Path, folds: int | None) -> list[list[Recording]]:
    if folds is None:
        return [splits.unseen(corpus, "places")]
    places = sorted(splits.recordings(corpus, "places"), key=lambda each: each.label)
    groups = list(dict.fromkeys(each.group for each in places))
    return [[each for each in places if each.group in groups[n::folds]] for n in range(folds)]


def _fitted_without(corpus: Path, places: list[Recording]) -> SceneModel:
    played = {each.group for each in places}
    return recipe.train(corpus, lambda group: group not in played)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--model", type=Path, help="One that was fitted without the unseen places.")
@click.option("--folds", type=click.IntRange(2), help="Cross-validate on all places.")
@click.option("--orders", default=3, help="How often each place is played, in a new order.")
def main(corpus: Path, model: Path | None, folds: int | None, orders: int) -> None:
    if model and folds:
        raise click.UsageError("--folds fits its own models: leave out --model")
    tallies = {name: Tally() for name in FADE_SECONDS}
    for places in _held_out(corpus, folds):
        fitted = load_model(model, SceneModel) if model else _fitted_without(corpus, places)
        for seed in range(orders):
            order = shuffled(places, seed)
            for name, fade_seconds in FADE_SECONDS.items():
                engine = Engine(fitted, sounds=[])
                blocks = joined(order, fade_seconds)
                decisions = [decision for block in blocks for decision in engine.push(block)]
                tallies[name].add(decisions, [each.label for each in order], fade_seconds)
    columns = [tally.figures() for tally in tallies.values()]
    print(table([["", *tallies], *([row, *(x[row] for x in columns)] for row in columns[0])]))


if __name__ == "__main__":
    main()
