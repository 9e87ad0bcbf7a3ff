"""Teaching a scene model more from the encoder's vectors alone, with no audio."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.models import UNKNOWN, Encoder, SceneModel
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.bank import Bank, load_bank, make_bank
from edgeasc_export.features import Example, Features, View
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.familiarity import COUNTEREXAMPLE
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.segments import FULL_WEIGHT_SECONDS
from edgeasc_export.scenes.training import FittedScenes, fit_scenes

# The hops that one of an excerpt's stands for.
EXCERPT_STRIDE = 4
EXCERPT_HOPS = 5 * HOPS_PER_SECOND
# The base's excerpts within this squared distance of what is taught give way to it.
OVERRULED, LEAST_KEPT = 0.4, 3
# In its own room, a scene that was taught there is likelier than one that was not.
TAUGHT_LOG_ODDS = 1.5
MAX_POOLS = 1_600

type Report = dict[str, dict[str, Any]]


def extend_model(
    base: SceneModel,
    taught: Sequence[tuple[str, Floats]],
    *,
    off: Collection[str] = (),
    counterexamples: Sequence[Floats] = (),
    bank: Bank | None = None,
    seed: int = 0,
) -> tuple[SceneModel, Report]:
    """`base` without the scenes that are `off`, and with labelled runs of sounding hops.

    A label may be one of the base's. `counterexamples` are of no scene. The report gives each
    taught label's held-out `accuracy`, and the answers that it is `confused_with`.
    """
    if base.examples is None or base.encoder is None:
        raise EdgeascError("this scene model cannot be taught: train it again with this release")
    encoder, view = base.encoder, View(features=base.encoder)
    world = bank or load_bank(encoder)
    kept = Bank.from_bytes(base.examples)
    kept = kept.only(~np.isin(kept.labels, list(off)))
    taught = [(label, rows) for label, rows in taught if label not in off]
    if len({*kept.labels.tolist(), *(label for label, _ in taught)}) < 2:
        raise EdgeascError("a model needs two scenes: switch one on again, or teach another")
    if taught or counterexamples:
        labelled = [*taught, *((UNKNOWN, rows) for rows in counterexamples)]
        told = _excerpts(encoder, labelled)
        kept = kept.only(~_overruled(kept, told, world))
        world = world.joined(told.only(told.labels == UNKNOWN))

    examples = [
        Example(label, f"taught-{number}", _features(view, rows))
        for number, (label, rows) in enumerate(taught)
    ]
    profile = replace(edge(encoder, world), pool_seconds=base.pool_seconds, max_pools=MAX_POOLS)
    fitted = fit_scenes([*examples, *_base_examples(view, kept, examples)], profile, seed=seed)
    own = {label for label, _ in taught}
    fitted.favour(own, TAUGHT_LOG_ODDS)
    model = replace(
        export_model(fitted),
        unknown_threshold=base.unknown_threshold,
        steadying=base.steadying,
        silence_dbfs=base.silence_dbfs,
    )
    return model, _report(fitted, own)


def _features(view: View, rows: Floats) -> Features:
    values = {view.key: np.asarray(rows, np.float32)}
    return Features(values=values, power=np.ones(len(rows)), sounding=np.ones(len(rows), bool))


def _excerpts(encoder: Encoder, labelled: Sequence[tuple[str, Floats]]) -> Bank:
    pieces = [
        (label, piece.astype(np.float32))
        for label, rows in labelled
        for piece in np.array_split(rows, max(len(rows) // EXCERPT_HOPS, 1))
    ]
    labels, embeddings = zip(*pieces, strict=True)
    kinds = [COUNTEREXAMPLE] * len(pieces)
    return make_bank(encoder, embeddings, kinds=kinds, labels=labels, groups=labels)


def _overruled(kept: Bank, told: Bank, world: Bank) -> np.ndarray:
    """Those that sound like what the user calls something else. Each scene keeps some."""
    distances = 2 - 2 * world.directions(kept.means) @ world.directions(told.means).T
    nearest = np.where(kept.labels[:, None] == told.labels, np.inf, distances).min(axis=1)
    overruled = nearest < OVERRULED
    for label in np.unique(kept.labels):
        own = np.flatnonzero(kept.labels == label)
        overruled[own[np.argsort(-nearest[own])[:LEAST_KEPT]]] = False
    return overruled


def _base_examples(view: View, kept: Bank, taught: Sequence[Example]) -> Iterator[Example]:
    """Where the user has added to a scene, each side counts for half."""
    seconds: Counter[str] = Counter()
    for each in taught:
        seconds[each.label] += min(len(each.features) // HOPS_PER_SECOND, FULL_WEIGHT_SECONDS)
    for label, group, rows in zip(kept.labels.tolist(), kept.groups, kept.embeddings, strict=True):
        whole = FULL_WEIGHT_SECONDS * len(np.unique(kept.groups[kept.labels == label]))
        features = _features(view, rows.repeat(EXCERPT_STRIDE, axis=0))
        yield Example(label, f"base-{group}", features, weight=seconds[label] / whole or 1.0)


def _report(fitted: FittedScenes, labels: Collection[str]) -> Report:
    report = {}
    for label, shares in zip(fitted.labels, fitted.answer_shares.tolist(), strict=True):
        if label in labels:
            answers = dict(zip([*fitted.labels, UNKNOWN], shares, strict=True))
            accuracy = answers.pop(label)
            confused = {answer: share for answer, share in answers.items() if share}
            report[label] = {"accuracy": accuracy, "confused_with": confused}
    return report
