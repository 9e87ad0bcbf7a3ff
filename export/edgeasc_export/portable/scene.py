"""`SceneHead` and `Steadier` in ONNX: each branch is computed, and masks choose among them."""

from typing import NamedTuple

import numpy as np

from edgeasc.inference.models import SceneModel, Steadying
from edgeasc.inference.scene import HopCounts
from edgeasc.inference.sounding import mean_square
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
    known = (whole.sum() < counts.settle).choose(1 - steadier.unknown, known)
    changed = judges & steadier.sees_change(scores[1:].reshape(-1), known[1:], since * HOP_SECONDS)
    builder.carry(pooled, changed.choose(recent, whole))
    scores = changed.choose(scores[1:], scores[:1]).reshape(-1)
    answer = steadier.follow(scores, changed.choose(known[1:], known[:1]), changed, judges)

    held = builder.input("held_scores", (labels,))
    scores = builder.carry(held, judges.choose(scores, hop.whole.choose(held, 1 / labels)))
    builder.output("scene_scores", scores, labels)
    builder.output("scene", (silent_hops >= counts.hush).choose(labels + 1.0, answer), 1, np.int32)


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


class _Steadier:
    """Its state `named` is 0 for "unknown", or else one more than the position of a label."""

    def __init__(self, builder: Builder, steadying: Steadying, labels: int, reset: Tensor) -> None:
        self._builder, self._steadying, self._labels = builder, steadying, labels
        self._states = builder.input("named"), builder.input("evidence", (labels + 1,))
        self._named, self._earlier = (reset.choose(0.0, state) for state in self._states)
        self._held = builder("Equal", self._named, np.arange(labels + 1.0)).to_float()
        self.unknown = self._held[:1]

    def sees_change(self, scores: Tensor, known: Tensor, seconds: Tensor) -> Tensor:
        beliefs = self._builder.join(1 - known, known * scores)
        bar = (beliefs * self._held).sum() + self._steadying.margin
        self._evidence = (self._earlier + (beliefs - bar) * seconds).clip(0)
        return self._evidence.max() >= self._steadying.patience

    def follow(self, scores: Tensor, known: Tensor, changed: Tensor, judges: Tensor) -> Tensor:
        """The answer's position among the labels, with "unknown" after them."""
        builder, earlier = self._builder, self._named
        keep = changed.choose(1.0, self._steadying.keep)
        top = builder("ArgMax", scores).to_float() + 1
        beaten = (scores * self._held[1:]).sum() < keep * scores.max()
        if_unknown = (1 - known < keep * known).choose(top, 0.0)
        if_named = (known < keep * (1 - known)).choose(0.0, beaten.choose(top, earlier))
        named = judges.choose((earlier < 1).choose(if_unknown, if_named), earlier)
        afresh = changed | ~builder("Equal", named, earlier)
        evidence = afresh.choose(0.0, judges.choose(self._evidence, self._earlier))
        for state, value in zip(self._states, (named, evidence), strict=True):
            builder.carry(state, value)
        return (named < 1).choose(float(self._labels), named - 1)
