"""From a fitted profile to a model for the engine."""

from typing import Any

import numpy as np
import sklearn

import edgeasc
from edgeasc.inference.models import Channel, Encoder, SceneModel
from edgeasc_export.bank import HOPS_PER_EXCERPT, make_bank
from edgeasc_export.graphs.convert import export_graph
from edgeasc_export.scenes.channels import ChannelRecipe
from edgeasc_export.scenes.converters import LastStage
from edgeasc_export.scenes.label_tree import named
from edgeasc_export.scenes.training import FittedScenes

CHECKED_ROWS = 256
KEPT_EXCERPTS, MIN_KEPT_PER_LABEL = 630, 4


def _some(rows: np.ndarray, most: int = CHECKED_ROWS) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _channel(fitted: FittedScenes, recipe: ChannelRecipe, transformer: Any) -> Channel:
    view, graph = recipe.view, recipe.view.graph
    if transformer:
        values = _some(fitted.segments[view])
        rows = transformer.transform(values)
        graph = export_graph(transformer, {"segments": values}, {"rows": rows})
    return Channel(name=recipe.name, features=view.features, graph=graph, every=view.every)


def _kept_examples(fitted: FittedScenes) -> bytes:
    """A sample of each label's longer pools, from which teaching fits the model again."""
    segments, pools, view = fitted.segments, fitted.pools, fitted.profile.encoder_channel.view
    lengths, labels = pools.stops - pools.starts, segments.labels[pools.starts]
    most = max(KEPT_EXCERPTS // len(fitted.labels), MIN_KEPT_PER_LABEL)
    kept: list[int] = []
    for label in range(len(fitted.labels)):
        enough = min(2 * HOPS_PER_EXCERPT, np.median(lengths[labels == label]))
        kept += _some(np.flatnonzero((labels == label) & (lengths >= enough)), most).tolist()
    assert isinstance(view.features, Encoder)
    return make_bank(
        view.features,
        [segments[view][pools.starts[pool] : pools.stops[pool]] for pool in kept],
        kinds=["place"] * len(kept),
        labels=[fitted.labels[label] for label in labels[kept]],
        groups=segments.folds[pools.starts[kept]].tolist(),
    ).to_bytes()


def export_model(fitted: FittedScenes) -> SceneModel:
    """Every graph is compared with scikit-learn on training audio."""
    profile, summaries = fitted.profile, _some(fitted.summaries)
    last_stage = LastStage(fitted.svm, fitted.familiarity)
    channels = zip(profile.channels, fitted.transformers, strict=True)
    return SceneModel(
        labels=tuple(fitted.labels),
        tree=named(fitted.transformers[0].tree_, fitted.labels),
        channels=tuple(_channel(fitted, *each) for each in channels),
        classifier=export_graph(last_stage, {"pools": summaries}, last_stage.outputs(summaries)),
        pool_seconds=profile.pool_seconds,
        classify_every=profile.classify_every,
        weight_column=fitted.weight_column,
        examples=_kept_examples(fitted),
        provenance={
            "profile": profile.name,
            "kernel": fitted.svm.kernel,
            "seed": fitted.seed,
            "balanced_accuracy": round(fitted.balanced_accuracy, 3),
            "edgeasc": edgeasc.__version__,
            "scikit-learn": sklearn.__version__,
        },
    )
