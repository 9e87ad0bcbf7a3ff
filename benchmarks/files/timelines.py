"""How well timelines place and name scenes, beside the answers of a live engine.

    python -m benchmarks files timelines SHARED [--model FILE] [--seed N]

Places that the encoder never heard, 20 to 90 s of each at one level, are joined by cuts. Without
--model, the shipped recipe is first fitted without them.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click
import numpy as np
from edgeasc_export import augment

from edgeasc.arrays import Floats
from edgeasc.engine import Engine
from edgeasc.recordings.analysis import analyse
from edgeasc.spans import SCENE, Span
from edgeasc.text import table
from export.recipes.corpus import is_held_out, unseen
from export.recipes.scenes import train

RATE = 16_000
NEAR_SECONDS = 2
FILES, PARTS = 8, 12


def joined_places(corpus: Path, seed: int) -> Iterator[tuple[list[Span], list[Floats]]]:
    """Each file's true scenes, and their audio."""
    rng = np.random.default_rng(seed)
    places = [(row.label, row.read(RATE)) for row in unseen(corpus, "places")]
    for _ in range(FILES):
        truth: list[Span] = []
        parts: list[Floats] = []
        while len(parts) < PARTS:
            label, audio = places[rng.integers(len(places))]
            if len(audio) >= 20 * RATE and not (truth and truth[-1].label == label):
                parts.append(augment.at_level(audio[: rng.integers(20 * RATE, 90 * RATE)], -35))
                start = truth[-1].end if truth else 0
                truth.append(Span(SCENE, label, start, start + len(parts[-1]) / RATE))
        yield truth, parts


def live_spans(engine: Engine, audio: Floats) -> list[Span]:
    engine.reset()
    runs = [list(run) for _, run in groupby(engine.push(audio), lambda each: each.scene)]
    return [Span(SCENE, run[0].scene, run[0].t, run[-1].t + 0.25) for run in runs]


def counts(truth: list[Span], alone: list[str | None], spans: list[Span]) -> np.ndarray:
    """Seconds, those named rightly, cuts, those placed, the same for cuts between parts that the
    model names differently on their own, and changes at no cut.
    """
    right = sum(
        max(min(span.end, true.end) - max(span.start, true.start), 0)
        for span in spans
        for true in truth
        if span.label == true.label
    )
    changes, cuts = ([each.start for each in side[1:]] for side in (spans, truth))
    near = np.abs(np.subtract.outer(changes, cuts)) <= NEAR_SECONDS
    placed, distinct = near.sum(axis=0) > 0, np.array(alone[1:]) != np.array(alone[:-1])
    placing = len(cuts), placed.sum(), distinct.sum(), placed[distinct].sum()
    return np.array([truth[-1].end, right, *placing, np.sum(~near.any(axis=1))])


def figures(totals: np.ndarray) -> list[str]:
    seconds, right, cuts, placed, distinct, placed_distinct, others = totals
    shares = right / seconds, placed / cuts, placed_distinct / distinct
    return [*(f"{share:.0%}" for share in shares), f"{others / seconds * 3600:.0f}"]


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--model")
@click.option("--seed", default=0)
def main(shared: Path, model: str | None, seed: int) -> None:
    scenes = model or train(shared / "corpus", lambda group: not is_held_out(group))
    live, hindsight = Engine(scenes, sounds=()), Engine(scenes, sounds=())
    totals = {"timeline": np.zeros(7), "live": np.zeros(7)}
    for truth, parts in joined_places(shared / "corpus", seed):
        alone = [analyse(hindsight, [(0, part)]).scene for part in parts]
        spans = analyse(hindsight, [(0, audio := np.concatenate(parts))]).spans
        totals["timeline"] += counts(truth, alone, [each for each in spans if each.kind == SCENE])
        totals["live"] += counts(truth, alone, live_spans(live, audio))
    seconds, _, cuts, _, distinct, *_ = totals["live"]
    print(f"{seconds / 60:.0f} min, {cuts:.0f} cuts, {distinct:.0f} between distinct answers")
    heads = "time right", f"cuts within {NEAR_SECONDS} s", "distinct cuts", "other changes an hour"
    print(table([["", *heads], *([name, *figures(row)] for name, row in totals.items())]))


if __name__ == "__main__":
    main()
