"""`SceneHead` and `Steadier` in ONNX: each branch is computed, and masks choose among them."""

from typing import NamedTuple

import numpy as np

from edgeasc.inference.models import SceneModel, Steadying
from edgeasc.inference.scene import HopCounts
from edgeasc.inference.sounding import mean_square
from edgeasc.inference.steadier import LEAST_SPREAD
from edgeasc.timing import HOP_SECONDS
from edgeasc_export.portable.builder import Builder, Tensor

TINY = 1e-30


class Hop(NamedTuple):
    whole: Tensor
    """False at the first hop, which is half a segment."""
    power: Tensor


def add_scenes(builder: Builder, model: SceneModel, hop: Hop, embedding: Tensor) -> None:
    counts, labels = HopCounts.of(model), len(model.labels)
    last_power = builder.input("last_power")
    builder.carry(last_power, hop.power)
    sounding = hop.whole & (hop.power + last_power >= 2 * mean_square(model.silence_dbfs))

    silent_hops, longest = builder.input("silent_hops"), max(counts.forget, counts.hush)
    forgets = sounding & (silent_hops >= counts.forget)
    silent_hops = builder.carry(
        silent_hops,
        sounding.choose(0.0, hop.whole.choose((silent_hops + 1).clip(0, longest), float(longest))),
    )

    age = builder.input("sounding_hops")
    builder.carry(age, sounding.choose((age + 1).clip(0, model.classify_every), 0.0))
    judges = _due(builder, "classifier", sounding, model.classify_every)
    judges |= sounding & (age < model.classify_every)
    unjudged = builder.input("unjudged_hops")
    since = unjudged + sounding.to_float()
    builder.carry(unjudged, judges.choose(0.0, since))

    rows = _pool_rows(builder, model, counts.pool, embedding, sounding)
    pooled = builder.input("pooled", (counts.pool,))
    whole = builder.join(forgets.choose(0.0, pooled), sounding.to_float())[1:]
    recent = whole * (np.arange(counts.pool)[::-1] < counts.recent)
    summaries = _summarise(builder, builder.join(whole, recent).reshape(2, -1), rows, model)
    scores, familiarity = builder.run(model.classifier, summaries, name="classifier")

    steadier = _Steadier(builder, model.steadying, labels, forgets)
    untaught = (1 - familiarity) * model.unknown_threshold
    taught = familiarity * (1 - model.unknown_threshold)
    known = (untaught < TINY).choose(1.0, taught / (taught + untaught))
    known = (whole.sum() < counts.settle).choose((~steadier.unknown).to_float(), known)
    novelty = _novelty(builder, summaries, scores, known)
    changed = steadier.sees_change(novelty, since * HOP_SECONDS, judges)
    builder.carry(pooled, changed.choose(recent, whole))
    scores = changed.choose(scores[1:], scores[:1]).reshape(-1)
    answer = steadier.follow(scores, changed.choose(known[1:], known[:1]), changed, judges)

    held = builder.input("held_scores", (labels,))
    scores = builder.carry(held, judges.choose(scores, hop.whole.choose(held, 1 / labels)))
    builder.output("scene_scores", scores, (labels,))
    builder.output(
        "scene", (silent_hops >= counts.hush).choose(labels + 1.0, answer), dtype=np.int32
    )


def _due(builder: Builder, name: str, sounding: Tensor, every: int) -> Tensor:
    """As `edgeasc.inference.sounding.due`, with a count that wraps and so stays exact."""
    phase = builder.input(f"{name}_phase")
    builder.carry(phase, (sounding & (phase + 1 < every)).choose(phase + 1, 0.0))
    return sounding & (phase < 1)


def _pool_rows(
    builder: Builder, model: SceneModel, length: int, embedding: Tensor, sounding: Tensor
) -> Tensor:
    columns = []
    for number, channel in enumerate(model.channels):
        name, values = f"channel{number}", embedding
        if channel.graph:
            (values,) = builder.run(channel.graph, embedding, name=name)
        if channel.every > 1:
            held = builder.input(f"{name}_held", (1, channel.width))
            runs = _due(builder, name, sounding, channel.every)
            values = builder.carry(held, runs.choose(values, held))
        columns.append(values)
    rows = builder.input("pool", (length, sum(channel.width for channel in model.channels)))
    return builder.carry(rows, builder.join(rows, builder.join(*columns, axis=1))[1:])


def _summarise(builder: Builder, masks: Tensor, rows: Tensor, model: SceneModel) -> Tensor:
    """As `edgeasc.inference.pool.summarise`, for the rows that each of two masks picks."""
    weights = masks
    if model.weight_column is not None:
        weights = masks * builder("Gather", rows, model.weight_column, axis=1)
    shares = weights / weights.sum(1).clip(TINY)
    means = shares @ rows
    spread = rows - means.reshape(2, 1, -1)
    variances = (shares.reshape(2, 1, -1) @ (spread * spread)).reshape(2, -1)
    return builder.join(means, builder("Sqrt", variances), masks.sum(1), axis=1)


def _novelty(builder: Builder, summaries: Tensor, scores: Tensor, known: Tensor) -> Tensor:
    """As `edgeasc.inference.steadier.novelty`."""
    known = known.reshape(2, 1)
    beliefs = builder.join(known, known * scores, axis=1)
    moved = builder("Abs", beliefs[1:] - beliefs[:1]).reshape(-1).sum()
    pool, recent = (row.reshape(-1)[:-1].reshape(2, -1) for row in (summaries[:1], summaries[1:]))
    distance, spread = ((x * x).reshape(-1).sum() for x in (recent[:1] - pool[:1], pool[1:]))
    return moved / 2 + distance / (distance + spread + LEAST_SPREAD)


class _Steadier:
    """Its state `named` is 0 for "unknown", or else one more than the position of a label."""

    def __init__(self, builder: Builder, steadying: Steadying, labels: int, reset: Tensor) -> None:
        self._builder, self._steadying, self._labels = builder, steadying, labels
        self._reset, self._state = reset, builder.input("named")
        self._named = reset.choose(0.0, self._state)
        self.unknown = self._named < 1

    def sees_change(self, novelty: Tensor, seconds: Tensor, judges: Tensor) -> Tensor:
        state = self._builder.input("evidence")
        earlier = self._reset.choose(0.0, state)
        evidence = (earlier + (novelty - self._steadying.margin) * seconds).clip(0)
        changed = judges & (evidence >= self._steadying.patience)
        self._builder.carry(state, changed.choose(0.0, judges.choose(evidence, earlier)))
        return changed

    def follow(self, scores: Tensor, known: Tensor, changed: Tensor, judges: Tensor) -> Tensor:
        """The answer's position among the labels, with "unknown" after them."""
        builder, earlier = self._builder, self._named
        keep = changed.choose(1.0, self._steadying.keep)
        top = builder("ArgMax", scores).to_float() + 1
        held = builder("Equal", earlier, np.arange(self._labels) + 1.0).to_float()
        beaten = (scores * held).sum() < keep * scores.max()
        if_unknown = (1 - known < keep * known).choose(top, 0.0)
        if_named = (known < keep * (1 - known)).choose(0.0, beaten.choose(top, earlier))
        named = judges.choose(self.unknown.choose(if_unknown, if_named), earlier)
        return (builder.carry(self._state, named) < 1).choose(float(self._labels), named - 1)
